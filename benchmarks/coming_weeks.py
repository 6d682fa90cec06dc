"""Train on all that came before a date, and predict the weeks after it, beside tuned peers."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import datasets
from benchmarks.harness import print_row
from benchmarks.timed_peers import Scorer, Trainer, grids
from evenlink import Graph, Hybrid, Recommender, fit, metrics
from evenlink.arrays import Ints
from evenlink.compute import threads
from evenlink.graph.holdout import Holdout, cut
from evenlink.graph.live import LiveGraph

_DAY = 86_400
_TUNING_LISTS = 300


class Log(NamedTuple):
    read: Callable[[Path], Graph]
    days: int
    """How long each window is."""
    cuts: tuple[float, ...] = ()
    """The shares of the events before each window. By default there is one, at the log's end."""


_THREE_CUTS = 0.7, 0.8, 0.9
LOGS = {
    "MovieLens-100k": Log(datasets.movielens_100k_with_times, 30, (0.6, 0.8)),
    "Groceries": Log(datasets.groceries, 14),
    "Messages, directed": Log(lambda f: datasets.messages(f, "directed"), 14, _THREE_CUTS),
    "Messages, undirected": Log(lambda f: datasets.messages(f, "unipartite"), 14, _THREE_CUTS),
}
NEXT_EVENTS = {
    "MovieLens-100k, next film": datasets.movielens_100k_with_times,
    "MovieLens-1M, next film": datasets.movielens_1m_in_order,
    "Amazon Beauty, next item": datasets.beauty,
}


def window(graph: Graph, moment: float, days: int, repeats: bool) -> Holdout:
    holdout = cut(graph, moment, moment + days * _DAY + 1)
    return replace(holdout, keys=np.union1d(holdout.keys, holdout.repeats)) if repeats else holdout


def ndcg(holdout: Holdout, nodes: Ints, lists: Ints) -> float:
    return float(metrics.ndcg(holdout.hits(0, nodes, lists), holdout.degrees(0)[nodes]).mean())


def peer_lists(scorer: Scorer, graph: Graph, nodes: Ints, repeats: bool) -> Ints:
    links = graph.matrix(bool)
    blocks = []
    for start, stop in threads.spans(len(nodes), 300):
        own = nodes[start:stop]
        scores = scorer(own)
        if not repeats:
            scores[links[own].nonzero()] = -np.inf
        if graph.kind != "bipartite":
            scores[np.arange(len(own)), own] = -np.inf
        best = np.argpartition(-scores, 10, axis=1)[:, :10]
        blocks.append(np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1))
    return np.concatenate(blocks)


def figures(
    graph: Graph, moment: float, days: int, served: Recommender, repeats: bool
) -> list[float]:
    """The hybrid's nDCG, and each peer's under the setting that did best on the window before."""
    holdout = window(graph, moment, days, repeats)
    nodes = np.flatnonzero(holdout.degrees(0))
    before = window(holdout.train, moment - days * _DAY, days, repeats)
    tuning = np.random.default_rng(0).permutation(np.flatnonzero(before.degrees(0)))

    def judged(train: Trainer, on: Holdout = before, own: Ints = tuning[:_TUNING_LISTS]) -> float:
        return ndcg(on, own, peer_lists(train(on.train), on.train, own, repeats))

    lists = served.lists(0, nodes, 10, repeats="include" if repeats else "exclude").nodes
    peers = (
        judged(max(trainers, key=judged), holdout, nodes) if trainers else np.nan
        for _, trainers in grids(repeats)
    )
    return [ndcg(holdout, nodes, lists), *peers]


def compare(name: str, log: Log, folder: Path) -> None:
    graph = log.read(folder)
    times = graph.events().times
    moments = np.quantile(times, log.cuts) if log.cuts else [times.max() - log.days * _DAY]
    found: dict[bool, list[list[float]]] = {False: [], True: []}
    for moment in moments:
        past = graph.before(moment)
        served = Recommender(fit(past, Hybrid(fair=False)), LiveGraph(past))
        for repeats in (False, True)[: 1 + graph.sides[0].has_repeats]:
            found[repeats].append(figures(graph, moment, log.days, served, repeats))
    for repeats, rows in found.items():
        if rows:
            cells = ("–" if np.isnan(each) else f"{each:.3f}" for each in np.mean(rows, axis=0))
            print_row(name, f"{log.days} days", "All" if repeats else "New", *cells)


def next_event(name: str, graph: Graph) -> None:
    """Hold out each history's last basket, which lets a model see everyone else's future."""
    holdout = datasets.held_out(graph)
    nodes = np.flatnonzero(holdout.degrees(0))
    served = Recommender(fit(holdout.train, Hybrid(fair=False)), LiveGraph(holdout.train))
    print_row(name, f"{ndcg(holdout, nodes, served.lists(0, nodes, 10).nodes):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="laid out as benchmarks/datasets.py says")
    names = [*LOGS, *NEXT_EVENTS]
    parser.add_argument("logs", nargs="*", help=f"by default all of: {'; '.join(names)}")
    arguments = parser.parse_args()
    print_row("Log", "Window", "Pairs", "Hybrid, plain", *(name for name, _ in grids(True)))
    for name in arguments.logs or names:
        if name in LOGS:
            compare(name, LOGS[name], arguments.folder)
        else:
            next_event(name, NEXT_EVENTS[name](arguments.folder))


if __name__ == "__main__":
    main()
