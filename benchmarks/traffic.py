"""Accuracy and evenness on lists as a site asks for them, where busy nodes ask most."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from irspack import DenseSLIMRecommender
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize

from benchmarks import datasets
from benchmarks.evenness import det_const_sort
from benchmarks.harness import print_row
from benchmarks.ranking import GRAPHS, irspack
from evenlink import Graph, Hybrid, Recommender, Scoring, Surface, SurfaceOptions, fit, metrics
from evenlink.arrays import Floats, Ints, Mask
from evenlink.audit import Impressions, audit
from evenlink.graph.live import LiveGraph
from evenlink.serving.answers import Answer, answer_nodes
from evenlink.serving.live_prices.account import LISTS_PER_STEP
from evenlink.serving.request import OBLIVIOUS, ListRequest
from evenlink.serving.selection import Lists
from evenlink.serving.surface_options import ListShape

_LISTS = 10_000
_MANY_LISTS = 80_000
_PROCESSES = 8
_FIRST_LISTS = 2000
_SHELVES = 8
_SENT = 100
"""How many items the other system sends to be reranked."""
_SITES: dict[str, tuple[Callable[[Path], Graph], str, int]] = {
    "Book-Crossing": (datasets.books, "gender", 0),
    "Blogs": (datasets.blogs, "value", 0),
    "DBLP": (datasets.dblp, "continent", 0),
    "High school": (
        lambda folder: datasets.read_school(folder / "highschool", datasets.SCHOOLS["FacebookNet"]),
        "gender",
        0,
    ),
    "MovieLens-100k": (datasets.movielens_100k, "occupation", 1),
}
"""For each graph: its reader, the attribute, and the side whose lists are asked for."""
_GAP_GRAPHS = "MovieLens-100k", "MovieLens-1M"
_GAP_ATTRIBUTES = "gender", "age", "occupation"


class Page(NamedTuple):
    """One way of asking for lists."""

    k: int
    property: str = "everything"
    """Each request filters by this property of the catalogue, for one of `values` at random."""
    values: Sequence[int] = (1,)
    visitors: float = 0
    """The share of the requests that come under an id which the graph lacks."""


PAGES = {
    "Top three": Page(3),
    "Less popular half": Page(10, "less_popular"),
    "Shelves": Page(6, "shelf", range(_SHELVES)),
    "Visitors": Page(5, visitors=0.3),
}


class Site:
    """A graph less its held-out edges, with a catalogue to filter the lists of one side by."""

    def __init__(self, graph: Graph, side: int = 0) -> None:
        self.holdout = datasets.held_out(graph)
        graph = self.holdout.train
        self.side = side
        self.owners, self.listed = graph.sides[side], graph.sides[graph.other_side(side)]
        self.links = sparse.csr_matrix(graph.matrix().T if side else graph.matrix())
        # A shelf holds nodes with like neighbours, as a genre does, so its groups are not typical.
        tastes = TruncatedSVD(2 * _SHELVES, random_state=0).fit_transform(self.links.T)
        by_popularity = np.argsort(np.argsort(self.listed.degrees, kind="stable"))
        self.properties = {
            "everything": np.ones(len(self.listed), int),
            "less_popular": (by_popularity < len(self.listed) / 2).astype(int),
            "shelf": KMeans(_SHELVES, random_state=0).fit_predict(normalize(tastes)),
        }
        catalog = {
            name: dict(zip(self.listed.ids.names, values.tolist(), strict=True))
            for name, values in self.properties.items()
        }
        self.graph = graph.with_catalog(catalog, graph.side_names[graph.other_side(side)])

    @cached_property
    def plain(self) -> Recommender:
        return Recommender(fit(self.graph, Hybrid(fair=False), report=False), LiveGraph(self.graph))

    @cached_property
    def default(self) -> Recommender:
        return Recommender(fit(self.graph))

    @cached_property
    def other_scores(self) -> Floats:
        """EASE's, untuned, with -inf for what an owner may not be shown. Shape (owners, listed)."""
        train = irspack(DenseSLIMRecommender, reg=250)
        scores = np.array(train(self.links)(np.arange(len(self.owners))))
        scores[self.links.nonzero()] = -np.inf
        if self.graph.kind == "unipartite":
            np.fill_diagonal(scores, -np.inf)
        return scores


class Traffic:
    """Requests for one page, in their order. Nodes ask in proportion to their degrees."""

    def __init__(self, site: Site, page: Page, count: int = _LISTS, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self.site, self.page, self.count = site, page, count
        degrees = site.owners.degrees
        self.askers = rng.choice(len(degrees), self.count, p=degrees / degrees.sum())
        self.is_visitor = rng.random(self.count) < page.visitors
        self.values = rng.choice(page.values, self.count)
        visitors = [f"visitor {number}" for number in range(self.count)]
        self.names = np.where(
            self.is_visitor, visitors, np.array(site.owners.ids.names)[self.askers]
        )

    def passing(self, value: int) -> Mask:
        """The nodes that a request for this value allows."""
        return np.asarray(self.site.properties[self.page.property] == value)

    def live(self, processes: int = 1) -> Ints:
        """The lists of a new surface, or of several that take turns and share nothing.

        Those between two steps of the prices are made together.
        """
        model = self.site.default
        options = SurfaceOptions(fallback="popularity")
        surfaces = cycle([Surface(model, options) for _ in range(processes)])
        lists = np.full((self.count, self.page.k), -1)
        side = self.site.graph.side_names[self.site.side]
        for start in range(0, self.count, LISTS_PER_STEP):
            surface = next(surfaces)
            server = surface.server(counts=True)
            values = self.values[start : start + LISTS_PER_STEP]
            for value in np.unique(values).tolist():
                rows = start + np.flatnonzero(values == value)
                shape = ListShape(k=self.page.k, side=side, filter={self.page.property: value})
                _, request = surface.request(shape)
                names = self.names[rows].tolist()
                answers = answer_nodes(model, self.site.side, names, request, server)
                lists[rows] = _as_lists(answers, self.page.k).nodes
        return lists

    def fixed(self, recommender: Recommender, scoring: Scoring = OBLIVIOUS) -> Ints:
        """The lists of a model alone."""
        return self._once_each(
            lambda names, allowed: (
                self._best(recommender, scoring, names, self.page.k, allowed).nodes
            )
        )

    def det_const_sort(self, attribute: str) -> Ints:
        """The plain model's lists, sorted towards the shares of what each request allows."""
        listed = self.site.listed.attributes[attribute]

        def sort(names: list[str], allowed: Mask) -> Ints:
            best = partial(self._best, self.site.plain, OBLIVIOUS, names)
            return det_const_sort(best, listed, allowed, self.page.k)

        return self._once_each(sort)

    def sent(self) -> Lists:
        """The other system's best items for each request. A visitor gets the popular ones."""
        sent = Lists.empty(self.count, _SENT)
        for row, (asker, value) in enumerate(zip(self.askers, self.values, strict=True)):
            known = not self.is_visitor[row]
            scores = self.site.other_scores[asker] if known else self.site.listed.degrees
            nodes = np.flatnonzero(self.passing(value) & (scores > -np.inf))
            nodes = nodes[np.argpartition(-scores[nodes], min(_SENT, len(nodes)) - 1)[:_SENT]]
            nodes = nodes[np.argsort(-scores[nodes])]
            sent.nodes[row, : len(nodes)], sent.scores[row, : len(nodes)] = nodes, scores[nodes]
        return sent

    def reranked(self, sent: Lists) -> Ints:
        """Those items through a surface that has the usual targets, and no model."""
        site = self.site
        targets = {"exposure_ratio": 0.9, "segregation": 0.1}
        side = site.graph.side_names[site.side]
        surface = Surface(site.graph, SurfaceOptions(k=self.page.k, side=side, targets=targets))
        names = site.listed.ids.names
        index = {name: node for node, name in enumerate(names)}
        lists = np.full((self.count, self.page.k), -1)
        for row, owner in enumerate(self.names.tolist()):
            items = zip(sent.nodes[row].tolist(), sent.scores[row].tolist(), strict=True)
            if scores := {names[node]: score for node, score in items if node >= 0}:
                entries = surface.rerank(owner, scores)
                lists[row, : len(entries)] = [index[name] for name, _ in entries]
        return lists

    def ndcg(self, lists: Ints) -> float:
        """Over the requests whose asker has a held-out edge that the filter allows."""
        site = self.site
        ends = np.array(site.holdout.edges)[:: -1 if site.side else 1]
        owners, listed = np.c_[ends, ends[::-1]] if site.graph.kind == "unipartite" else ends
        held = np.zeros((len(site.owners), _SHELVES), int)
        np.add.at(held, (owners, site.properties[self.page.property][listed]), 1)
        held = held[self.askers, self.values]
        hits = site.holdout.hits(site.side, self.askers, lists)
        return float(metrics.ndcg(hits, held)[held > 0].mean())

    def evenness(self, lists: Ints, attribute: str, sent: Ints | None) -> list[float | None]:
        """The exposure ratio and the segregation of the first lists, or of all.

        A group is due its share of what each request allowed, or of what was `sent` for it.
        """
        listed = self.site.listed.attributes[attribute]
        rows = slice(len(lists))
        if sent is None:
            by_value = [metrics.group_sums(listed, self.passing(each)) for each in range(_SHELVES)]
            sizes = np.array(by_value)[self.values[rows]]
        else:
            own = (listed.group_of[nodes[nodes >= 0]] for nodes in sent[rows])
            sizes = np.array([np.bincount(each, minlength=listed.count) for each in own])
        weights = metrics.place_weights(self.page.k) * (lists >= 0)
        given = np.bincount(listed.group_of[lists].ravel(), weights.ravel(), listed.count)
        due = weights.sum(axis=1) @ (sizes / sizes.sum(axis=1, keepdims=True).clip(1))
        ratio = metrics.exposure_ratio(given, due, listed.sizes >= metrics.LARGE_GROUP)
        if self.site.graph.kind == "bipartite":
            return [ratio, None]
        known = ~self.is_visitor[rows]
        table = metrics.place_table(self.askers[rows][known], lists[known], listed, listed)
        return [ratio, metrics.segregation(table)]

    def _best(
        self, recommender: Recommender, scoring: Scoring, names: list[str], k: int, allowed: Mask
    ) -> Lists:
        request = ListRequest(k, scoring, allowed, fallback="popularity")
        return _as_lists(answer_nodes(recommender, self.site.side, names, request), k)

    def _once_each(self, make: Callable[[list[str], Mask], Ints]) -> Ints:
        """For a system that remembers nothing, and so gives equal requests equal lists."""
        lists = np.full((self.count, self.page.k), -1)
        for value in self.page.values:
            rows = self.values == value
            names, places = np.unique(self.names[rows], return_inverse=True)
            lists[rows] = make(names.tolist(), self.passing(value))[places]
        return lists


def _as_lists(answers: Sequence[Answer | None], k: int) -> Lists:
    lists = Lists.empty(len(answers), k)
    for row, answer in enumerate(answers):
        assert answer
        lists.nodes[row, : len(answer.nodes)] = answer.nodes
        lists.scores[row, : len(answer.nodes)] = answer.scores
    return lists


def our_systems(traffic: Traffic) -> Iterator[tuple[str, Ints]]:
    """The lists with no prices, with those of the training, and on a new surface."""
    site = traffic.site
    yield "Plain", traffic.fixed(site.plain)
    yield "Trained prices", traffic.fixed(site.default)
    yield "Live prices", traffic.live()


def list_gaps(traffic: Traffic, lists: Ints) -> Iterator[str]:
    """For each attribute, as an audit of those impressions has it. A disparity is in bold."""
    rows, places = np.nonzero((lists >= 0) & ~traffic.is_visitor[:, None])
    shown = Impressions(rows, traffic.askers[rows], lists[rows, places], places + 1)
    found = audit(None, traffic.site.graph, impressions=shown).judged.attributes
    for fairness in map(found.__getitem__, _GAP_ATTRIBUTES):
        gap = fairness.list_gap
        bold = "**" * (fairness.verdicts["list_gap"] == "disparity")
        yield f"{bold}{gap.value:.2f}{bold} ({gap.low:.2f}–{gap.high:.2f})" if gap else "–"


def systems(traffic: Traffic, attribute: str) -> Iterator[tuple[str, Ints, Ints | None]]:
    """Each system's name and lists, and the items that it chose from if they were sent."""
    site = traffic.site
    for system, lists in our_systems(traffic):
        yield system, lists, None
    yield "`balance`", traffic.fixed(site.plain, Scoring(balance=attribute)), None
    yield "DetConstSort", traffic.det_const_sort(attribute), None
    sent = traffic.sent()
    yield "EASE", sent.nodes[:, : traffic.page.k], sent.nodes
    yield "EASE, reranked", traffic.reranked(sent), sent.nodes


def groups(folder: Path) -> None:
    """Exposure and segregation, where the listed nodes have groups."""
    measures = "Exposure ratio", "Segregation"
    early = (f"{measure}, first {_FIRST_LISTS:,}" for measure in measures)
    print_row("Graph", "Page", "System", "nDCG", *measures, *early)
    for name, (read, attribute, side) in _SITES.items():
        site = Site(read(folder).with_only([attribute]), side)
        for title, page in PAGES.items():
            traffic = Traffic(site, page)
            for system, lists, sent in systems(traffic, attribute):
                figures = [
                    traffic.ndcg(lists),
                    *traffic.evenness(lists, attribute, sent),
                    *traffic.evenness(lists[:_FIRST_LISTS], attribute, sent),
                ]
                cells = ("–" if each is None else f"{each:.3f}" for each in figures)
                print_row(name, title, system, *cells)


def gaps(folder: Path) -> None:
    """The list gap, where only the lists' owners have groups."""
    print_row("Graph", "Page", "System", "nDCG", *map(str.title, _GAP_ATTRIBUTES))
    for name in _GAP_GRAPHS:
        site = Site(_graph(name, folder))
        for title, page in PAGES.items():
            traffic = Traffic(site, page)
            for system, lists in our_systems(traffic):
                ndcg = f"{traffic.ndcg(lists):.3f}"
                print_row(name, title, system, ndcg, *list_gaps(traffic, lists))


def long_gaps(folder: Path) -> None:
    """The same under the filters on MovieLens-1M, over many more lists than a process keeps."""
    print_row("Page", "System", "nDCG", *map(str.title, _GAP_ATTRIBUTES))
    site = Site(_graph("MovieLens-1M", folder))
    for title in "Less popular half", "Shelves":
        traffic = Traffic(site, PAGES[title], _MANY_LISTS)
        for system, lists in (
            ("Trained prices", traffic.fixed(site.default)),
            ("Live prices", traffic.live()),
            (f"Live prices, {_PROCESSES} processes", traffic.live(_PROCESSES)),
        ):
            print_row(title, system, f"{traffic.ndcg(lists):.3f}", *list_gaps(traffic, lists))


def _graph(name: str, folder: Path) -> Graph:
    graph = GRAPHS[name](folder)
    assert isinstance(graph, Graph)
    return graph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tables = {"groups": groups, "gaps": gaps, "long-gaps": long_gaps}
    parser.add_argument("table", choices=tables)
    parser.add_argument("folder", type=Path, help="laid out as benchmarks/datasets.py says")
    arguments = parser.parse_args()
    tables[arguments.table](arguments.folder)


if __name__ == "__main__":
    main()
