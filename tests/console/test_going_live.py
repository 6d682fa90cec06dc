"""Nothing goes live, or stops, other than as the page said."""

import pytest

from tests.console.visitor import new_key, page_of
from tests.support.service import Service, answer, until
from tests.worker.test_schedule import make_due

pytestmark = pytest.mark.browser


def test_a_first_model_waits_if_told_to_and_its_promotion_warns(visit, expect, service, people):
    remote = service.load(people)
    visitor = visit(page_of(remote, "models"))
    page, choice = visitor.page, visitor.field("Put it live")
    expect(choice.locator("option")).to_have_text(
        ["If it passes a check", "At once, unchecked", "When I promote it"]
    )
    visitor.field("Method").select_option("plain")
    expect(choice.locator("option:checked")).to_have_text("When I promote it")
    visitor.button("Train").click()
    expect(page.get_by_role("table")).to_contain_text("group: ")
    assert "no groups to compare" not in page.get_by_role("table").inner_text()

    choice.select_option("When I promote it")
    visitor.field("Method").select_option("debayes")
    visitor.button("Train").click()
    expect(page.get_by_role("table")).to_contain_text("DeBayes")
    assert answer(remote.get())["live_model"] is None

    failed = remote.train(gate={"min_ndcg": 0.99})
    page.goto(f"{service.url}/{page_of(remote, 'models', failed)}")
    expect(page.locator("h1")).to_contain_text(failed[-6:])
    answer(remote.post("edges", add=[["new", "newer"]]))
    visitor.button("Promote").click()
    question = visitor.agree("Put this live")
    assert "failed its check" in question and "The data has changed" in question
    expect(page.locator(".lead")).to_contain_text("It is live")
    expect(visitor.card("Its check before going live")).to_contain_text("was promoted all the same")


def test_a_schedule_shows_each_outcome_and_asks_before_it_stops(visit, expect, service, people):
    remote = service.load(people)
    visitor = visit(page_of(remote, "schedule"))
    visitor.field("Method").select_option("debayes")
    visitor.field("Put it live").select_option("When I promote it")
    visitor.button("Save the schedule").click()
    card = visitor.card("The schedule")
    expect(card).to_contain_text("When someone promotes it")
    make_due(service, remote)
    expect(visitor.card("Its models")).to_contain_text("Not live")
    assert answer(remote.get())["live_model"] is None

    make_due(service, remote)
    expect(card).to_contain_text("was skipped, since nothing had changed")

    missing = {"targets": {"list_gap": 0.05}, "promote": True, "gate": {"min_auc": 0.1}}
    few = {node: {"group": None} for node in people.sides[0].ids.names[20:]}
    answer(remote.call("PATCH", "attributes", json={"nodes": few}))
    answer(remote.put("schedule", every_seconds=86_400, model={"attributes": ["group"]} | missing))
    make_due(service, remote)
    expect(visitor.card("Its models").locator("tbody tr").first).to_contain_text("its target for")

    none = {node: {"group": None} for node in people.sides[0].ids.names[:20]}
    answer(remote.call("PATCH", "attributes", json={"nodes": none}))
    make_due(service, remote)
    expect(card.get_by_role("alert")).to_contain_text("Its last training failed")

    visitor.button("Stop the schedule").click()
    assert "settings are not kept" in visitor.agree("Leave it as it is")
    assert remote.get("schedule").status_code == 200


def test_a_key_says_what_ends_with_it(visit, expect, tmp_path, installation, people):
    hosts = {"EVENLINK_WEBHOOK_HOSTS": "127.0.0.1"}
    # Without a worker no alert is sent, and a training stays as it is.
    with Service(tmp_path, "--no-worker", **installation, **hosts) as idle:
        remote = idle.load(people)
        owner = new_key(idle, "admin", name="Owner")
        theirs = remote.using(idle.client(owner["key"]))
        answer(theirs.put("schedule", every_seconds=86_400, model={}))
        answer(theirs.put("monitor", webhook=f"{idle.url}/hook"))

        visitor = visit(page_of(remote, "monitor"), at=idle)
        page = visitor.page
        visitor.button("Save the monitor").click()
        expect(page.locator(".notice")).to_contain_text("The monitor is set")
        visitor.link("Keys").click()
        page.get_by_role("row").filter(has_text="Owner").get_by_role("button").click()
        question = visitor.agree("Revoke it")
        assert f"schedule of {remote.name}" in question and f"alerts of {remote.name}" in question
        expect(page.locator(".notice")).to_contain_text("revoked")

        page.goto(f"{idle.url}/{page_of(remote, 'monitor')}")
        expect(visitor.card("The monitor")).to_contain_text("No alert is sent")
        visitor.button("Send them with my key").click()
        until(lambda: not answer(remote.get("monitor"))["webhook_stopped"])
        expect(page.locator(".notice")).to_contain_text("sent again")
        visitor.button("Stop the monitor").click()
        assert "webhook" in visitor.agree("Leave it as it is")
        assert remote.get("monitor").status_code == 200
        page.close()
