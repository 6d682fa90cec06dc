"""Small graphs, and plain all-pairs versions of what the fast code computes."""

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st

from evenlink import Graph
from evenlink.generators import follower_network, marketplace, social_network
from evenlink.graph.edges import EdgeRules
from evenlink.graph.numbering import NumberedRows
from evenlink.readers.edges import EdgeRows


def with_gaps(graph, seed=0, share=0.1):
    """The graph with some of its first side's values missing."""
    rng, side = np.random.default_rng(seed), graph.sides[0]
    values = {
        name: {n: each.label(i) for i, n in enumerate(side.ids.names) if rng.random() > share}
        for name, each in side.attributes.items()
    }
    return graph.with_attributes(values)


def small(kind, seed=0, edges=1500):
    """Two attributes with gaps, and in a bipartite graph one on the items too."""
    if kind != "bipartite":
        people = social_network if kind == "unipartite" else follower_network
        return with_gaps(people(edges, seed, (2, 3)), seed)
    graph = with_gaps(marketplace(edges, seed, (2, 3)), seed)
    makers = {item: "xyz"[i % 3] for i, item in enumerate(graph.sides[1].ids.names)}
    return graph.with_attributes({"maker": makers}, "item")


@st.composite
def tiny_graphs(draw, kinds=("unipartite", "bipartite")):
    kind, node = draw(st.sampled_from(kinds)), st.integers(0, 7)
    edges = draw(st.lists(st.tuples(node, node), max_size=25))
    labels = draw(st.dictionaries(node, st.sampled_from("abc")))
    return Graph.from_edges([(0, 1), *edges], kind).with_attributes({"g": labels | {0: "a"}})


def possible(graph):
    mask = np.ones((len(graph.sides[0]), len(graph.sides[-1])), bool)
    return mask & ~np.eye(len(mask), dtype=bool) if graph.kind != "bipartite" else mask


def prior_logits(graph, priors):
    first, last = graph.sides[0], graph.sides[-1]
    mine, theirs = ([np.float64(array) for array in priors[s]] for s in (0, -1))
    leanings = mine[1][:, last.columns].sum(axis=2) + theirs[1][:, first.columns].sum(axis=2).T
    return mine[0][:, None] + theirs[0] + leanings


def affinities(z):
    return -((np.float64(z[0])[:, None] - z[-1]) ** 2).sum(axis=2) / 2


def all_scores(recommender, scoring):
    counts = [len(side.row_of) for side in recommender.sides]
    pairs = np.indices((counts[0], counts[-1])).reshape(2, -1)
    return recommender.scores(*pairs, scoring).reshape(counts[0], counts[-1])


def named_edges(graph):
    first, last = graph.sides[0].ids.names, graph.sides[-1].ids.names
    return [(first[u], last[v]) for u, v in zip(*graph.edges(), strict=True)]


def from_events(rows, kind, rules=None):
    """From (source, target, time, weight) rows."""
    ends = (pa.chunked_array([[row[end] for row in rows]], pa.string()) for end in (0, 1))
    times, weights = (np.array([row[column] for row in rows], float) for column in (2, 3))
    numbered = NumberedRows.of(EdgeRows(*ends, times, weights), 1 + (kind == "bipartite"))
    return Graph.from_numbered(numbered, rules or EdgeRules(), kind == "directed")


def pair_values(graph):
    """Each edge's known values by its ids, in the order of `edges`. Both ends must agree."""
    found = [{} for _ in graph.sides] if graph else [{}]
    for s, side in enumerate(graph.sides if graph else ()):
        others = graph.sides[graph.other_side(s)].ids.names
        for place, (u, v) in enumerate(zip(side.owners(), side.indices, strict=True)):
            ends = (side.ids.names[u], others[v])[:: -1 if s else 1]
            pair = tuple(sorted(ends)) if graph.kind == "unipartite" else ends
            values = {name: of[place] for name, of in side.edge_columns.items()}
            values = {name: value for name, value in values.items() if not np.isnan(value)}
            assert found[s].setdefault(pair, values) == values
        assert all((np.diff(side.neighbours(u)) > 0).all() for u in range(len(side)))
    assert found[0] == found[-1]
    return found[0]
