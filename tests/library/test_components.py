"""What every component must do. A new kind fails here until a model below has it."""

import json
from dataclasses import fields, replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from evenlink import Graph, Hybrid, Recommender, Scoring, Spectral, fit
from evenlink.graph.attributes import NodeTable
from evenlink.graph.live import LiveGraph
from evenlink.methods import baselines
from evenlink.methods.hybrid import mixing
from evenlink.model.component import COMPONENTS, Restriction, all_scores, pair_scores
from evenlink.model.components.node_terms import NodeTerms
from evenlink.model.model import Model
from evenlink.model.packing import pack_model, unpack_model
from evenlink.model.prices import Prices
from evenlink.serving import ListRequest
from evenlink.serving.answers import answer_nodes
from evenlink.serving.indexing import clustered
from tests.support.graphs import small
from tests.support.toy_method import Peers

SCORINGS = [Scoring(), Scoring(blend=0.4), Scoring(prior="parity")]


def with_events(graph):
    """With times, repeats, weights and a catalogue."""
    rng = np.random.default_rng(0)
    ends = [np.append(each, each[::5]) for each in graph.edges()]
    columns = {name: rng.integers(1, 9, len(ends[0])) * 1.0 for name in ("time", "weight")}
    graph = Graph.from_indices(graph.sides, *ends, columns, graph.is_directed)
    items = graph.sides[-1].ids.names
    return graph.with_catalog({"shelf": {item: f"s{i % 5}" for i, item in enumerate(items)}})


def with_few_labels(graph):
    """Half of the nodes lose their labels."""
    for side, name in zip(graph.sides, graph.side_names, strict=True):
        is_kept = np.arange(len(side)) % 2 == 0
        attributes = {key: each.only(is_kept) for key, each in side.attributes.items()}
        graph = graph.with_attributes(NodeTable(side.ids, attributes), name)
    return graph


@cache
def models(kind):
    graph, rng = with_events(small(kind)), np.random.default_rng(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mixing, "_LEAST_GAIN", -np.inf)
        hybrid = fit(graph, Hybrid(targets={}))
    zeros = Prices.zeros(hybrid.graph, 0, np.arange(5))
    drawn = {name: rng.normal(size=getattr(zeros, name).shape) for name in zeros._fields}
    prices = Prices(**drawn | {"head": zeros.head}).components(hybrid, 0, None)
    index = clustered(hybrid, 0, rng).reading(3)
    sizes = tuple({"size": np.log1p(side.degrees, dtype="f4")} for side in graph.sides)
    return [
        replace(hybrid, components=[*hybrid.components, *prices, index]),
        fit(with_few_labels(graph), report=False),
        fit(graph, Spectral(clusters=3)),
        fit(graph, Peers()),
        Model(Peers(), graph, [NodeTerms(sizes, listing="size", listed="size")]),
        replace(baselines.random(graph, rng), options=Peers()),
    ]


def has_it(graph_kind, kind):
    if graph_kind == "directed":
        return kind != "priors"
    return kind not in ("directed_priors", "follow_backs")


PAIRINGS = product(["unipartite", "bipartite", "directed"], sorted(COMPONENTS))


@pytest.fixture(params=[each for each in PAIRINGS if has_it(*each)], ids="-".join)
def found(request):
    """A model, and the place in it of each component of one kind."""
    graph_kind, kind = request.param
    for model in models(graph_kind):
        if places := [i for i, each in enumerate(model.components) if each.kind == kind]:
            return model, places
    pytest.fail(f"no model here has a component of the kind {kind}")


def pair_table(model: Model, place, side, scoring, nodes=None):
    everyone = np.arange(len(model.graph.sides[side]), dtype=np.int32)
    query = model.query(side, everyone if nodes is None else nodes, scoring)
    scores = pair_scores([model.components[place]], query, query.all_pairs())
    return scores.reshape(len(query.nodes), -1)


def test_its_bulk_scores_are_its_pair_scores_alone_or_together(found):
    model, places = found
    for place in places:
        for side, own in enumerate(model.graph.sides):
            for scoring in SCORINGS:
                exact = pair_table(model, place, side, scoring)
                query = model.query(side, np.arange(len(own), dtype=np.int32), scoring)
                rough = all_scores([model.components[place]], query).total()
                np.testing.assert_allclose(rough, exact, atol=2e-4)
                alone = pair_table(model, place, side, scoring, np.array([7], np.int32))
                np.testing.assert_array_equal(alone[0], exact[7])


def test_it_is_packed_whole(found):
    model, places = found
    packed = pack_model(model)
    again = unpack_model(replace(packed, facts=json.loads(json.dumps(packed.facts))))
    for place in places:
        before, after = model.components[place], again.components[place]
        assert type(before) is type(after)
        for field in fields(before):
            np.testing.assert_equal(getattr(after, field.name), getattr(before, field.name))


def test_a_newcomer_gets_its_rows_whoever_comes_with_it(found):
    model, places = found
    graph = model.graph
    for side in range(len(graph.sides)):
        others = graph.sides[graph.other_side(side)].ids.names

        def rows(*names, side=side, others=others):
            served = Recommender(model, LiveGraph(graph))
            pairs = [(name, others[len(name) * step]) for name in names for step in (1, 2, 3)]
            served.change(
                served.graph.pair("edge", *pair[:: -1 if side else 1], True) for pair in pairs
            )
            assert len(answer_nodes(served, side, ["new"], ListRequest())[0].nodes) == 10
            placed = served.sides[side]
            return placed.rows, placed.row_of[served.find(side, "new")]

        (alone, i), (together, j) = rows("new"), rows("another", "new")
        for name in (name for place in places for name in model.components[place].rows[side]):
            assert np.isfinite(alone[name][i]).all()
            np.testing.assert_array_equal(alone[name][i], together[name][j], name)


def test_erasure_keeps_only_the_others_and_their_scores(found):
    """A node that is cut off from the graph first changes no other's score by going."""
    model, places = found
    graph = model.graph
    gone = [np.arange(len(side)) % 7 == 0 for side in graph.sides]
    if "group_2" in graph.attribute_names:
        gone[0] |= graph.sides[0].attributes["group_2"].codes == 0
    sources, targets = graph.edges()
    cut_off = replace(model, graph=graph.with_edges(~gone[0][sources] & ~gone[-1][targets]))
    kept = [np.flatnonzero(~each) for each in gone]
    fewer = unpack_model(pack_model(cut_off.restricted(kept)))
    restriction = Restriction(graph, fewer.graph, kept)
    old_sizes = {len(side) + extra for side in graph.sides for extra in (0, 1)}
    for place in places:
        component = model.components[place].restricted(restriction)
        arrays = [getattr(component, field.name) for field in fields(component)]
        arrays += [array for rows in component.rows for array in rows.values()]
        assert not old_sizes & {n for a in arrays if isinstance(a, np.ndarray) for n in a.shape}
        for side in range(len(graph.sides)):
            for scoring in SCORINGS:
                before = pair_table(cut_off, place, side, scoring)
                before = before[np.ix_(kept[side], kept[graph.other_side(side)])]
                np.testing.assert_allclose(
                    pair_table(fewer, place, side, scoring), before, atol=1e-5
                )


def test_an_access_request_shows_whatever_erasure_would_take(found):
    model, places = found

    def size(component):
        return sum(
            a.size for a in pack_model(replace(model, components=[component])).arrays.values()
        )

    for place in places:
        component = model.components[place]
        for side, own in enumerate(model.graph.sides):
            node = int(own.degrees.argmax())
            kept = [np.arange(len(each)) for each in model.graph.sides]
            kept[side] = np.delete(kept[side], node)
            fewer = component.restricted(Restriction(model.graph, model.graph.subgraph(kept), kept))
            shown = component.describe(model.graph, side, node)
            assert json.loads(json.dumps(shown)) == shown
            assert bool(shown) == (size(fewer) < size(component))
