"""Trend and age as terms of the score."""

from collections import defaultdict
from dataclasses import replace
from itertools import count
from typing import get_args

import numpy as np
import pytest

from evenlink import Hybrid, Recommender, Scoring, Surface, fit, load, save
from evenlink.graph.live import Change, LiveGraph
from evenlink.methods.hybrid.paths import Paths
from evenlink.model.components.trend import Trend
from evenlink.serving import ListRequest
from evenlink.serving.answers import answer_nodes
from evenlink.serving.bulk import lists_of
from evenlink.serving.indexing import clustered
from evenlink.serving.request import Repeating
from tests.support.graphs import all_scores, from_events
from tests.support.logs import DAY, START, fashions, graph_of, ndcg

ROWS = fashions()
CUT = 110
PEOPLE = [f"u{number}" for number in range(300)]
KNOWN = {(user, item) for user, item, time in ROWS if time < START + DAY * CUT}


@pytest.fixture(scope="module")
def model():
    return fit(graph_of(ROWS, before=CUT), Hybrid(fair=False))


def lists(served, k=10, people=PEOPLE):
    answers = answer_nodes(served, 0, people, ListRequest(k))
    return {answer.owner: answer.names for answer in answers}


def send(served, rows):
    served.change(served.graph.added([(u, v, {"time": time}) for u, v, time in rows]))


def hit(item, people, day=CUT):
    return [(person, item, START + DAY * day + i) for i, person in enumerate(people)]


def test_the_trend_predicts_the_coming_days_better_than_all_else(model):
    others = [each for each in model.components if not isinstance(each, Trend)]
    with_trend, without = (
        ndcg(lists(Recommender(each)), ROWS, CUT, CUT + 5, KNOWN)
        for each in (model, replace(model, components=others))
    )
    assert with_trend > 1.2 * without


def test_a_hit_rises_with_no_training_and_erasing_its_takers_undoes_that(model):
    served = Recommender(model)
    before = lists(served, people=PEOPLE[:20])
    assert not any("i20" in each for each in before.values())
    takers = [f"new{number}" for number in range(200)]
    send(served, hit("i20", takers))
    after = lists(served, people=PEOPLE[:20])
    assert all("i20" in each for user, each in after.items() if (user, "i20") not in KNOWN)
    served.change(Change.of("erase", each) for each in takers)
    assert lists(served, people=PEOPLE[:20]) == before


def test_one_persons_repeats_and_stray_dates_make_no_hit(model):
    served = Recommender(model)
    before = lists(served, people=PEOPLE[:20])
    send(served, [("fan", "i20", START + DAY * (CUT + day)) for day in range(300)])
    after = lists(served, people=PEOPLE[:20])
    assert np.mean([len({*before[user]} & {*after[user]}) for user in before]) > 9.8


def test_a_visitor_gets_the_younger_of_two_equal_hits_first(model):
    served = Recommender(model)
    takers = [f"new{number}" for number in range(200)]
    send(served, [*hit("i20", takers), *hit("young", takers[:190])])
    (answer,) = answer_nodes(served, 0, ["nobody"], ListRequest(2, fallback="trending"))
    assert answer.names == ["young", "i20"]


def test_replicas_agree_however_the_events_reached_them(model):
    later = [row for row in ROWS if row[2] >= START + DAY * CUT][:300]
    one_by_one, at_once = Recommender(model), Recommender(model)
    for row in later[::-1]:
        send(one_by_one, [row])
    send(at_once, later)
    compacted = Recommender(model, LiveGraph(at_once.graph.snapshot()))
    assert one_by_one.activity.clock > Recommender(model).activity.clock
    assert lists(one_by_one) == lists(at_once) == lists(compacted) != lists(Recommender(model))


def test_the_served_terms_start_as_the_trained_ones_and_survive_a_file(model, tmp_path):
    served = Recommender(model)
    for side in 0, 1:
        np.testing.assert_array_equal(served.sides[side].rows["trend"], model.rows[side]["trend"])
    save(model, tmp_path / "model")
    loaded = Recommender(load(tmp_path / "model"))
    np.testing.assert_array_equal(all_scores(loaded, Scoring()), all_scores(served, Scoring()))


def test_after_a_long_silence_the_trend_counts_for_nothing(model):
    served = Recommender(model)
    send(served, [(f"late{i}", f"new{i}", START + DAY * 2000) for i in range(12)])
    trend = model.find(Trend)
    rates = served.activity.of_side(1).repeat_rates[: len(model.graph.sides[1])]
    terms = served.sides[1].rows["trend"][: len(rates)]
    assert np.abs(terms - trend.weights[1][-1] * rates).max() < 0.3 < model.rows[1]["trend"].std()


@pytest.mark.parametrize("most", [5, 1000])
def test_the_risers_are_kept_up_with_each_event(model, monkeypatch, most):
    monkeypatch.setattr("evenlink.serving.live_trend._MOST_RISERS", most)
    served = Recommender(model)
    counts = set()
    for row in [row for row in ROWS if row[2] >= START + DAY * CUT][:200]:
        send(served, [row])
        drift = served.trends[1].drift
        risen = np.flatnonzero(drift.of(np.arange(len(drift.trained))) > 0.25).tolist()
        kept = drift.risers.tolist()
        assert kept == (risen if most > len(drift.trained) else sorted({*kept} & {*risen})[:most])
        counts.add(len(kept))
    assert len(counts) > 3 and max(counts) >= 5


def test_an_index_finds_a_hit_that_it_was_not_made_with(model):
    index = clustered(model, 0, np.random.default_rng(0)).reading(40)
    others = [each for each in model.components if not isinstance(each, Paths)]
    served = Recommender(replace(model, components=[*others, index]))
    send(served, hit("i20", [f"new{number}" for number in range(200)]))
    owners, item = np.arange(100), served.find(1, "i20")
    searched, exact = (
        (lists_of(served, 0, owners, ListRequest(exact=exact)).nodes == item).any(axis=1)
        for exact in (False, True)
    )
    assert exact.mean() > 0.5 and searched[exact].all()


def test_live_prices_keep_lists_even_when_one_groups_items_catch_on():
    graph = graph_of(ROWS, before=CUT)
    makers = {item: "ab"[int(item[1:]) % 2] for item in graph.sides[1].ids.names}
    served = Recommender(fit(graph.with_attributes({"maker": makers}, "item"), report=False))
    for item in range(200, 220, 2):
        send(served, hit(f"i{item}", [f"new{number}" for number in range(30)]))
    surface = Surface(served)

    def share_of_b(recommend):
        is_b = [[makers[item] == "b" for item, _ in recommend(person)] for person in PEOPLE]
        return np.average(np.mean(is_b, axis=0), weights=1 / np.log2(np.arange(10) + 2))

    assert share_of_b(served.recommend) < 0.3
    assert [share_of_b(surface.recommend) for _ in range(3)][-1] == pytest.approx(0.5, abs=0.04)


def test_times_that_only_order_each_history_give_no_trend():
    counters = defaultdict(count)
    rows = [(user, item, next(counters[user])) for user, item, _ in ROWS[:3000]]
    assert fit(graph_of(rows), Hybrid(fair=False)).find(Trend) is None


@pytest.mark.parametrize("kind", ["bipartite", "unipartite", "directed"])
@pytest.mark.parametrize("seed", range(12))
def test_any_small_log_trains_and_lists(kind, seed):
    rng = np.random.default_rng(seed)
    nodes, events, moments = (
        rng.choice([2, 5, 20]),
        rng.choice([3, 12, 150]),
        rng.choice([1, 3, 99]),
    )
    times = START + DAY * rng.integers(moments, size=events) + 0.0
    times[rng.random(events) < seed % 3 / 10] = np.nan
    ends = rng.integers(nodes, size=(2, events)).astype(str).tolist()
    rows = [("0", "1", START, 1), *zip(*ends, times, rng.integers(1, 6, events), strict=True)]
    graph = from_events(rows, kind)
    graph = graph.with_attributes({"g": {str(node): "ab"[node % 2] for node in range(nodes)}})
    has_groups = graph.sides[0].attributes["g"].divides
    served = Recommender(fit(graph, Hybrid(fair=has_groups, dimensions=2)))
    send(served, [("0", "new", START + DAY * 100)])
    for side in range(len(graph.sides)):
        owners = np.arange(len(graph.sides[side]))
        found = {way: served.lists(side, owners, 30, repeats=way) for way in get_args(Repeating)}
        assert all(np.isfinite(each.scores).all() for each in found.values())
        new, both, known = ((each.nodes >= 0).sum(axis=1) for each in found.values())
        np.testing.assert_array_equal(new + known, both)
