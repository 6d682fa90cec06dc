import math

import numpy as np
import pyarrow as pa
import pytest
from scipy import integrate, stats

from evenlink.errors import InvalidInput
from evenlink.experiments import (
    AnalysisOptions,
    Assignment,
    People,
    analyse,
    people_from,
    render_analysis,
    summary,
)
from evenlink.experiments.sequences import sizes_are_off, standard_errors
from evenlink.graph.attributes import Attribute
from tests.support.experiments import daily_analyses, verdicts_ever

HALVES = {"old": 0.5, "new": 0.5}


def converting(people, *chances):
    """Exactly these shares of each arm's people have an event."""
    each = people // len(chances)
    events = [np.arange(each) < round(chance * each) for chance in chances]
    return People(np.repeat(np.arange(len(chances)), each), np.concatenate(events).astype(int))


def test_people_are_dealt_out_by_the_shares_and_afresh_in_each_experiment():
    ids = [f"u{number}" for number in range(20_000)]
    first, second = (
        np.array([*map(Assignment(key, [0.7, 0.2, 0.1]).arm_of, ids)]) for key in (b"a", b"b")
    )
    assert np.bincount(first) / len(ids) == pytest.approx([0.7, 0.2, 0.1], abs=0.01)
    assert stats.chi2_contingency(stats.contingency.crosstab(first, second).count).pvalue > 0.01


@pytest.mark.parametrize("error", [0.002, 0.03, 0.4])
def test_the_boundary_is_where_the_mixture_of_likelihood_ratios_reaches_its_bar(error):
    estimate = standard_errors(error**2, 0.05) * error

    def weighted_ratio(lift):
        prior = np.mean([stats.norm.pdf(lift, 0, scale) for scale in (0.05, 0.3)])
        return prior * math.exp((estimate * lift - lift**2 / 2) / error**2)

    ends = estimate - 12 * error, estimate + 12 * error
    assert integrate.quad(weighted_ratio, *ends, points=[0])[0] == pytest.approx(20, rel=1e-4)


def test_a_lift_is_that_of_a_regression_on_earlier_activity_and_is_narrower_for_it():
    random = np.random.default_rng(0)
    arms = random.integers(2, size=4000)
    activity = random.poisson(20 * random.lognormal(0, 0.7, 4000))
    events = random.poisson(activity * (0.1 + 0.02 * arms))
    root = np.sqrt(activity)
    old, new = (
        np.polyval(np.polyfit(root[arms == arm], events[arms == arm], 1), root.mean())
        for arm in (0, 1)
    )
    plain = analyse(People(arms, events), HALVES).arms["new"].events
    adjusted = analyse(People(arms, events, activity=activity), HALVES).arms["new"].events
    assert plain.lift.value == pytest.approx(
        events[arms == 1].mean() / events[arms == 0].mean() - 1
    )
    assert adjusted.lift.value == pytest.approx(new / old - 1)
    assert (adjusted.count, adjusted.value) == (events[arms == 1].sum(), events[arms == 1].mean())
    assert adjusted.lift.low < 0.2 < adjusted.lift.high
    assert adjusted.lift.high - adjusted.lift.low < 0.8 * (plain.lift.high - plain.lift.low)


@pytest.mark.parametrize(
    ("people", "chances", "verdict"),
    [
        (20_000, (0.3, 0.34), "better"),
        (20_000, (0.3, 0.26), "worse"),
        (20_000, (0.3, 0.3), "undecided"),
        (600_000, (0.3, 0.3), "no_worse"),
        (2000, (0.3, 0), "worse"),
        (2000, (0, 0.3), "better"),
        (2000, (0, 0), "undecided"),
        (60, (1, 1), "undecided"),
        (40, (0, 1), "undecided"),
    ],
)
def test_verdicts(people, chances, verdict):
    analysis = analyse(converting(people, *chances), HALVES)
    assert [arm.verdict for arm in analysis.arms.values()] == [None, verdict]
    assert "<svg" in render_analysis(analysis) or not all(chances) or people < 60


@pytest.mark.parametrize("chances", [(0.3, 0.315), (0.3, 0.3), (0.3, 0.27)])
def test_the_people_needed_do_decide_it_and_fewer_do_not(chances):
    total = 4000 + analyse(converting(4000, *chances), HALVES).arms["new"].people_needed
    short, enough = (
        analyse(converting(int(times * total), *chances), HALVES).arms["new"].verdict
        for times in (0.95, 1.05)
    )
    assert short == "undecided" != enough


def test_more_arms_and_more_groups_widen_the_intervals():
    two, three = converting(8000, 0.3, 0.33), converting(12_000, 0.3, 0.33, 0.3)
    everyone = Attribute(("all",), np.zeros(8000, int))
    others = Attribute(tuple("abcd"), np.arange(8000) % 4)
    alone = analyse(two, HALVES, groups={"one": everyone}).arms["new"]
    among = analyse(two, HALVES, groups={"one": everyone, "four": others}).arms["new"]
    of_three = analyse(three, {"old": 1, "new": 1, "third": 1}).arms["new"]
    assert alone.groups["one"]["all"].converted == alone.converted == among.converted
    assert among.groups["one"]["all"].converted.lift.low < of_three.converted.lift.low
    assert of_three.converted.lift.low < alone.converted.lift.low


def test_a_gain_that_hides_a_loss_is_told_in_the_summary_and_the_page():
    random = np.random.default_rng(0)
    arms = random.integers(2, size=10_000)
    codes = (random.random(10_000) < 0.3).astype(int)
    codes[:4] = 2
    chances = np.where(arms, np.array([0.5, 0.15, 0])[codes], 0.3)
    people = People(arms, (random.random(10_000) < chances).astype(int))
    analysis = analyse(people, HALVES, groups={"sex": Attribute(("f", "<b>m", "rare"), codes)})
    groups = analysis.arms["new"].groups["sex"]
    assert {label: each.verdict for label, each in groups.items()} == {
        "f": "better",
        "<b>m": "worse",
    }
    told = summary(analysis)
    assert "“new” is better than “old”" in told
    assert "By sex, it is worse for “<b>m” (−" in told
    page = render_analysis(analysis)
    assert "&lt;b&gt;m" in page
    assert "<b>m" not in page


def test_sizes_that_are_off_withhold_every_verdict():
    people = converting(20_000, 0.3, 0.5)
    everyone = {"one": Attribute(("all",), np.zeros(20_000, int))}
    analysis = analyse(people, {"old": 0.47, "new": 0.53}, groups=everyone)
    new = analysis.arms["new"]
    assert analysis.sizes_are_off
    assert "old has 50.0% and is due 47.0%" in analysis.warnings[0]
    assert new.verdict == new.groups["one"]["all"].verdict == "undecided"
    assert "better" not in summary(analysis)


def test_sizes_by_chance_are_seldom_called_off():
    shares = np.array([0.8, 0.1, 0.1])
    runs = np.random.default_rng(0).multinomial(500, shares, (100, 60)).cumsum(1)
    assert sum(any(sizes_are_off(day, shares) for day in run) for run in runs) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"arriving": False}, {"weights": "pareto", "share": 0.1}])
def test_daily_looks_at_like_arms_seldom_give_a_verdict(options):
    ever = [
        verdicts_ever(daily_analyses(seed, 2000, groups=4, days=20, **options))
        for seed in range(60)
    ]
    for scope in 0, 1:
        assert sum(bool(each[scope] & {"better", "worse"}) for each in ever) <= 3


def test_every_look_covers_the_true_lift():
    def covers(seed):
        looks = daily_analyses(seed, 3000, lift=0.3, days=15)
        lifts = [lift for each in looks if (lift := each.arms["new"].events.lift)]
        assert lifts[-1].low > 0 or lifts[-1].high < 0.6
        return all(lift.low < 0.3 < (lift.high or math.inf) for lift in lifts)

    assert sum(map(covers, range(40))) >= 38


@pytest.mark.parametrize("trusts_requests", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_people_from_logs_agree_with_a_plain_loop(seed, trusts_requests):
    random = np.random.default_rng(seed)
    times = random.permutation(60)
    lists = [
        {"request": n + 1, "node": f"u{u}", "arm": u % 3, "time": times[n], "activity": n}
        for n, u in enumerate(random.integers(30, size=60))
    ]
    events = [
        {"id": id, "node": f"u{id % 40}", "time": time, "weight": weight, "request": request}
        for id, time, weight, request in random.integers([300, 80, 9, 61], size=(600, 4)).tolist()
    ]
    tables = map(pa.Table.from_pylist, (lists + lists[:9], events))
    ids, people = people_from(*tables, until=70, trusts_requests=trusts_requests)
    assert sorted(ids.to_pylist()) == sorted({each["node"] for each in lists})
    for number, node in enumerate(ids.to_pylist()):
        own = [each for each in lists if each["node"] == node]
        first = min(own, key=lambda each: each["time"])
        weights = []
        for id in {each["id"] for each in events if each["node"] == node}:
            copies = [each for each in events if each["id"] == id]
            answers = {each["request"] for each in copies} & {each["request"] for each in own}
            is_in_time = first["time"] <= min(each["time"] for each in copies) <= 70
            if is_in_time or (trusts_requests and answers):
                weights.append(max(each["weight"] for each in copies))
        expected = first["arm"], len(weights), sum(weights), len(own), first["activity"]
        assert tuple(array[number] for array in people) == expected


@pytest.mark.parametrize(
    ("people", "shares"),
    [
        (People(np.array([0, 2]), np.array([0, 1])), HALVES),
        (People(np.array([0, 1]), np.array([0])), HALVES),
        (People(np.array([0, 1]), np.array([0, 1]), np.array([0, np.nan])), HALVES),
        (People(np.array([0, 0]), np.array([0, 1])), {"old": 1}),
    ],
)
def test_bad_arrays_are_refused(people, shares):
    with pytest.raises(InvalidInput):
        analyse(people, shares, AnalysisOptions())
