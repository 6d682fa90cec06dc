import time

import pytest

from tests.console.visitor import page_of
from tests.support.impressions import place
from tests.support.service import answer, until

pytestmark = pytest.mark.browser


def test_from_a_log_of_shown_lists_to_the_series(visit, expect, service):
    makers = {f"i{item}": "big" if item < 40 else "small" for item in range(80)}
    remote = service.upload([(f"u{n}", f"i{n}") for n in range(80)], kind="bipartite")
    answer(remote.upload("attributes", [("id", "maker"), *makers.items()], side="item"))
    shown = [
        (f"r{n}", f"u{n % 80}", f"i{(n + rank) % 44}", rank, int(time.time()) - 600)
        for n in range(400)
        for rank in range(1, 6)
    ]
    visitor = visit(page_of(remote, "monitor"))
    visitor.preview("shown lists", [("request", "target", "node", "rank", "time"), *shown])
    expect(visitor.page.locator(".preview")).to_contain_text("knows under half of the ids")
    visitor.button("Store the lists").click()
    visitor.button("Take this file back").click()
    expect(visitor.page.locator(".notice")).to_have_count(0)
    until(lambda: answer(remote.get("impressions"))["rows"] == 0)
    expect(visitor.page.get_by_text("Kept for")).to_have_count(0)

    visitor.preview("shown lists", [("request", "target", "node", "rank", "time"), *shown])
    visitor.field("What target holds").select_option("Who saw it")
    visitor.field("What node holds").select_option("What they saw")
    visitor.button("Preview").click()
    expect(visitor.page.locator(".preview")).to_contain_text("44 of 44")
    visitor.button("Store the lists").click()
    expect(visitor.page.locator(".notice")).to_contain_text("Stored 2,000 places")

    visitor.field("Percentage of lists to record").fill("7")
    visitor.button("Save the monitor").click()
    expect(visitor.card("The monitor")).to_contain_text("The last day, every day")
    assert answer(remote.get("monitor"))["record"] == 0.07

    answer(remote.put("monitor", every_seconds=600, window_seconds=3600))
    until(lambda: answer(remote.get("monitor"))["verdict"], 180)
    visitor.page.reload()
    window = answer(remote.get("monitor/windows"))["items"][0]
    ratio = window["attributes"]["maker"]["exposure_ratio"]["value"]
    series = visitor.card("Over time")
    expect(series.locator("tbody tr").first).to_contain_text(f"Exposure ratio {ratio:.2f}")
    expect(series.locator("figure circle").first).to_be_visible()
    visitor.link("Overview").click()
    expect(visitor.card("Is it even?")).to_contain_text("What was really shown: ✕Disparity")

    visitor.link("Monitor").click()
    expect(visitor.card("Alerts")).to_contain_text("The monitor found a disparity")
    visitor.button("Stop the monitor").click()
    visitor.agree("Stop it")
    expect(visitor.page.locator("main")).to_contain_text("Nothing is monitored")
    visitor.button("Delete them all").click()
    visitor.agree("Delete them")
    expect(visitor.page.locator(".notice")).to_contain_text("are deleted")
    assert answer(remote.get("impressions"))["rows"] == 0


def test_the_series_and_the_alert_name_each_surface(visit, expect, service):
    makers = {f"i{item}": "big" if item < 40 else "small" for item in range(80)}
    remote = service.upload([(f"u{n}", f"i{n}") for n in range(80)], kind="bipartite")
    answer(remote.upload("attributes", [("id", "maker"), *makers.items()], side="item"))
    for surface, items in ("home", 80), ("sale", 44):
        rows = [
            place(f"{surface}{n}", f"u{n % 80}", f"i{(n // 80 * 16 + n) % items}", 1, time.time())
            for n in range(2000)
        ]
        answer(remote.put(f"surfaces/{surface}"))
        answer(remote.post("impressions", rows=rows, surface=surface))
    answer(remote.put("monitor", threshold=0.5))
    until(lambda: answer(remote.get("monitor"))["verdict"], 180)
    visitor = visit(page_of(remote, "monitor"))
    expect(visitor.card("Alerts")).to_contain_text("The monitor found a disparity on sale")
    series = visitor.card("Over time")
    for text in "On home", "On sale", "Disparity in 2,000 lists", "No disparity found in 2,000":
        expect(series).to_contain_text(text)
    visitor.button("Save the monitor").click()
    expect(visitor.page.locator(".notice")).to_contain_text("The monitor is set")
    visitor.link("Audits").click()
    expect(visitor.card("Reports")).to_contain_text("Worst on sale")

    visitor.link("Surfaces").click()
    for name, verdict in ("home", "✓No disparity found"), ("sale", "✕Disparity"):
        visitor.link(name).click()
        expect(series.locator("tbody tr").first.locator("td").first).to_have_text(verdict)
        expect(series.locator("figure circle").first).to_be_visible()
        assert "Disparity in" not in series.inner_text(), "the other surface is left out"
        visitor.link("All surfaces").click()
