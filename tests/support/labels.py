"""Graphs of which few nodes are labelled, and what their lists are like for the true groups."""

import numpy as np

from evenlink import metrics
from evenlink.graph.attributes import Attribute, NodeTable


def with_groups(graph, attribute, side=0):
    table = NodeTable(graph.sides[side].ids, {"group": attribute})
    return graph.with_attributes(table, graph.side_names[side])


def hiding(graph, share=0.3, side=0, seed=0):
    """The graph with the labels of only this share of the nodes."""
    truth = graph.sides[side].attributes["group"]
    known = np.random.default_rng([seed, 1]).random(len(truth.codes)) < share
    return with_groups(graph, truth.only(known), side)


def as_chances(truth, rng, apart=1.3):
    """Calibrated chances for two groups, from a score on which they lie so far `apart`."""
    sign = np.where(truth.codes == 0, 1, -1)
    logits = apart * rng.normal(sign * apart / 2) + np.log(truth.sizes[0] / truth.sizes[1])
    first = 1 / (1 + np.exp(-logits))
    return Attribute.of_chances(truth.labels, np.column_stack([first, 1 - first]))


def true_measures(truth, owners, lists):
    """The exposure ratio and the segregation of a unipartite graph's lists."""
    table = metrics.place_table(owners, lists, truth, truth)
    ratio = metrics.exposure_ratio(table.sum(axis=0), truth.sizes * 1.0, truth.sizes > 0)
    return {"exposure_ratio": ratio, "segregation": metrics.segregation(table)}
