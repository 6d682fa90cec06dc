"""Random graphs with known structure, for demos, tests and benchmarks.

Each takes time in proportion to its edges, and the same arguments give the same graph. The shares
and distributions are made up to look plausible, and were fitted to no data.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations_with_replacement

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Floats, Ints
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import Attribute, NodeTable
from evenlink.graph.graph import Graph
from evenlink.graph.ids import Ids

_DRAWS_AT_ONCE = 1_000_000
"""It bounds the memory. Changing it changes the large graphs that a seed gives."""


def block_model(
    nodes: int,
    clusters: int = 4,
    groups: int = 2,
    degree: float = 50,
    seed: int = 0,
    odds: tuple[float, float, float, float] = (10, 7, 4, 1),
) -> tuple[Graph, Ints]:
    """The block model of Kleindessner et al. (2019), and each node's true cluster.

    Args:
        nodes: How many there are. Those that get no edge are left out.
        clusters: How many true clusters there are.
        groups: The number of groups of the attribute `group`. Each cluster holds them equally.
        degree: The mean degree.
        seed: It chooses the graph.
        odds: The relative chances of an edge for the same group and cluster, the same group only,
            the same cluster only, and neither.

    Returns:
        The graph, and the cluster of each of its nodes, shape (nodes,).

    Example:
        >>> graph, truth = block_model(200, clusters=2, degree=20)
        >>> graph.node_count, truth.shape
        (200, (200,))
    """
    if not 1 <= min(clusters, groups) <= clusters * groups <= nodes or nodes < 2:
        raise InvalidInput("there must be two nodes, and one for each cluster and group", "nodes")
    rng = np.random.default_rng(seed)
    block = rng.permutation(nodes) % (clusters * groups)
    members = np.split(np.argsort(block), np.bincount(block).cumsum()[:-1])
    i, j = np.array(list(combinations_with_replacement(range(len(members)), 2))).T
    weight = np.array(odds)[2 * (i // clusters != j // clusters) + (i % clusters != j % clusters)]
    sizes = np.bincount(block)
    pairs = np.where(i == j, sizes[i] * (sizes[i] - 1) // 2, sizes[i] * sizes[j])
    chances = weight * (nodes * degree / 2) / (weight @ pairs)
    if not 0 <= chances.min() <= chances.max() <= 1:
        raise InvalidInput("the chance of an edge must lie in [0, 1]: lower `degree`", "degree")

    ends = []
    for a, b, chance in zip(i, j, chances, strict=True):
        grid = sizes[a] * sizes[b]
        row, column = np.divmod(rng.choice(grid, rng.binomial(grid, chance), False), sizes[b])
        once = (row < column) | (a != b)
        ends.append(np.array([members[a][row[once]], members[b][column[once]]], np.int32))
    node_table = NodeTable(_ids("node", nodes), _attributes([block // clusters], [groups]))
    graph = Graph.from_indices([node_table], *np.concatenate(ends, axis=1))
    return graph.without_isolated(), (block % clusters)[graph.sides[0].degrees > 0]


def marketplace(edges: int, seed: int = 0, group_sizes: Sequence[int] = (2,)) -> Graph:
    """Users and items with long-tailed degrees, and exactly this many edges.

    A pick comes from the aisle of the user's first taste (45%) or second (20%), from the items
    aimed at one of the user's groups (25%), or from anywhere.

    Args:
        edges: How many there are. The numbers of users and items follow from it.
        seed: It chooses the graph.
        group_sizes: The number of groups of each of the users' attributes, which are named
            `group`, `group_2` and so on.

    Example:
        >>> graph = marketplace(2000, group_sizes=(2, 5))
        >>> graph.kind, graph.edge_count, graph.attribute_names
        ('bipartite', 2000, ['group', 'group_2'])
    """
    rng = _checked_rng(edges, seed, group_sizes)
    users = max(edges // 30, math.isqrt(4 * edges))
    items = max(edges // 90, math.isqrt(4 * edges))
    aisles = int(np.clip(math.isqrt(items) // 2, 2, 60))
    groups = [_uneven_codes(rng, size, users) for size in group_sizes]
    activity = rng.lognormal(0, 0.9, users)
    appeal = rng.lognormal(0, 1.3, items)
    by_aisle = _NodeSampler(rng, appeal, rng.permutation(items) % aisles)
    routes: list[_Route] = [(p, by_aisle, rng.integers(aisles, size=users)) for p in (0.45, 0.2)]
    for size, group in zip(group_sizes, groups, strict=True):
        aimed = _NodeSampler(rng, appeal, rng.permutation(items) % size)
        routes.append((0.25 / len(groups), aimed, group % items))
    routes.append((0.1, _NodeSampler(rng, appeal), np.zeros(users, np.int64)))
    ends = _distinct_edges(rng, edges, _edge_sampler(rng, activity, routes))
    people = NodeTable(_ids("user", users), _attributes(groups, group_sizes))
    return Graph.from_indices(
        [people, NodeTable(_ids("item", items), {})], *ends
    ).without_isolated()


def social_network(edges: int, seed: int = 0, group_sizes: Sequence[int] = (2,)) -> Graph:
    """People with power-law degrees, and exactly this many edges.

    A tie stays within a community (35%), within a community and a group (35%), within a group
    (25%), or goes anywhere. Communities are independent of groups.

    Args:
        edges: How many there are. The number of people follows from it.
        seed: It chooses the graph.
        group_sizes: The number of groups of each attribute, as for `marketplace`.

    Example:
        >>> graph = social_network(2000)
        >>> graph.kind, graph.edge_count, graph.sides[0].attributes["group"].labels
        ('unipartite', 2000, ('a', 'b'))
    """
    rng = _checked_rng(edges, seed, group_sizes)
    people = max(edges // 15, math.isqrt(16 * edges))
    community = _uneven_codes(rng, int(np.clip(math.isqrt(people) // 4, 2, 200)), people)
    groups = [_uneven_codes(rng, size, people) for size in group_sizes]
    activity = np.minimum(1 + rng.pareto(1.8, people), 2 * math.sqrt(people))
    circles = [(0.35, community), (0.05, np.zeros_like(community))]
    for size, group in zip(group_sizes, groups, strict=True):
        circles += [(0.35 / len(groups), community * size + group), (0.25 / len(groups), group)]
    draw = _edge_sampler(
        rng, activity, [(share, _NodeSampler(rng, activity, of), of) for share, of in circles]
    )

    def ties(count: int) -> tuple[Ints, Ints]:
        us, vs = draw(count)
        return np.minimum(us, vs)[us != vs], np.maximum(us, vs)[us != vs]

    node_table = NodeTable(_ids("person", people), _attributes(groups, group_sizes))
    return Graph.from_indices([node_table], *_distinct_edges(rng, edges, ties)).without_isolated()


def follower_network(
    ties: int, seed: int = 0, group_sizes: Sequence[int] = (2,), mutual: float = 0.3
) -> Graph:
    """A `social_network` as a directed graph. The better known end of a tie is likelier followed.

    Args:
        ties: How many pairs of people have an edge.
        seed: It chooses the graph.
        group_sizes: The number of groups of each attribute, as for `marketplace`.
        mutual: The share of the ties in which each follows the other.

    Example:
        >>> graph = follower_network(2000, mutual=1)
        >>> graph.kind, graph.edge_count
        ('directed', 4000)
    """
    people = social_network(ties, seed, group_sizes)
    rng = np.random.default_rng([seed, 1])
    ends = np.array(people.edges())
    fame = people.sides[0].degrees[ends] ** 2
    ends = np.where(rng.random(ties) < fame[1] / fame.sum(axis=0), ends, ends[::-1])
    sources, targets = np.hstack([ends, ends[::-1, rng.random(ties) < mutual]])
    return Graph.from_indices(people.sides, sources, targets, directed=True)


class _NodeSampler:
    """Draws nodes from given bins, about in proportion to their weights, in constant time."""

    def __init__(self, rng: np.random.Generator, weights: Floats, bins: Ints | None = None) -> None:
        bins = np.zeros(len(weights), np.int64) if bins is None else bins
        copies = np.ceil(8 * weights / weights.mean()).astype(np.int64)
        order = np.argsort(bins, kind="stable").astype(np.int32)
        self._rng = rng
        self._copies = order.repeat(copies[order])
        self._starts = np.r_[0, np.bincount(bins, copies).cumsum()].astype(np.int64)

    def draw(self, bins: Ints) -> Ints:
        places: Ints = self._rng.integers(self._starts[bins], self._starts[bins + 1])
        return self._copies[places]


_Draw = Callable[[int], tuple[Ints, Ints]]
_Route = tuple[float, _NodeSampler, Ints]
"""A share of the edges, the sampler of their targets, and each source's bin in it."""


def _edge_sampler(rng: np.random.Generator, activity: Floats, routes: Sequence[_Route]) -> _Draw:
    starters = _NodeSampler(rng, activity)
    shares = np.array([share for share, _, _ in routes])

    def draw(count: int) -> tuple[Ints, Ints]:
        counts = rng.multinomial(count, shares / shares.sum())
        sources = [starters.draw(np.zeros(each, np.int64)) for each in counts]
        targets = [
            sampler.draw(bins[us]) for (_, sampler, bins), us in zip(routes, sources, strict=True)
        ]
        return np.concatenate(sources), np.concatenate(targets)

    return draw


def _distinct_edges(rng: np.random.Generator, edges: int, draw: _Draw) -> tuple[Ints, Ints]:
    """Draw until there are enough different pairs, and drop the surplus at random."""
    keys = np.empty(0, np.int64)
    while len(keys) < edges:
        wanted = edges - len(keys) + edges // 8 + 16
        rounds = -(-wanted // _DRAWS_AT_ONCE)
        batches = (draw(wanted // rounds) for _ in range(rounds))
        keys = np.concatenate([keys, *(us.astype(np.int64) << 32 | vs for us, vs in batches)])
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) > 0]
    keys = np.delete(keys, rng.choice(len(keys), len(keys) - edges, replace=False))
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)


def _checked_rng(edges: int, seed: int, group_sizes: Sequence[int]) -> np.random.Generator:
    if edges < 1 or min(group_sizes, default=1) < 1:
        raise InvalidInput("`edges` and each of `group_sizes` must be at least 1")
    return np.random.default_rng(seed)


def _uneven_codes(rng: np.random.Generator, kinds: int, count: int) -> Ints:
    """Codes whose shares fall evenly, the first being twice the last."""
    shares = np.linspace(2, 1, kinds)
    return rng.choice(kinds, count, p=shares / shares.sum())


def _ids(prefix: str, count: int) -> Ids:
    """The numbers are padded with zeros, so that an upload of the graph keeps the nodes' order."""
    digits = pc.utf8_lpad(pa.array(np.arange(1, count + 1)).cast(pa.string()), len(str(count)), "0")
    return Ids(pc.binary_join_element_wise(prefix, digits, "-"))


def _attributes(groups: Sequence[Ints], sizes: Sequence[int]) -> Mapping[str, Attribute]:
    found = {}
    for number, (codes, size) in enumerate(zip(groups, sizes, strict=True), 1):
        labels = tuple("abcdefghijklmnopqrstuvwxyz"[:size] if size <= 26 else _ids("g", size).names)
        name = f"group_{number}" if number > 1 else "group"
        found[name] = Attribute(labels, codes.astype(np.int32)).take(np.arange(len(codes)))
    return found
