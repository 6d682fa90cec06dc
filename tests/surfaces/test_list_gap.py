"""The list gap under a filter, which the training's top tens know nothing of."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from evenlink import Graph, Hybrid, Recommender, Surface, SurfaceOptions, fit
from evenlink.audit import AuditOptions, Impressions, audit
from evenlink.graph.live import LiveGraph
from evenlink.serving.answers import answer_nodes
from evenlink.serving.live_prices import gap_controller
from evenlink.serving.live_prices.gap_controller import KEPT_LISTS
from evenlink.serving.surface_options import ListShape
from tests.support.service import answer, until

USERS = [f"u{number:03}" for number in range(600)]
ITEMS = [f"i{number:03}" for number in range(200)]
GROUPS = np.arange(len(USERS)) % 2
TASTES = np.arange(len(USERS)) // 2 % 3
ACTIVITY = 1 + np.arange(len(USERS)) // 200
IS_NICHE = np.arange(len(ITEMS)) >= 120
NICHE = {"shelf": "niche"}
SHELVES = dict(zip(ITEMS, np.where(IS_NICHE, "niche", "hits").tolist(), strict=True))


def labelled(graph, groups):
    return graph.with_attributes({"group": dict(zip(USERS, map(str, groups), strict=True))})


@pytest.fixture(scope="module")
def shop():
    """Hits fill the top tens, by tastes that both groups share. Each group has its own niche."""
    is_aimed = GROUPS[:, None] == np.arange(len(ITEMS)) % 2
    is_to_taste = TASTES[:, None] == np.arange(len(ITEMS)) % 3
    chances = np.where(IS_NICHE, np.where(is_aimed, 0.1, 0.01), np.where(is_to_taste, 0.55, 0.02))
    pairs = np.argwhere(np.random.default_rng(0).random(chances.shape) < chances)
    graph = Graph.from_edges([(USERS[u], ITEMS[v]) for u, v in pairs], "bipartite")
    return labelled(graph, GROUPS).with_catalog({"shelf": SHELVES})


@pytest.fixture(scope="module")
def recommender(shop):
    return Recommender(fit(shop))


def play(surface, lists, seed=0, counts=True, weights=ACTIVITY, **options):
    """Gives the owners and their lists."""
    names = np.random.default_rng(seed).choice(USERS, lists, p=weights / weights.sum()).tolist()
    side, request = surface.request(ListShape(**options))
    answers = answer_nodes(surface.live, side, names, request, surface.server(counts=counts))
    owners = np.array([surface.live.find(0, name) for name in names])
    return owners, np.array([each.nodes for each in answers])


def audited(graph, owners, lists):
    rows, places = np.indices(lists.shape).reshape(2, -1)
    shown = Impressions(rows, owners[rows], lists.ravel(), places + 1)
    return audit(None, graph, impressions=shown).judged.attributes["group"].list_gap


def reported(surface):
    return surface.targets()["group"]["list_gap"]


def test_trained_prices_miss_it_and_the_surface_says_what_an_audit_does(shop, recommender):
    surface = Surface(recommender, SurfaceOptions(filter=NICHE, live_prices=False))
    assert (reported(surface).reached, reported(surface).met) == (None, None)
    owners, lists = play(surface, 2 * KEPT_LISTS)
    gap = audited(shop, owners[-KEPT_LISTS:], lists[-KEPT_LISTS:])
    assert gap.low > 0.1
    assert reported(surface).reached == pytest.approx(gap.value, abs=0.015)
    assert (reported(surface).met, reported(surface).lists) == (False, 2 * KEPT_LISTS)


def test_live_prices_hold_it(shop, recommender):
    surface = Surface(recommender, SurfaceOptions(filter=NICHE))
    assert audited(shop, *play(surface, 10_000)).value < 0.05
    for seed in range(1, 5):
        assert audited(shop, *play(surface, KEPT_LISTS, seed)).value < 0.05
        assert reported(surface).met


def test_a_named_target_replaces_the_models(shop, recommender):
    loose = Surface(recommender, SurfaceOptions(filter=NICHE, targets={"list_gap": 0.9}))
    assert audited(shop, *play(loose, KEPT_LISTS)).low > 0.1
    assert (reported(loose).asked, reported(loose).met) == (0.9, True)
    assert Surface(recommender, SurfaceOptions(targets={"list_gap": None})).targets() == {}

    plain = Recommender(fit(shop, Hybrid(targets={})))
    assert Surface(plain).targets() == {}
    strict = Surface(plain, SurfaceOptions(filter=NICHE, targets={"list_gap": 0.05}))
    play(strict, 10_000)
    assert reported(strict).met


def test_lists_that_meet_it_get_no_prices_and_return_to_none(recommender):
    surface = Surface(recommender)
    trained = play(surface, 3000, counts=False)[1]
    assert reported(surface).lists == 0
    assert (play(surface, 3000)[1] == trained).all()
    play(surface, KEPT_LISTS, filter=NICHE)
    assert (play(surface, 3000, counts=False)[1] != trained).any()
    play(surface, 40_000, seed=1, filter={"shelf": "hits"})
    assert (play(surface, 3000, counts=False)[1] == trained).all()


def test_a_gap_that_prices_cannot_close_is_shown_and_builds_no_debt(recommender):
    surface = Surface(recommender)
    play(surface, 2 * KEPT_LISTS, weights=np.where(TASTES == GROUPS, 1, 0.2))
    assert reported(surface).met is False
    assert np.abs(surface.gaps[0].prices.prices).max() == gap_controller.MOST_PRICE
    play(surface, 2 * KEPT_LISTS, seed=1)
    assert reported(surface).met


def test_no_group_is_looked_up(shop, recommender):
    relabelled = Recommender(recommender.model, LiveGraph(labelled(shop, np.arange(600) // 300)))
    lists = [play(Surface(each), 2000, filter=NICHE)[1] for each in (recommender, relabelled)]
    assert (lists[0] == lists[1]).all()


def test_guests_and_mixed_requests_on_many_threads(recommender, monkeypatch):
    monkeypatch.setattr(gap_controller, "_MOST_PRICED", 30)
    surface = Surface(recommender, SurfaceOptions(filter=NICHE, fallback="popularity"))

    def for_guests():
        return surface.recommend("nobody"), surface.recommend(history=ITEMS[:5])

    before = for_guests()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda k: play(surface, 1000, seed=k, k=k), (1, 5, 10, 40)))
    assert surface.recommend(USERS[0], filter={"shelf": "none"}) == []
    assert len(surface.gaps[0].prices.head) == 30
    assert 3750 < reported(surface).lists <= 4000
    assert for_guests() == before


def test_empty_lists_have_no_gap(recommender):
    surface = Surface(recommender, SurfaceOptions(filter={"shelf": "none"}))
    play(surface, 1000)
    assert (reported(surface).reached, reported(surface).met) == (None, None)


def test_everyones_lists_are_fitted_to_their_filter(shop, recommender):
    def gap(**options):
        rows = recommender.lists_frame(filter=NICHE, **options)
        owners = shop.sides[0].ids.find(rows["node"][::10].tolist())
        return audited(
            shop, owners, shop.sides[1].ids.find(rows["target"].tolist()).reshape(-1, 10)
        )

    assert gap(nodes=USERS).low > 0.1
    assert gap().value < 0.05


def test_the_service_alerts_on_a_miss_and_holds_it_with_live_prices(service, shop):
    site = service.load(shop)
    answer(site.upload("catalog", [("id", "shelf"), *SHELVES.items()]))
    site.run("models")

    def alerts_after(rounds, **options):
        answer(site.put("surfaces/niche", filter=NICHE, **options))
        for _ in range(rounds):
            answer(site.post("recommendations", nodes=USERS, surface="niche"))
        until(lambda: answer(site.get("alerts"))["items"])
        return answer(site.get("surfaces/niche"))["targets"]["group"]["list_gap"]

    def kinds():
        found = answer(site.get("alerts"))["items"]
        return sorted(each["type"] for each in found if each["details"]["measure"] == "list_gap")

    assert alerts_after(4, live_prices=False)["met"] is False
    assert kinds() == ["target.unmet"]
    assert alerts_after(16, targets={"list_gap": 0.05})["met"] is True
    until(lambda: kinds() == ["target.met", "target.unmet"])


def test_an_audit_of_the_model_on_a_surface_has_its_prices(shop, recommender):
    def gap(surface):
        options = AuditOptions(surface="niche", systems=["model"], splits=1)
        found = audit(recommender.model, shop, options, surfaces={"niche": surface})
        return found.judged.attributes["group"].list_gap.value

    surface = Surface(recommender, SurfaceOptions(filter=NICHE))
    assert gap(surface) > 0.1
    play(surface, 4 * KEPT_LISTS)
    assert (
        gap(surface) == pytest.approx(reported(surface).reached, abs=0.05) and gap(surface) < 0.05
    )
