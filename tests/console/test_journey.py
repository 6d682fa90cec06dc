import pytest

from tests.console import cinema
from tests.support.service import Remote, answer

pytestmark = pytest.mark.browser


def test_from_upload_to_report(visit, expect, service):
    visitor, remote = visit("#/graphs"), Remote(service, "journey")
    page, rows = visitor.page, list(cinema.viewings())
    preview = page.locator(".preview")

    visitor.link("New graph").click()
    visitor.field("Name").fill(remote.name)
    visitor.field("Kind").select_option("Users to items")
    visitor.preview("links", [("user", "item", "time"), *rows, rows[0]])
    for fact in (
        "Rows merged with another1",
        "Time columntime",
        "Users160",
        "Items120",
        "Links1,920",
    ):
        expect(preview).to_contain_text(fact)
    assert remote.get().status_code == 404
    visitor.button("Create the graph").click()

    visitor.preview("groups", [(id, gender) for id, _, gender in cinema.viewers()])
    expect(preview).to_contain_text("f80")
    assert answer(remote.get())["attributes"] == []
    visitor.button("Store the groups").click()
    expect(page.locator(".notice")).to_contain_text("groups are stored")

    details = visitor.choose_file("details", cinema.films())
    details.get_by_text("How to read the file").click()
    visitor.field("Column to split").fill("genres")
    visitor.field("The mark between its values").fill("|")
    details.get_by_role("button", name="Preview").click()
    expect(preview).to_contain_text("genres (several values)")
    visitor.button("Store the details").click()

    visitor.link("Train a model").click()
    visitor.button("Train").click()
    expect(page.locator(".notice")).to_contain_text("trained, and is live")
    assert answer(remote.get("models/live"))["method"] == "hybrid"

    visitor.link("Explore").click()
    expect(visitor.listed("Served now")).to_have_count(10)
    expect(visitor.listed("Served now").first).to_contain_text("Film ")

    visitor.link("Audits").click()
    visitor.button("Run the audit").click()
    report = page.frame_locator("iframe")
    expect(report.get_by_role("heading", name="Fairness audit")).to_be_visible()
    expect(report.locator(".banner")).to_have_css("border-left-width", "6px")
    with page.expect_download() as download:
        visitor.button("Save").click()
    (audit,) = answer(remote.get("audits"))["items"]
    assert download.value.path().read_bytes() == remote.get(f"audits/{audit['id']}/report").content

    visitor.link("All audits").click()
    gap = audit["attributes"]["gender"]["list_gap"]["value"]
    expect(visitor.card("Reports")).to_contain_text(f"List gap {gap:.2f}")
    visitor.link("Overview").click()
    expect(page.locator(f".banner.{audit['verdict']}")).to_be_visible()
    assert not page.context.cookies() and page.evaluate("localStorage.length") == 0


def test_a_page_that_fails_to_load_offers_another_try(visit, expect, service):
    visitor = visit("#/graphs/late/overview")
    visitor.refusals = [404]
    assert "late" in visitor.refusal()
    answer(service.post_graph(b"1,2\n", name="late"), 201)
    visitor.button("Try again").click()
    expect(visitor.card("What does it cost?")).to_contain_text("No model is live")
