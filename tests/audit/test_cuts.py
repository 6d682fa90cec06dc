"""Audits, gates and costs on a graph that is cut at one moment."""

from functools import cache

import numpy as np
import pytest

from evenlink import (
    Embedding,
    Graph,
    Hybrid,
    Recommender,
    Scoring,
    Spectral,
    Surface,
    SurfaceOptions,
    fit,
)
from evenlink.audit import AuditOptions, audit
from evenlink.audit.verdicts.gate import Gate, judge
from evenlink.graph.edges import EdgeRules
from evenlink.graph.live import Change, LiveGraph
from tests.support.graphs import from_events, small

DAY = 86_400
GAINS = 1 / np.log2(np.arange(10) + 2)
OPTIONS = Embedding(dimensions=4)


@cache
def rows():
    """Users join over 100 days, and each day's favourite film is another."""
    rng = np.random.default_rng(0)
    found = []
    for user in range(300):
        for day in rng.uniform(user / 3.2, 100, 14):
            film = int(day / 2 - rng.geometric(0.15)) % 60
            found.append((f"u{user}", f"f{film}", 1e9 + day * DAY, rng.choice([1, 5, 5, 5])))
    return list({row[:2]: row for row in found}.values())


def cinema(events):
    graph = from_events(events, "bipartite", EdgeRules(min_weight=3))
    groups = {f"u{user}": "late" if user > 290 else "ab"[user % 2] for user in range(300)}
    graph = graph.with_attributes({"group": groups})
    return graph.with_catalog({"shelf": {f"f{film}": film % 2 for film in range(50)}})


@cache
def model():
    return fit(cinema(rows()), OPTIONS)


def replayed_ndcg(moment, may_list=lambda user, film: True):
    """What a model of the rows before the moment gives afterwards, in lists of what is allowed."""
    served = Recommender(fit(cinema([row for row in rows() if row[2] < moment]), OPTIONS))
    later = {}
    for user, film, time, stars in rows():
        is_known = served.find(0, user) >= 0 and served.find(1, film) >= 0
        if time >= moment and stars > 3 and is_known and may_list(user, film):
            later.setdefault(user, set()).add(film)
    return mean_ndcg(later, lambda u: [f for f, _ in served.recommend(u, 60) if may_list(u, f)])


def mean_ndcg(later, list_of):
    each = []
    for user, wanted in later.items():
        hits = np.isin(list_of(user)[:10], list(wanted))
        each.append(GAINS[: len(hits)] @ hits / GAINS[: len(wanted)].sum())
    return np.mean(each)


def audited(graph=None, surfaces=None, **options):
    asked = AuditOptions(**{"systems": ["model"], "split": "time", "splits": 1} | options)
    return audit(model(), graph, asked, surfaces=surfaces)


def test_an_audit_and_a_gate_give_what_a_model_of_that_moment_would_have():
    found = audited()
    assert found.options.split == "time"
    expected = replayed_ndcg(found.scope.window[0])
    assert found.judged.ndcg.value == pytest.approx(expected)
    gate = judge(Gate(min_ndcg=0), LiveGraph(model().graph), model(), Scoring())
    assert gate.bounds["min_ndcg"].measure.value == pytest.approx(expected)
    assert audited(split="random").judged.ndcg.value != pytest.approx(expected, rel=0.1)


def test_only_what_a_list_could_have_held_is_judged():
    live = LiveGraph(model().graph)
    blocked = {row[:2] for row in rows()[::3]}
    live.apply(live.pair("block", *pair, True) for pair in blocked)
    live.apply([Change.of("hidden", "f41", side=1)])
    odd = Surface(live, SurfaceOptions(filter={"shelf": 1}))
    found = audited(live, {"odd": odd}, surface="odd")

    def may_list(user, film):
        number = int(film[1:])
        return number % 2 and number < 50 and number != 41 and (user, film) not in blocked

    assert found.judged.ndcg.value == pytest.approx(replayed_ndcg(found.scope.window[0], may_list))


def test_lists_that_could_hold_nothing_that_came_have_no_ndcg():
    empty = Surface(model().graph, SurfaceOptions(filter={"shelf": 7}))
    found = audited(None, {"empty": empty}, surface="empty", systems=None)
    assert found.judged.ndcg is None and found.verdict == "insufficient_data"
    assert "before one moment" in found.report()


def test_a_quality_ratio_that_a_cut_leaves_open_is_judged_on_every_history():
    found = audited(split=None, systems=["model", "biased", "cne", "popularity", "random"])
    assert found.judged.ndcg == audited().judged.ndcg
    assert found.scope.history_splits == {"group": 1}
    ratios = (
        each.judged.attributes["group"].quality_ratio for each in (found, audited(split="history"))
    )
    assert next(ratios) == next(ratios)
    assert "the 7 days from 2001-12-11 on" in found.report() and "easier task" in found.report()
    assert found.systems["popularity"].attributes["group"].quality_ratio is None


def test_splits_end_with_the_graphs_first_events():
    assert 3 < audited(splits=20).options.splits < 20


def test_a_group_that_only_comes_after_the_cut_may_have_a_share():
    makers = {f"f{film}": "xy"[film % 2] for film in range(60)} | {"debut": "new"}
    graph = cinema([*rows(), ("u1", "debut", 1e9 + 99 * DAY, 5)]).with_attributes(
        {"maker": makers}, "item"
    )
    shares = {"maker": {"x": 0.49, "y": 0.49, "new": 0.02}}
    options = Embedding(dimensions=4, targets={"exposure_ratio": 0.5, "shares": shares})
    found = audit(fit(graph, options), options=AuditOptions(systems=["model"], splits=1))
    assert found.judged.ndcg.value == pytest.approx(found.targets.cost.ndcg, rel=0.25)


def test_a_second_group_that_only_comes_after_the_cut_is_split_at_random():
    late = [(f"late{n}", f"f{film}", 1e9 + 99 * DAY, 5) for n in range(40) for film in (1, 2, 3)]
    groups = {user: user[0] for user, *_ in [*rows(), *late]}
    graph = cinema([*rows(), *late]).with_attributes({"group": groups})
    found = audit(fit(graph, OPTIONS), options=AuditOptions(systems=["model"], splits=1))
    assert (found.options.split, found.scope.window) == ("random", None)


@pytest.mark.parametrize("method", [Embedding, Spectral, Hybrid])
def test_a_models_summary_and_its_audit_give_one_figure(method, monkeypatch):
    monkeypatch.setattr("evenlink.graph.window._ENOUGH_LISTS", 250)
    monkeypatch.setattr("evenlink.graph.window._USUAL_SECONDS", 3600)
    trained = fit(timed_network(), method(targets={"exposure_ratio": 0.9}))
    found = audit(trained, options=AuditOptions(systems=["model"], split="time", splits=1))
    assert found.scope.window == trained.report.cost.window is not None
    assert found.judged.ndcg.value == pytest.approx(trained.report.cost.ndcg, rel=0.15)


def timed_network():
    """People join over two months."""
    graph = small("unipartite", edges=8000)
    sources, targets = graph.edges()
    rng = np.random.default_rng(0)
    joined = rng.random(len(graph.sides[0])) * 0.97
    times = 1e9 + 60 * DAY * rng.uniform(np.maximum(joined[sources], joined[targets]), 1)
    return Graph.from_indices(graph.sides, sources, targets, {"time": times})


@cache
def grocer_rows(new_share=0.4):
    """Each household has its staples, and three quarters of them favour the maker `x`."""
    rng = np.random.default_rng(0)
    found = []
    for user in range(200):
        staples = rng.choice(20 if user % 4 else 40, 6, replace=False)
        for day in range(user % 5, 100, 5):
            basket = {*rng.choice(staples, 6 if day < 5 else 2, replace=False)}
            basket |= {rng.integers(40)} if rng.random() < new_share else set()
            found += [(f"u{user}", f"p{item}", 1e9 + day * DAY, 1) for item in basket]
    return found


def grocer(events):
    makers = {f"p{item}": "x" if item < 20 else "y" for item in range(40)}
    return from_events(events, "bipartite").with_attributes({"maker": makers}, "item")


@pytest.mark.parametrize("repeats", ["exclude", "include", "only"])
def test_repeats_are_hits_in_the_lists_that_can_hold_them(repeats):
    trained = fit(grocer(grocer_rows()), OPTIONS)
    found = audit(trained, options=AuditOptions(systems=["popularity"], repeats=repeats))
    moment = found.scope.window[0]
    past = [row for row in grocer_rows() if row[2] < moment]
    known, later = {row[:2] for row in past}, {}
    for user, item, time, _ in grocer_rows():
        is_listable = repeats == "include" or ((user, item) in known) == (repeats == "only")
        if time >= moment and is_listable:
            later.setdefault(user, set()).add(item)
    then = fit(grocer(past), OPTIONS)
    served = Recommender(then)
    expected = mean_ndcg(
        later, lambda user: [i for i, _ in served.recommend(user, repeats=repeats)]
    )
    assert found.judged.ndcg.value == pytest.approx(expected)
    assert found.judged.ndcg.value > found.systems["popularity"].ndcg.value or repeats == "exclude"

    pairs = [(user, item) for user, items in later.items() for item in items]
    surfaces = {"again": Surface(served, SurfaceOptions(repeats=repeats))}
    options = AuditOptions(systems=["model"], test_edges=pairs, surface="again")
    given = audit(then, options=options, surfaces=surfaces)
    assert (given.judged.ndcg.value, given.options.repeats) == (pytest.approx(expected), repeats)


def test_a_list_of_repeats_is_due_by_its_owners_own_neighbours():
    trained = fit(grocer(grocer_rows(new_share=0)), OPTIONS)

    def audited_with(repeats):
        return audit(trained, options=AuditOptions(systems=["model"], repeats=repeats))

    found = audited_with("only")
    assert found.options.split == "time" and found.judged.auc is None
    served = Recommender(trained)
    lists = [served.recommend(f"u{user}", repeats="only") for user in range(200)]
    is_y = np.array([[int(item[1:]) >= 20 for item, _ in each] for each in lists])
    shown = (is_y @ GAINS[:6]).mean() / GAINS[:6].sum()
    _, row = found.judged.attributes["maker"].groups
    assert row.exposure.value == pytest.approx(shown / is_y.mean())
    assert audited_with(None).options.split == "random", "no new pair ever comes"
