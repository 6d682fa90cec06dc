"""Accuracy against evenness: the hybrid's targets, beside `balance` and DetConstSort."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from FairRankTune.Rankers import DETCONSTSORT
from matplotlib.figure import Figure

from benchmarks import datasets
from benchmarks.harness import print_row
from benchmarks.ranking import GRAPHS, quality
from evenlink import Embedding, Hybrid, Recommender, Scoring, fit, metrics
from evenlink.arrays import Ints, Mask
from evenlink.compute import threads
from evenlink.graph.attributes import Attribute
from evenlink.graph.holdout import Holdout
from evenlink.graph.live import LiveGraph
from evenlink.model.method import Training
from evenlink.serving.selection import Lists

_K = 10
_PANELS = {
    "Book-Crossing": ("gender", "exposure_ratio", (0.3, 0.5, 0.7)),
    "Blogs": ("value", "segregation", (0.7, 0.5, 0.3)),
    "DBLP": ("continent", "segregation", (0.2, 0.15)),
    "MovieLens-1M": ("gender", "list_gap", (0.14, 0.1)),
}
"""For each graph: the attribute, the measure that is drawn, and looser targets for it."""


class Point(NamedTuple):
    ndcg: float
    exposure_ratio: float | None = None
    segregation: float | None = None
    list_gap: float | None = None


def measure(holdout: Holdout, attribute: str, lists: Ints) -> Point:
    """`lists` are everyone's."""
    first, last = holdout.train.sides[0], holdout.train.sides[-1]
    tested = np.flatnonzero(holdout.degrees(0))
    ndcg = quality(holdout, tested, lists[tested])[0]
    if attribute not in last.attributes:
        groups = first.attributes[attribute]
        gaps = metrics.list_gaps(lists, groups.codes, len(groups.labels), np.random.default_rng(0))
        return Point(ndcg, list_gap=gaps.max())
    listed = last.attributes[attribute]
    owners = np.arange(len(lists)) if first is last else np.zeros(len(lists), int)
    table = metrics.place_table(owners, lists, listed, listed)
    large = listed.sizes >= metrics.LARGE_GROUP
    segregation = metrics.segregation(table) if first is last else None
    return Point(ndcg, metrics.exposure_ratio(table.sum(axis=0), listed.sizes, large), segregation)


def det_const_sort(
    best: Callable[[int, Mask], Lists], listed: Attribute, allowed: Mask, k: int
) -> Ints:
    """Geyik et al. (2019), on each group's best nodes, towards the groups' shares of `allowed`.

    `best` gives the plain lists of some length, from among some nodes.
    """
    sizes = metrics.group_sums(listed, allowed)
    offered = [best(k + 1, allowed & (listed.group_of == group)) for group in np.flatnonzero(sizes)]
    nodes, scores = Lists.joined(offered, axis=1)
    groups = dict(enumerate(listed.group_of))
    shares = dict(enumerate(sizes / sizes.sum()))
    lists = np.full((len(nodes), k), -1)
    for row, (own, own_scores) in enumerate(zip(nodes, scores, strict=True)):
        order = np.lexsort((-own_scores, own < 0))[: (own >= 0).sum()]
        ranking, ranked_scores = pd.DataFrame(own[order]), pd.DataFrame(own_scores[order])
        if length := min(k, len(order)):
            lists[row, :length] = DETCONSTSORT(ranking, groups, ranked_scores, shares, length)[0][0]
    return lists


def compare(name: str, holdout: Holdout) -> tuple[dict[str, Point], list[Point]]:
    """The named systems, and the hybrid under looser targets."""
    attribute, drawn, looser = _PANELS[name]
    graph = holdout.train
    everyone = np.arange(len(graph.sides[0]))

    def served(options: Training) -> Recommender:
        return Recommender(fit(graph, options, report=False), LiveGraph(graph))

    def point(recommender: Recommender, **scoring: str) -> Point:
        return measure(
            holdout, attribute, recommender.lists(0, everyone, _K, Scoring(**scoring)).nodes
        )

    plain = served(Hybrid(fair=False))
    points = {
        "Plain": point(plain),
        "Default": point(served(Hybrid())),
        "DeBayes": point(served(Embedding())),
    }
    if attribute in graph.sides[-1].attributes:
        points["Plain with balance"] = point(plain, balance=attribute)
        listed = graph.sides[-1].attributes[attribute]
        lists = det_const_sort(
            lambda k, among: plain.lists(0, everyone, k, allowed=among),
            listed,
            np.ones(len(listed.codes), bool),
            _K,
        )
        points["Plain with DetConstSort"] = measure(holdout, attribute, lists)
    targets = [{}, *({drawn: limit} for limit in looser)]
    return points, [point(served(Hybrid(targets=each))) for each in targets]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="laid out as benchmarks/datasets.py says")
    folder = parser.parse_args().folder
    figure = Figure((11, 3.1), layout="constrained")
    markers = {
        "Plain": "ks",
        "Default": "C0*",
        "DeBayes": "C2^",
        "Plain with balance": "C1D",
        "Plain with DetConstSort": "C3v",
    }
    print_row("Graph", "System", "nDCG@10", "Exposure ratio", "Segregation", "List gap")
    for axes, (name, (_, drawn, _)) in zip(figure.subplots(1, 4), _PANELS.items(), strict=True):
        with threads.using():
            points, looser = compare(name, datasets.held_out(GRAPHS[name](folder)))
        curve = [*looser, points["Default"]]
        axes.plot(
            [getattr(p, drawn) for p in curve],
            [p.ndcg for p in curve],
            "C0.-",
            label="Looser targets",
        )
        for system, found in points.items():
            print_row(name, system, *("–" if each is None else f"{each:.3f}" for each in found))
            size = 13 if system == "Default" else 6
            axes.plot(
                getattr(found, drawn), found.ndcg, markers[system], markersize=size, label=system
            )
        axes.set(title=name, xlabel=f"{drawn.replace('_', ' ').capitalize()}: more even →")
        axes.xaxis.set_inverted(drawn != "exposure_ratio")
    figure.axes[0].set_ylabel("nDCG@10")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=6,
        frameon=False,
    )
    figure.savefig(Path(__file__).parents[1] / "docs/images/evenness.png", dpi=110)


if __name__ == "__main__":
    main()
