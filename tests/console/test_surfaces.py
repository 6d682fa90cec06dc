import json

import pytest

from tests.console.cinema import VIEWERS, open_cinema
from tests.console.visitor import new_key, page_of
from tests.support.service import answer, refusal, until

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def site(service):
    remote = open_cinema(service)
    remote.train("hybrid")
    return remote


def row_of(visitor, name):
    header = visitor.page.get_by_role("rowheader").filter(has_text=name)
    return visitor.page.get_by_role("row").filter(has=header)


def test_a_surface_is_made_and_deleted(visit, expect, site):
    visitor = visit(page_of(site, "surfaces"))
    visitor.field("Name").fill("default")
    visitor.button("Make the surface").click()
    assert "already" in visitor.refusal()
    typed = {
        "Name": "home-row",
        "Entries in a list": "4",
        "After this many showings": "2",
        "Pinned id": "7",
        "Its place": "1",
        "Least exposure ratio": "0.95",
        "year at least": "1990",
    }
    visitor.unfold("Filter the lists")
    for label, text in typed.items():
        visitor.field(label).fill(text)
    visitor.button("Make the surface").click()
    for rule in "year is at least 1990", "7 is pinned at place 1", "2 showings in the last day":
        expect(visitor.card("Its rules")).to_contain_text(rule)
    expected = {
        "k": 4,
        "cap": {"times": 2, "seconds": 86_400},
        "pins": [{"node": "7", "rank": 1, "side": None}],
        "named_targets": {"exposure_ratio": 0.95},
        "filter": {"year": {"gte": 1990}},
        "live_prices": True,
    }
    assert answer(site.get("surfaces/home-row")).items() >= expected.items()

    visitor.button("Delete").click()
    assert "refused" in visitor.agree("Delete it")
    expect(visitor.page.locator(".notice")).to_contain_text("deleted")
    refusal(site.get("surfaces/home-row"), 404)


def test_a_change_keeps_every_other_option(visit, expect, site):
    options = {
        "filter": {"year": {"gte": 1990}},
        "fields": ["title"],
        "diversify": "year",
        "fallback": "trending",
        "boosts": [{"filter": {"genres": ["Drama"]}, "times": 2}],
        "pins": [{"node": "7", "rank": 2}, {"node": "7", "rank": 1, "side": "user"}],
        "cap": {"times": 3, "seconds": 90},
        "targets": {
            "segregation": None,
            "exposure_ratio": 0.8,
            "list_gap": 0.04,
            "shares": "edges",
        },
        "live_prices": False,
    }
    before = answer(site.put("surfaces/sale", **options))
    visitor = visit(page_of(site, "surfaces"), width=360)
    expect(row_of(visitor, "sale")).to_contain_text("2 pins1 boost")
    visitor.link("sale").click()
    visitor.card("Change it").wait_for()
    visitor.field("Entries in a list").fill("6")
    assert not visitor.overflows()
    visitor.button("Save the surface").click()
    expect(visitor.card("Its rules")).to_contain_text("Top 6")
    assert answer(site.get("surfaces/sale")) == before | {"k": 6}


def test_a_boost_is_replaced_and_half_of_one_is_refused(visit, expect, site):
    answer(site.put("surfaces/new.in", boosts=[{"filter": {"genres": ["Drama"]}, "times": 2}]))
    visitor = visit(page_of(site, "surfaces", "new.in"))
    visitor.field("Keep: 2× the odds where genres is Drama").uncheck()
    visitor.unfold("Add a boost")
    visitor.field("year at most").fill("1989")
    visitor.button("Save the surface").click()
    assert "by how much" in visitor.refusal()
    visitor.field("Multiply the odds by").fill("0.5")
    visitor.button("Save the surface").click()
    expect(visitor.card("Its rules")).to_contain_text("0.5× the odds where year is at most 1989")
    stored = answer(site.get("surfaces/new.in"))
    assert stored["boosts"] == [{"filter": {"year": {"lte": 1989}}, "times": 0.5}]
    assert stored["filter"] is None


def test_a_surface_with_another_model_needs_an_audit_of_its_own(visit, expect, service):
    remote = open_cinema(service)
    remote.train("hybrid")
    plain = remote.train("hybrid", fair=False)
    answer(remote.put("surfaces/old", k=3, model=plain))
    visitor = visit(page_of(remote, "overview"))
    even = visitor.card("Is it even?")
    expect(even).to_contain_text("It keeps to another model, and has not been audited")
    expect(visitor.card("What does it cost?")).to_contain_text("That says nothing of old")

    visitor.link("Run an audit").click()
    visitor.field("Surface").select_option("old")
    expect(visitor.field("Model").or_(visitor.field("Scoring"))).to_have_count(0)
    visitor.button("Run the audit").click()
    visitor.link("All audits").wait_for()
    (audit,) = answer(remote.get("audits"))["items"]
    assert (audit["surface"], audit["model"], audit["subject"]) == ("old", plain, "live")

    visitor.link("Overview").click()
    expect(even).to_contain_text("Users’ lists on old")
    expect(even).to_contain_text("Users’ lists have not been audited")
    expect(even).not_to_contain_text("keeps to another model")

    answer(remote.put("surfaces/old", k=4, model=plain))
    visitor.page.goto(f"{service.url}/{page_of(remote, 'audits', audit['id'])}")
    job = {"id": "j", "kind": "audit", "status": "cancelled"}
    visitor.page.route("**/audits", lambda route: route.fulfill(json=job))
    with visitor.page.expect_request(lambda sent: sent.method == "POST") as caught:
        visitor.button("Audit what is served").click()
    assert caught.value.post_data_json["surface"] == "old"


def test_figures_and_changes_need_their_permissions(visit, expect, service, site):
    for scopes, makes in (["read"], 0), (["read", "write"], 1):
        visitor = visit(page_of(site, "surfaces"), new_key(service, *scopes)["key"])
        expect(row_of(visitor, "default-similar")).to_contain_text("Similar")
        assert "Targets, on recent" not in visitor.page.get_by_role("table").inner_text()
        assert visitor.button("Make the surface").count() == makes
        visitor.link("default").click()
        expect(visitor.page.locator("h2")).to_have_text(["Its rules"])
        assert visitor.button("Reset").count() == makes


def test_an_unmet_target_is_shown_and_its_alerts_have_words(visit, expect, service):
    remote = open_cinema(service)
    kinds = [(film, "old" if film % 2 else "new") for film in range(1, 121)]
    answer(remote.upload("attributes", [("id", "era"), *kinds], side="item"))
    remote.train("hybrid")
    pins = [{"node": str(2 * rank), "rank": rank} for rank in (1, 2, 3)]
    answer(remote.put("surfaces/pinned", k=3, pins=pins))
    for _ in range(15):
        answer(remote.post("recommendations", nodes=[*VIEWERS], surface="pinned"))
    until(lambda: answer(remote.get("alerts"))["items"])
    reached = answer(remote.get("surfaces/pinned"))["targets"]["era"]["exposure_ratio"]["reached"]

    visitor = visit(page_of(remote, "surfaces"))
    expect(row_of(visitor, "pinned")).to_contain_text("2,400")
    expect(row_of(visitor, "pinned")).to_contain_text(f"{reached:.2f} (target 0.9) ✕ Not met")
    expect(visitor.page.locator(".legend")).to_contain_text("Exposure ratio: How often")

    answer(remote.put("surfaces/pinned", targets={}))

    def has_ended():
        remote.top("1", surface="pinned")
        return "target.met" in json.dumps(answer(remote.get("alerts")))

    until(has_ended)
    visitor.link("Monitor").click()
    alerts = visitor.card("Alerts")
    expect(alerts).to_contain_text("The surface pinned misses its exposure ratio target for era")
    expect(alerts).to_contain_text("pinned no longer misses its exposure ratio target for era")


def test_a_list_gap_that_chance_may_explain_is_shown_without_a_verdict(visit, expect, site):
    listing = answer(site.get("surfaces"))
    gap = {"asked": 0.05, "reached": 0.08, "met": None, "lists": 4000}
    listing["items"][0]["targets"] = {"age": {"list_gap": gap}}
    visitor = visit(page_of(site, "models"))
    visitor.page.route("**/v1/graphs/*/surfaces", lambda route: route.fulfill(json=listing))
    visitor.link("Surfaces").click()
    expect(visitor.page.get_by_role("table")).to_contain_text("0.08 (target 0.05): may be chance")


def test_explore_shows_a_surface_and_counts_nowhere(visit, expect, service):
    remote = open_cinema(service)
    remote.train("hybrid")
    answer(remote.put("surfaces/feed", k=3, cap={"times": 1, "seconds": 3600}))
    visitor = visit(page_of(remote, "explore"))
    expect(visitor.listed("Served now")).to_have_count(10)
    node = visitor.field("Id").input_value()
    remote.top(node, surface="feed")
    visitor.field("Surface").select_option("feed")
    following = remote.top(node, surface="feed", preview=True)
    expect(visitor.listed("Served now")).to_have_text([f"Film {film}" for film in following])
    visitor.card("Served now").locator("summary.entry").first.click()
    expect(visitor.card("Served now").locator(".why").first).to_contain_text("Its odds")
    counts = {each["name"]: each["lists"] for each in answer(remote.get("surfaces"))["items"]}
    assert counts == {"default": 0, "default-rerank": 0, "default-similar": 0, "feed": 1}

    visitor.link("Privacy").click()
    expect(visitor.page.locator("h1")).to_have_text("Privacy")
    visitor.field("Id").fill(node)
    visitor.button("Look up").click()
    expect(visitor.card(f"Stored about {node}")).to_contain_text("On surfacesfeed")


def test_live_prices_stay_off_through_a_promotion_and_new_settings(visit, expect, trained):
    second = trained.train(seed=1)
    answer(trained.put("live", live_prices=False))
    visitor = visit(page_of(trained, "models"))
    visitor.button("Promote").click()
    assert "will not adjust to traffic" in visitor.agree("Put this live")
    expect(visitor.page.locator(".notice")).to_contain_text("is live")
    visitor.page.get_by_label("Scoring", exact=True).select_option("biased")
    visitor.button("Serve these settings").click()
    visitor.agree("Put this live")
    expect(visitor.page.locator(".notice")).to_contain_text("biased prior")
    live = answer(trained.get("live"))
    assert (live["model"], live["prior"], live["live_prices"]) == (second, "biased", False)
