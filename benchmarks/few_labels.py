"""What lists are like for the true groups where few labels are known, and how often claims err.

python -m benchmarks.few_labels            # simulated false passes and coverage
python -m benchmarks.few_labels --data DIR # also true figures on public graphs
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from benchmarks import datasets
from evenlink import Graph, Policy, Recommender, fit, metrics, wanted_labels
from evenlink.arrays import Floats, Ints, Mask
from evenlink.audit.lists.evidence import Evidence, Population
from evenlink.audit.lists.groups import Grouping
from evenlink.audit.lists.places import Places
from evenlink.audit.measures import measure_named
from evenlink.audit.options import Criteria
from evenlink.graph.attributes import Attribute, NodeTable

LABELLED = 0.3
ASKED = 0.05
LIMITS = {"exposure_ratio": 0.8, "segregation": 0.1}


class World(NamedTuple):
    """People in two groups, and the top ten of each."""

    truth: Attribute
    score: Floats
    """What chances are made from. The groups lie 1.3 standard deviations apart on it."""
    lists: Ints

    @classmethod
    def draw(
        cls,
        rng: np.random.Generator,
        nodes: int,
        less: float = 1,
        own: float = 1,
        by_score: float = 0,
    ) -> "World":
        """The second group is shown `less`, and one's own group `own` times as often.

        Appeal is log-normal, so that a twentieth of the nodes hold about half of the places.
        """
        codes = (rng.random(nodes) < 0.4).astype(np.int32)
        score = rng.normal(1.3 * (codes - 0.5))
        appeal = rng.lognormal(by_score * score, 1.5) * np.where(codes, less, 1)
        lists = np.empty((nodes, 10), np.int32)
        for group in 0, 1:
            odds = appeal * np.where(codes == group, own, 1)
            lists[codes == group] = rng.choice(
                nodes, ((codes == group).sum(), 10), p=odds / odds.sum()
            )
        return cls(Attribute(("a", "b"), codes), score, lists)

    def chances(self, sureness: float = 1) -> Attribute:
        """They are calibrated, unless their log-odds are scaled by another `sureness`."""
        second = expit(sureness * 1.3 * self.score + np.log(0.4 / 0.6))
        return Attribute.of_chances(self.truth.labels, np.column_stack([1 - second, second]))

    def evidence(self, groups: Attribute) -> Evidence:
        everyone = np.ones(len(self.lists), bool)
        population = Population(everyone, everyone, everyone.astype(int), "uniform")
        grouping = Grouping("group", _ONE_SIDED, 0, groups, groups)
        places = Places.of_lists(np.arange(len(self.lists)), self.lists)
        return Evidence(grouping, places, population, Criteria())


_ONE_SIDED = Graph.from_edges([("a", "b")])
Labelling = Callable[[World, np.random.Generator], Attribute]


def at_random(world: World, rng: np.random.Generator) -> Attribute:
    return world.truth.only(rng.random(len(world.lists)) < LABELLED)


def and_asked(world: World, rng: np.random.Generator) -> Attribute:
    """They were asked for under other lists, in which each node had some other number of places."""
    known = at_random(world, rng).codes >= 0
    before = np.bincount(world.lists.ravel(), minlength=len(known)) * rng.lognormal(
        0, 0.5, len(known)
    )
    known[np.argsort(-before * ~known)[: int(ASKED * len(known))]] = True
    return world.truth.only(known)


def by_group(world: World, rng: np.random.Generator) -> Attribute:
    """The second group is labelled half as often as the first."""
    return world.truth.only(rng.random(len(world.lists)) < np.where(world.truth.codes, 0.2, 0.4))


def by_group_and_exposure(world: World, rng: np.random.Generator) -> Attribute:
    """Only the second group's little-shown members are."""
    places = np.bincount(world.lists.ravel(), minlength=len(world.lists))
    is_shy = (world.truth.codes == 1) & (places <= np.median(places))
    return world.truth.only(rng.random(len(world.lists)) < np.where(is_shy, 0.2, 0.4))


CASES: dict[str, tuple[Labelling, float]] = {
    "30% at random": (at_random, 0),
    "And 5% as asked for": (and_asked, 0),
    "One group labelled half as often": (by_group, 0),
    "Only its little-shown members so": (by_group_and_exposure, 0),
    "Calibrated chances": (lambda world, _: world.chances(), 0),
    "Chances whose source also lowers exposure": (lambda world, _: world.chances(), -0.1),
    "Chances whose source works against the gap": (lambda world, _: world.chances(), 0.2),
    "Chances twice too sure": (lambda world, _: world.chances(2), 0),
    "Chances half as sure as they should be": (lambda world, _: world.chances(0.5), 0),
}


class Rates(NamedTuple):
    """Shares of the simulated audits."""

    covered: float
    """Whose interval held the truth, where lists are uneven."""
    false_passes: float
    """That passed lists whose truth is past the limit."""
    passes: float
    """That passed even lists."""


def simulated(case: str, measure: str, nodes: int, runs: int) -> Rates:
    """Uneven lists are planted a little past the limit, where a false pass is likeliest."""
    label, by_score = CASES[case]
    kind, limit = measure_named(measure), LIMITS[measure]
    planted = (
        {"less": 0.75 * np.exp(-1.3 * by_score)} if measure == "exposure_ratio" else {"own": 1.3}
    )
    outcomes = []
    for run in range(runs):
        rng = np.random.default_rng([run, nodes])
        uneven, even = World.draw(rng, nodes, by_score=by_score, **planted), World.draw(rng, nodes)
        truth = kind(uneven.evidence(uneven.truth)).estimate(metrics.LARGE_GROUP)
        found, if_even = (
            kind(each.evidence(label(each, rng))).estimate(metrics.LARGE_GROUP)
            for each in (uneven, even)
        )
        assert truth and found and if_even
        passed, passed_even = (
            each.standing(kind.better, limit) == "no_disparity_found" for each in (found, if_even)
        )
        is_past = kind.better.is_past(truth.value, limit)
        outcomes.append((found.low <= truth.value <= found.high, passed and is_past, passed_even))
    return Rates(*np.mean(outcomes, axis=0).tolist())


def true_figures(graph: Graph, name: str, measure: str, seed: int) -> Iterator[float]:
    """Without estimates, with them, and with the labels that are asked for too."""
    side = len(graph.sides) - 1
    nodes = graph.sides[side]
    truth = nodes.attributes[name]
    owners = np.arange(len(graph.sides[0]), dtype=np.int32)

    def served(known: Mask, policy: Policy) -> Recommender:
        table = NodeTable(nodes.ids, {n: each.only(known) for n, each in nodes.attributes.items()})
        return Recommender(fit(graph.with_attributes(table, graph.side_names[side]), policy=policy))

    def figure(recommender: Recommender) -> float:
        lists = recommender.lists(0, owners, 10).nodes
        table = metrics.place_table(
            owners, lists, np.ones((len(owners), 1)) if side else truth, truth
        )
        if measure == "segregation":
            return metrics.segregation(table) or 0
        large = truth.named(truth.sizes >= metrics.LARGE_GROUP)
        return metrics.exposure_ratio(table.sum(axis=0), truth.sizes * 1.0, large) or 0

    known = np.random.default_rng([seed, 1]).random(len(nodes)) < LABELLED
    yield figure(served(known, Policy(estimate_groups=False)))
    yield figure(first := served(known, Policy()))
    asked = wanted_labels(first, name, int(ASKED * len(nodes)))
    known[nodes.ids.find([node for node, _ in asked])] = True
    yield figure(served(known, Policy()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that benchmarks/datasets.py reads")
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    print("| Labels | " + " | ".join(f"{each}: covered, false passes, passes" for each in LIMITS))
    for case in CASES if arguments.runs else ():
        rates = (simulated(case, each, arguments.nodes, arguments.runs) for each in LIMITS)
        print(
            f"| {case} | " + " | ".join(f"{rate:.0%}" for each in rates for rate in each) + " |",
            flush=True,
        )
    graphs = [
        (datasets.blogs, "value", "segregation"),
        (datasets.dblp, "continent", "segregation"),
        (datasets.books, "country", "exposure_ratio"),
        (datasets.books, "gender", "exposure_ratio"),
    ]
    for load, name, measure in graphs if arguments.data else ():
        graph = datasets.held_out(load(arguments.data)).train.without_isolated()
        figures = np.array([list(true_figures(graph, name, measure, seed)) for seed in range(5)])
        cells = (f"{each.mean():.2f} ({each.min():.2f} to {each.max():.2f})" for each in figures.T)
        print(f"| {load.__name__}, {measure} of {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
