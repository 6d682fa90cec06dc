"""How far the worst-served group's nDCG can be raised by moving the targets' cost to the others.

    python -m benchmarks.quality FOLDER

`datasets.py` says what FOLDER holds. The worst-served group is picked on the test edges, which
flatters the result.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.harness import print_row
from evenlink import Graph, Hybrid, Recommender, fit, metrics
from evenlink.arrays import Floats, Ints
from evenlink.model.prices import Prices
from evenlink.targets.groups import likely_groups
from evenlink.targets.shortlists import Shortlists

SPLITS = 6
# Log-odds on an owner's own group, for the worst-served group and for all others.
LIFTS = np.arange(1, -0.01, -0.05)
CHARGES = np.arange(0, -1.01, -0.05)


def shared(whole: Graph, seed: int) -> Floats:
    """The worst-served and the best-served group's nDCG by default, and with the cost shared."""
    holdout = datasets.held_out(whole, seed)
    graph = holdout.train
    (groups,) = graph.sides[0].attributes.values()
    large = groups.sizes >= metrics.LARGE_GROUP
    nodes = np.arange(len(graph.sides[0]), dtype=np.int32)
    held = holdout.degrees(0)
    recommender = Recommender(fit(graph, Hybrid(seed=seed), report=False))
    shortlists = Shortlists.of(recommender, 0, nodes, likely_groups(recommender.model, 0))
    zeros = Prices.zeros(graph, 0, nodes[:0])

    def quality(lists: Ints) -> Floats:
        ndcg = metrics.ndcg(holdout.hits(0, nodes, lists), held)
        return metrics.group_sums(groups, ndcg)[large] / metrics.group_sums(groups, held > 0)[large]

    def meets_targets(lists: Ints) -> bool:
        table = metrics.place_table(nodes, lists, groups, groups)
        exposure = metrics.exposure_ratio(table.sum(axis=0), groups.sizes * 1.0, large)
        return (exposure or 0) >= 0.9 and abs(metrics.segregation(table) or 0) <= 0.1

    before = quality(shortlists.top(zeros))
    is_worst = np.arange(groups.count) == np.flatnonzero(large)[before.argmin()]
    tried = (
        shortlists.top(zeros._replace(pairs=np.diag(np.where(is_worst, lift, charge))))
        for lift, charge in product(LIFTS, CHARGES)
    )
    after = quality(next(filter(meets_targets, tried), shortlists.top(zeros)))
    return np.array([before.min(), before.max(), after.min(), after.max()])


def main() -> None:
    print_row("Graph", "Worst", "Best", "Worst, shared", "Best, shared")
    for name, load in ("Blogs", datasets.blogs), ("DBLP", datasets.dblp):
        graph = load(Path(sys.argv[1]))
        means = np.mean([shared(graph, seed) for seed in range(SPLITS)], axis=0)
        print_row(name, *(f"{each:.3f}" for each in means))


if __name__ == "__main__":
    main()
