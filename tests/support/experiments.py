"""Simulated experiments, looked at every day."""

import numpy as np

from evenlink.experiments import AnalysisOptions, People, analyse
from evenlink.graph.attributes import Attribute

WEIGHTS = {
    "plain": lambda random, count: np.ones(count),
    "lognormal": lambda random, count: random.lognormal(0, 2, count),
    "pareto": lambda random, count: 1 + random.pareto(1.5, count),
}


def daily_analyses(
    seed, people, *, lift=0.0, share=0.5, groups=0, weights="plain", days=60, arriving=True
):
    """People differ in how often they buy, and go on buying after the day on which they come.

    The second arm multiplies the rate of events by 1 + `lift`. With plain weights the verdict goes
    by `events`, and otherwise by `value`.
    """
    random = np.random.default_rng(seed)
    came = np.sort(random.integers(days, size=people)) if arriving else np.zeros(people, int)
    arms = (random.random(people) < share).astype(int)
    eagerness = random.lognormal(-0.5, 1, people)
    activity = random.poisson(10 * eagerness)
    rates = 2 / days * eagerness * (1 + lift * arms)
    buyers = np.repeat(np.arange(people), random.poisson(rates * (days - came)))
    bought = random.integers(came[buyers], days)
    spent = WEIGHTS[weights](random, len(buyers))
    sizes = 1 / np.arange(1, max(groups, 1) + 1)
    codes = random.choice(len(sizes), people, p=sizes / sizes.sum())
    labels = tuple(f"g{number}" for number in range(groups))
    options = AnalysisOptions(metric="events" if weights == "plain" else "value")
    for day in range(days):
        here = np.searchsorted(came, day, "right")
        done = bought <= day
        events = np.bincount(buyers[done], minlength=here)
        values = np.bincount(buyers[done], spent[done], here)
        attributes = {"group": Attribute(labels, codes[:here])} if groups else {}
        so_far = People(arms[:here], events, values, activity=activity[:here])
        yield analyse(so_far, {"old": 1 - share, "new": share}, options, attributes)


def verdicts_ever(analyses):
    """Those that the second arm ever had, and those that any of its groups did."""
    whole, of_groups = set(), set()
    for analysis in analyses:
        arm = analysis.arms["new"]
        whole.add(arm.verdict)
        of_groups.update(each.verdict for each in arm.groups.get("group", {}).values())
    return whole, of_groups
