import re

import pytest

from evenlink.generators import social_network
from tests.console.cinema import open_cinema
from tests.console.visitor import API_SPEAK, page_of
from tests.support.service import answer

pytestmark = pytest.mark.browser

CUT_OFF = """main => [...main.querySelectorAll('table:not(.heat, .panels) :is(td, th)')]
    .filter(cell => cell.getBoundingClientRect().right > innerWidth).map(cell => cell.innerText)"""


@pytest.fixture(scope="module")
def report(cinema):
    return page_of(cinema, "audits", cinema.run("audits")["result"])


def test_the_overview_shows_the_worse_side_and_marks_a_stale_model(visit, expect, service):
    """The verdicts are set here, so that the test does not rest on what a model happens to do."""
    remote = open_cinema(service)
    remote.train()
    for side in "user", "item":
        remote.run("audits", side=side, systems=["model"])
    listing = answer(remote.get("audits"))
    for audit, verdict in zip(listing["items"], ["no_disparity_found", "disparity"], strict=True):
        audit["verdict"] = verdict

    visitor = visit("#/graphs")
    visitor.page.route(re.compile(r"/audits\?"), lambda route: route.fulfill(json=listing))
    visitor.link(remote.name).click()
    card = visitor.card("Is it even?")
    expect(card.locator(".banner .verdict")).to_contain_text("Disparity")
    expect(card.locator(".standing li")).to_contain_text(["Items’ lists: ✓", "Users’ lists: ✕"])
    assert "has changed" not in visitor.card("What does it cost?").inner_text()

    del listing["items"][1]
    answer(remote.upload("edges", [("user", "item"), ("a", "b")]))
    visitor.page.reload()
    expect(card).to_contain_text("Users’ lists have not been audited")
    expect(card.locator(".banner.no_disparity_found")).to_have_count(0)
    stale = "It learned from 1,920 links, and the graph now has 1."
    expect(visitor.card("What does it cost?")).to_contain_text(stale)


def test_an_audit_of_other_settings_does_not_speak_for_what_is_served(visit, expect, trained):
    trained.run("audits", prior="parity", systems=["model"])
    visitor = visit(page_of(trained, "overview"))
    expect(visitor.card("Is it even?")).to_contain_text("have not been audited")


def test_remedies_are_buttons_and_the_first_leads_to_a_pass(visit, expect, service):
    remote = service.load(social_network(6000))
    plain = remote.train("hybrid", fair=False, promote=True)
    first = remote.run("audits", splits=1)["result"]
    visitor = visit(page_of(remote, "overview"))
    card = visitor.card("Is it even?")
    expect(card.get_by_role("button").first).to_have_text("Train a fair model")
    assert not API_SPEAK.search(visitor.page.locator(".findings").inner_text())

    card.get_by_role("button", name="balanced by group").click()
    visitor.agree("Put this live")
    expect(visitor.page.locator(".notice")).to_contain_text("is live")
    assert answer(remote.get("live"))["balance"] == "group"
    expect(visitor.card("What does it cost?")).to_contain_text("which is not what is served")
    visitor = visit(page_of(remote, "audits", first))
    visitor.button("Audit what is served").wait_for()
    assert visitor.button("Train a fair model").count() == 0, "it was tried under other settings"

    answer(remote.put("live", model=plain))
    visitor.page.reload()
    visitor.button("Train a fair model").click()
    visitor.agree("Train it")
    visitor.card("Train a model").wait_for()
    # Asking for the finished job also brings this process up to date with its promotion.
    service.finished(answer(remote.get("jobs"))["items"][0]["id"])
    assert answer(remote.get("models/live"))["fair"]
    (audit,) = answer(remote.get("audits"))["items"]
    remote.run("audits", splits=1, systems=["model"])
    latest = answer(remote.get("audits"))["items"][0]
    verdicts = [each["attributes"]["group"]["verdicts"]["segregation"] for each in (audit, latest)]
    assert verdicts == ["disparity", "no_disparity_found"]


def test_a_pass_is_none_once_the_groups_have_changed(visit, expect, service):
    graph = social_network(6000)
    remote = service.load(graph)
    answer(remote.put("policy", limits={"threshold": 0.1}))
    remote.run("models")
    remote.run("audits", splits=1, systems=["model"])
    visitor = visit(page_of(remote, "overview"))
    card = visitor.card("Is it even?")
    expect(card.locator(".banner")).to_contain_text("No disparity found")

    change = {"nodes": {graph.sides[0].ids.names[0]: {"group": None}}}
    answer(remote.call("PATCH", "attributes", json=change))
    visitor.page.reload()
    expect(card.locator(".banner")).to_contain_text("This is not a pass")
    expect(card).to_contain_text("Out of date: the groups have changed")
    visitor.button("Audit what is served").click()
    expect(visitor.page.get_by_role("heading", name="Report", exact=True)).to_be_visible()


def test_an_undecided_quality_offers_more_rounds_of_the_same_audit(visit, expect, service):
    remote = service.load(social_network(6000))
    remote.train()
    once = {"splits": 1, "systems": ["model"], "k": 5}
    found = answer(remote.get(f"audits/{remote.run('audits', **once)['result']}"))
    ratio = found["systems"]["model"]["attributes"]["group"]["quality_ratio"]["value"]
    undecided = remote.run("audits", **once, threshold=ratio)["result"]
    visitor = visit(page_of(remote, "audits", undecided))
    with visitor.page.expect_request(lambda sent: sent.method == "POST") as caught:
        visitor.button("Audit again with 5 rounds of testing").click()
    assert caught.value.post_data_json.items() >= {"splits": 5, "k": 5}.items()


def test_the_form_offers_only_what_can_be_audited(visit, expect, service, cinema):
    visitor = visit(page_of(cinema, "audits"))
    expect(visitor.field("Whose lists")).to_be_visible()
    # Films have no groups to balance.
    assert visitor.field("Balance").count() == 0
    visitor.field("Whose lists").select_option("item")
    choices = visitor.field("Balance").locator("option")
    expect(choices).to_have_text(["As served", "Off", "By age", "By gender"])
    visitor.field("age").uncheck()
    job = {"id": "j", "kind": "audit", "status": "cancelled"}
    visitor.page.route("**/audits", lambda route: route.fulfill(json=job))
    with visitor.page.expect_request(lambda sent: sent.method == "POST") as caught:
        visitor.button("Run the audit").click()
    assert caught.value.post_data_json["attributes"] == ["gender"]

    visitor = visit(page_of(service.upload([("1", "2")]), "audits"))
    expect(visitor.link("Add groups")).to_be_visible()
    assert visitor.button("Run the audit").count() == 0


def test_no_value_of_a_report_is_cut_off_on_a_phone(visit, expect, report):
    main = visit(report, width=360).page.frame_locator("iframe").locator("main")
    expect(main.locator("td").first).to_be_attached()
    assert main.evaluate(CUT_OFF) == []


def test_the_browser_prints_the_whole_report(visit, expect, report):
    page = visit(report).page
    expect(page.frame_locator("iframe").locator("h1")).to_be_visible()
    page.emulate_media(media="print")
    headings = page.frame_locator("iframe").locator("h2").all_text_contents()
    expect(page.locator(".on-paper h2").filter(visible=True)).to_have_text(headings)
    expect(page.locator(".on-paper .banner")).to_have_css("border-left-width", "6px")
    expect(page.locator("iframe")).to_be_hidden()
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) > 1
