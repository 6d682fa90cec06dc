"""Choose the nodes to measure, where there are too many to measure all."""

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints, sums_by
from evenlink.audit.lists.groups import ranks_within
from evenlink.graph.attributes import Attribute

_LEAST_IN_GRID = 100


def random_stream(seed: int, purpose: str, number: int = 0) -> np.random.Generator:
    """A stream of its own for each purpose, so that a figure is the same whatever else is measured.

    None is that of the bare seed, which may have made the data.
    """
    return np.random.default_rng([seed, number, zlib.crc32(purpose.encode())])


class Sample(NamedTuple):
    """Nodes whose lists are judged."""

    uniform: Ints
    by_attribute: dict[str, Ints]
    """The uniform sample and more of each small group. It is still uniform within a group."""

    def nodes(self) -> Ints:
        """All of them, in ascending order."""
        return np.unique(np.concatenate([self.uniform, *self.by_attribute.values()]))


def sample_owners(
    shuffled: Ints, attributes: Mapping[str, Attribute], size: int, quota: int
) -> Sample:
    """The first `size` nodes, and the first `quota` of each group as far as `size` more allow."""
    by_attribute = {}
    for name, attribute in attributes.items():
        groups = attribute.group_of[shuffled]
        least = min(quota, max(size // len(attribute.labels), 2))
        wanted = np.minimum(np.bincount(groups, minlength=attribute.count), least)
        short = (np.bincount(groups[:size], minlength=attribute.count) < wanted)[groups]
        chosen = np.arange(len(shuffled)) < size
        chosen[short] |= ranks_within(groups[short]) < least
        by_attribute[name] = shuffled[chosen]
    return Sample(shuffled[:size], by_attribute)


def within_budget(groups: Ints, costs: Ints, budget: int, rng: np.random.Generator) -> Ints:
    """The positions of a sample that costs about `budget`, with an equal part for each group.

    `groups` and `costs` have an entry for each candidate.
    """
    by_group = sums_by(groups, costs, 0)
    part = budget / np.count_nonzero(by_group)
    return np.flatnonzero(rng.random(len(groups)) * by_group[groups] < part)


class Weighted(NamedTuple):
    """Nodes, and how many each stands for."""

    nodes: Ints
    weights: Floats


def sample_by_degree(
    degrees: Ints, attributes: Sequence[Attribute], size: int, rng: np.random.Generator
) -> Weighted:
    """About `size` nodes. Busy ones, which hold the scores' mass, and small groups come oftener."""
    chances = np.ones(len(degrees))
    if size < len(degrees):
        chances = size * (degrees / degrees.sum() + 1 / len(degrees)) / 2
        groups = sum(len(each.labels) for each in attributes)
        quota = min(_LEAST_IN_GRID, size / max(groups, 1))
        for each in attributes:
            chances = np.maximum(chances, quota / each.sizes[each.group_of[: len(degrees)]])
    nodes = np.flatnonzero(rng.random(len(degrees)) < chances)
    return Weighted(nodes, 1 / np.minimum(chances[nodes], 1))
