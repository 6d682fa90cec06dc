"""The overview is green only while nothing that is known speaks against it."""

import time

import pytest

from evenlink.generators import social_network
from evenlink_app.jobs.states import fail_job
from evenlink_app.tables.jobs import JobRecord
from tests.console.visitor import page_of
from tests.support.impressions import place
from tests.support.service import answer, backends_of, until

pytestmark = pytest.mark.browser


def test_looser_limits_hide_no_disparity(visit, expect, service):
    remote = service.load(social_network(2000))
    remote.train("cne", promote=True)
    once = {"splits": 1, "systems": ["model"]}
    remote.run("audits", **once)
    remote.run("audits", **once, threshold=0.01, max_segregation=1, max_list_gap=0.99)
    loose, usual = answer(remote.get("audits"))["items"]
    assert (loose["verdict"], usual["verdict"]) == ("no_disparity_found", "disparity")
    assert "Its limits are its own" in remote.get(f"audits/{loose['id']}/report").text

    visitor = visit(page_of(remote, "overview"))
    expect(visitor.page.locator(".banner .verdict")).to_contain_text("Disparity")
    visitor.link("Audits").click()
    expect(visitor.card("Reports").locator("tbody tr").first).to_contain_text("Own limits")
    expect(visitor.card("Reports").locator("tbody tr").last).to_contain_text("limit: at least 0.8")
    assert visitor.page.locator("figure").count() == 0, "one audit is no history"


def test_it_follows_the_monitor_without_a_reload(visit, expect, service):
    makers = [(f"i{item}", "ab"[item % 2]) for item in range(80)]
    remote = service.upload([(f"u{n}", f"i{n}") for n in range(80)], kind="bipartite")
    answer(remote.upload("attributes", [("id", "maker"), *makers], side="item"))
    rows = [
        place(f"r{n}", f"u{n % 80}", f"i{(n // 80 * 3 + n) % 80}", 1, time.time() - 60)
        for n in range(2000)
    ]
    answer(remote.post("impressions", rows=rows))
    overview, monitor = (visit(page_of(remote, name)) for name in ("overview", "monitor"))
    banner = overview.page.locator(".banner")
    expect(banner).to_contain_text("This is not a pass")
    monitor.field("Percentage of lists to record").fill("7")

    answer(remote.put("monitor", threshold=0.8))
    until(lambda: answer(remote.get("monitor"))["verdict"], 180)
    expect(banner).to_contain_text("No disparity found")
    expect(monitor.card("The monitor")).to_contain_text("No disparity found")
    expect(monitor.field("Percentage of lists to record")).to_have_value("7")

    answer(remote.upload("attributes", [("id", "maker"), *makers], side="item"))
    expect(banner).to_contain_text("This is not a pass")
    expect(overview.card("Is it even?")).to_contain_text("the groups have changed")
    expect(monitor.card("The monitor")).to_contain_text("the groups have changed")

    (job,) = answer(remote.get("jobs"))["items"]
    with backends_of(service.settings) as backends, backends.db.write() as session:
        fail_job(session, session.get(JobRecord, job["id"]), "it ran out of memory")
    expect(banner.locator(".verdict")).to_contain_text("Failed")
    expect(monitor.card("Over time")).to_contain_text("did not finish: it ran out of memory")
