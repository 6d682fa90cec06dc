"""The live graph and its lists beside plain dictionaries, through any sequence of changes."""

from functools import cache
from itertools import pairwise
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import assume, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from evenlink import Embedding, Hybrid, Recommender, Scoring, fit
from evenlink.graph.attributes import NodeTable
from evenlink.graph.catalog import Catalog
from evenlink.graph.edges import EdgeRules
from evenlink.graph.live import Change, LiveGraph
from evenlink.graph.packing import pack_graph, unpack_graph
from evenlink.serving import ListRequest
from evenlink.serving.answers import answer_nodes
from tests.support.graphs import from_events, pair_values

NAMES = [f"n{number}" for number in range(11)]
RING = [(pair, {"time": 2, "weight": 4}) for pair in pairwise(NAMES[:10])]
LABELS = {node: "ab"[i % 2] for i, node in enumerate(NAMES[2:7])}
CATALOG = {"n3": {"price": 2}, "n9": {"tags": ["x", "z"]}}
UNFILTERED = {}, lambda _: True
RULES = EdgeRules(min_weight=3)
SCORINGS = [Scoring(), Scoring(prior="parity"), Scoring(blend=0.7, balance="g")]
PROPERTIES = pa.schema({"price": pa.float64(), "brand": pa.string(), "tags": pa.list_(pa.string())})
FILTERS = [
    ({"price": {"gte": 2}}, lambda of: of.get("price", 0) >= 2),
    ({"brand": {"none": ["x", "z"]}}, lambda of: of.get("brand") not in ("x", "z")),
    (
        {"tags": "y", "price": {"ne": 1}},
        lambda of: "y" in of.get("tags", ()) and of.get("price") != 1,
    ),
    ({"tags": {"all": ["x", "z"]}}, lambda of: {"x", "z"} <= set(of.get("tags", ()))),
]
nodes = st.sampled_from(NAMES)
sides = st.sampled_from([0, -1])
edge_values = st.fixed_dictionaries(
    {"time": st.integers(0, 3), "weight": st.sampled_from([0, 1, 4, 5])}
)
words = st.sampled_from("xyz")
descriptions = st.none() | st.fixed_dictionaries(
    {},
    optional={
        "price": st.none() | st.integers(1, 3),
        "brand": st.none() | words,
        "tags": st.lists(words, unique=True),
    },
)


def times_of(values):
    return sorted({values["time"], *values.get("earlier", ())})


def uploaded(kind, pairs, labels, catalogs):
    rows = [(*pair, time, of["weight"]) for pair, of in pairs.items() for time in times_of(of)]
    graph = from_events(rows, kind, RULES)
    for name, groups, described in zip(graph.side_names, labels, catalogs, strict=True):
        ids = sorted(node for node, values in described.items() if values)
        table = pa.Table.from_pylist([described[node] for node in ids], PROPERTIES)
        graph = graph.with_attributes({"g": groups}, name).with_catalog(
            Catalog.of(ids, table), name
        )
    return graph


@cache
def model_of(kind, edges, options):
    """It saw some nodes that the graph lacks, and may lack some that it has."""
    sides = 1 + (kind == "bipartite")
    graph = uploaded(kind, dict(RING[:edges]), [LABELS] * sides, [CATALOG] * sides)
    return fit(graph.edges_only(), options(dimensions=2), threads=1)


def lists(recommender, s, scoring, conditions):
    """Every name's source, and the score of each node in its list."""
    listed = recommender.graph.sides[recommender.graph.other_side(s)]
    asked = ListRequest(99, scoring, listed.catalog.passing(conditions), fallback="popularity")
    return {
        node: (each.source, dict(zip(map(listed.name, each.nodes), each.scores, strict=True)))
        for node, each in zip(NAMES, answer_nodes(recommender, s, NAMES, asked), strict=True)
    }


class ChangingGraph(RuleBasedStateMachine):
    @initialize(
        kind=st.sampled_from(["unipartite", "bipartite", "directed"]),
        edges=st.sampled_from([5, 9]),
        options=st.sampled_from([Embedding, Hybrid]),
    )
    def start(self, kind, edges, options):
        count = 1 + (kind == "bipartite")
        self.kind = kind
        self.pairs = dict(RING[2:7]) | {("n0", "n4"): {"time": 0, "weight": 1}}
        self.blocks = set()
        self.labels = [dict(LABELS) for _ in range(count)]
        self.catalogs = [dict(CATALOG) for _ in range(count)]
        self.hidden = [set() for _ in range(count)]
        self.model = model_of(kind, edges, options)
        self.served = Recommender(self.model, LiveGraph(self.expected()))

    def expected(self):
        return uploaded(self.kind, self.pairs, self.labels, self.catalogs)

    def ordered(self, source, target):
        """The pair as the dictionaries hold it. The service drops a node's pair with itself."""
        if self.kind == "bipartite":
            return source, target
        assume(source != target)
        return (source, target) if self.kind == "directed" else tuple(sorted((source, target)))

    @rule(data=st.data())
    def add_events(self, data):
        """Half are about a pair that is there, and they come in any order of time."""
        pairs = st.tuples(nodes, nodes) | st.sampled_from([("n0", "n1"), *self.pairs])
        events = []
        for pair in data.draw(st.lists(pairs, min_size=1, max_size=3)):
            ends = data.draw(st.permutations(pair)) if self.kind == "unipartite" else pair
            events.append((self.ordered(*pair), ends, data.draw(edge_values)))
        for pair, _, values in events:
            both = values, self.pairs.get(pair, values)
            earlier = times_of(both[0]) + times_of(both[1])
            self.pairs[pair] = max(both, key=itemgetter("time", "weight")) | {"earlier": earlier}
        changes = self.served.graph.added((*ends, values) for _, ends, values in events)
        assert {(c.node, c.other) for c in changes} == {pair for pair, *_ in events}
        assert len({change.fact for change in changes}) == len(changes)
        self.served.change(changes)
        # A pair that comes to weigh nothing is forgotten, with its time.
        self.pairs = {pair: values for pair, values in self.pairs.items() if values["weight"]}

    @rule(data=st.data())
    def remove(self, data):
        pair = data.draw(st.sampled_from([("n0", "n1"), *self.pairs]))
        self.pairs.pop(pair, None)
        self.served.change([self.served.graph.pair("edge", *pair, False)])

    @rule(source=nodes, target_=nodes, present=st.booleans())
    def block(self, source, target_, present):
        pair = self.ordered(source, target_)
        for each in [pair] if self.kind == "bipartite" else [pair, pair[::-1]]:
            (self.blocks.add if present else self.blocks.discard)(each)
        self.served.change([self.served.graph.pair("block", source, target_, present)])

    @rule(s=sides, node=nodes, present=st.booleans())
    def hide(self, s, node, present):
        (self.hidden[s].add if present else self.hidden[s].discard)(node)
        self.served.change([Change.of("hidden", node, "", present, s % len(self.hidden))])

    @rule(s=sides, node=nodes, label=st.sampled_from(["a", "b", "new", None]))
    def relabel(self, s, node, label):
        self.labels[s][node] = label
        self.served.change([Change("label", s % len(self.labels), node, "g", label)])

    @rule(s=sides, node=nodes, values=descriptions)
    def describe(self, s, node, values):
        merged = {} if values is None else self.catalogs[s].get(node, {}) | values
        self.catalogs[s][node] = {name: value for name, value in merged.items() if value}
        self.served.change(self.served.graph.described(s % len(self.labels), {node: values}))

    @rule(s=sides, node=nodes)
    def erase(self, s, node):
        def stays(pair):
            return node not in pair if self.kind != "bipartite" else pair[s] != node

        self.pairs = {pair: values for pair, values in self.pairs.items() if stays(pair)}
        self.blocks = set(filter(stays, self.blocks))
        self.labels[s].pop(node, None)
        self.catalogs[s].pop(node, None)
        self.hidden[s].discard(node)
        self.served.change([Change.of("erase", node, side=s % len(self.hidden))])

    @rule()
    def compact(self):
        old = self.served.graph
        base = unpack_graph(pack_graph(old.snapshot()))
        live = LiveGraph(base, [NodeTable.of(of, {"g": list(of.values())}) for of in self.labels])
        live.apply(live.pair("block", *pair, True) for pair in self.blocks)
        live.apply(Change.of("hidden", n, side=s) for s, of in enumerate(self.hidden) for n in of)
        self.served = Recommender(self.model, live)

    def partners(self, pairs, s, node):
        ends = (0, 1) if self.kind == "unipartite" else (s,)
        return {pair[1 - end]: pair for pair in pairs for end in ends if pair[end] == node}

    def linked(self, s):
        ends = (s,) if self.kind == "bipartite" else (0, 1)
        return {pair[end] for pair in self.weighing(3) for end in ends}

    def weighing(self, least):
        return {pair for pair, values in self.pairs.items() if values["weight"] >= least}

    @invariant()
    def the_snapshot_is_what_an_upload_would_give(self):
        live = self.served.graph
        expected = self.expected()
        found = live.snapshot()
        assert pair_values(found.seen) == pair_values(expected.seen)
        if found.seen:
            assert np.array_equal(found.seen.events(), expected.seen.events())
        for mine, theirs in zip(found.catalogs, expected.catalogs, strict=True):
            assert mine.ids.names == theirs.ids.names
            assert mine.properties.equals(theirs.properties)
            assert mine.attributes["g"].codes.tolist() == theirs.attributes["g"].codes.tolist()
        found, wanted = pack_graph(found.edges_only()), pack_graph(expected.edges_only())
        assert found.facts == wanted.facts and found.arrays.keys() == wanted.arrays.keys()
        assert all(np.array_equal(found.arrays[k], array) for k, array in wanted.arrays.items())
        assert (live.node_count, live.edge_count) == (expected.node_count, expected.edge_count)
        assert live.seen_count == len(self.weighing(1) - self.weighing(3))
        for side, plain in zip(live.sides, expected.sides, strict=True):
            g = side.groups_of(pa.array(NAMES * 2))["g"]
            assert list(map(g.label, range(22))) == [side.labels(n)["g"] for n in NAMES * 2]
            g = plain.attributes["g"]
            assert side.group_sizes("g") == dict(zip(g.labels, g.sizes[:-1], strict=True))

    @invariant()
    def histories_are_the_present_edges(self):
        live = self.served.graph
        for s, side in enumerate(live.sides):
            everyone = np.arange(side.count)[::-1]
            indptr, indices, times, _ = side.histories(everyone)
            for row, node in enumerate(everyone):
                own = slice(indptr[row], indptr[row + 1])
                assert indices[own].tolist() == sorted(side.neighbours(node))
                names = list(map(live.sides[live.other_side(s)].name, indices[own]))
                expected = self.partners(self.weighing(3), s, side.name(node))
                assert sorted(names) == sorted(expected)
                if self.kind == "directed":
                    followers = side.histories(np.array([node]), incoming=True).indices
                    wanted = self.partners(self.weighing(3), 1, side.name(node))
                    assert sorted(map(side.name, followers)) == sorted(wanted)
                    assert side.in_degrees[node] == len(wanted)
                if live.base.edge_count:
                    assert times[own].tolist() == [self.pairs[expected[n]]["time"] for n in names]
                    events = side.edges.events(np.array([node]))
                    wanted = [t for n in names for t in times_of(self.pairs[expected[n]])]
                    assert events.times.tolist() == wanted
                    assert events.indices[~events.is_repeat].tolist() == indices[own].tolist()

    @invariant()
    def filters_pass_what_a_plain_test_passes(self):
        for s, side in enumerate(self.served.graph.sides):
            names = side.ids().names
            described = [self.catalogs[s].get(node, {}) for node in names]
            for conditions, test in FILTERS:
                assert side.catalog.passing(conditions).tolist() == list(map(test, described))
            shown = {side.name(index) for index in np.flatnonzero(side.listable_with_new)}
            catalogued = {node for node, values in self.catalogs[s].items() if values}
            assert shown == (self.linked(s) | catalogued) - self.hidden[s]

    @invariant()
    def lists_hold_all_that_may_be_listed_and_nothing_else(self):
        live = self.served.graph
        fresh = Recommender(self.model, live.rules_over(live.snapshot()))
        for s in range(len(self.hidden)):
            other = live.other_side(s)
            described = self.catalogs[other]
            listable = self.linked(other)
            if isinstance(self.model.options, Hybrid):
                listable |= {node for node, values in described.items() if values}
            for scoring, (conditions, test) in zip(SCORINGS, [UNFILTERED, *FILTERS], strict=False):
                passing = {node for node in listable if test(described.get(node, {}))}
                found = lists(self.served, s, scoring, conditions)
                for node, (source, scores) in lists(fresh, s, scoring, conditions).items():
                    barred = set(self.partners(self.weighing(1) | self.blocks, s, node))
                    barred |= self.hidden[other] | ({node} if self.kind != "bipartite" else set())
                    assert found[node][1].keys() == passing - barred
                    assert found[node] == (source, pytest.approx(scores, rel=1e-3))


TestChangingGraph = ChangingGraph.TestCase
TestChangingGraph.settings = settings(max_examples=24, stateful_step_count=15)
