import pytest

from tests.console import cinema
from tests.support.service import Remote, answer

pytestmark = pytest.mark.browser
VIEWERS = range(1, 2001)


def test_from_files_to_a_pass_a_surface_an_experiment_and_an_erasure(visit, expect, service):
    """The person only clicks and types. The API checks the outcome, and plays their site."""
    visitor, remote = visit("#/graphs"), Remote(service, "journey")
    for step in upload, train, pass_an_audit, make_a_surface, experiment, erase:
        step(visitor, expect, remote)
        assert visitor.unexplained() == []
    page = visitor.page
    assert not page.context.cookies() and page.evaluate("localStorage.length") == 0


def upload(visitor, expect, remote):
    rows = list(cinema.viewings(VIEWERS, taste=30.0))
    preview = visitor.page.locator(".preview")
    visitor.link("New graph").click()
    visitor.field("Name").fill(remote.name)
    visitor.field("Kind").select_option("Users to items")
    visitor.preview("links", [("user", "item", "time"), *rows, rows[0]])
    for fact in "Rows merged with another1", "Time columntime", "Users2,000Items120Links24,000":
        expect(preview).to_contain_text(fact)
    assert remote.get().status_code == 404
    visitor.button("Create the graph").click()

    genders = [(viewer, ("F", "M", "female", "M")[viewer % 4]) for viewer in VIEWERS]
    visitor.preview("groups", [("id", "gender"), *genders])
    visitor.merge("gender", ["f", "female"], "Female")
    expect(preview).to_contain_text("female1,000")
    assert answer(remote.get())["attributes"] == []
    visitor.button("Store the groups").click()
    expect(visitor.page.locator(".notice")).to_contain_text("groups are stored")

    details = visitor.choose_file("details", cinema.films())
    details.get_by_text("How to read the file").click()
    visitor.field("Column to split").fill("genres")
    visitor.field("The mark between its values").fill("|")
    details.get_by_role("button", name="Preview").click()
    expect(preview).to_contain_text("genres (several values)")
    visitor.button("Store the details").click()
    expect(visitor.page.locator(".notice")).to_contain_text("details are stored")


def train(visitor, expect, remote):
    visitor.link("Train a model").click()
    visitor.button("Train").click()
    expect(visitor.page.locator(".notice")).to_contain_text("trained, and is live")
    expect(visitor.page.locator(".legend")).to_contain_text("Limit: Where a disparity begins")
    assert answer(remote.get("models/live"))["method"] == "hybrid"

    visitor.link("Explore").click()
    expect(visitor.listed("Served now")).to_have_count(10)
    expect(visitor.listed("Served now").first).to_contain_text("Film ")


def pass_an_audit(visitor, expect, remote):
    page = visitor.page
    visitor.link("Audits").click()
    visitor.button("Run the audit").click()
    report = page.frame_locator("iframe")
    expect(report.get_by_role("heading", name="Fairness audit")).to_be_visible()
    expect(report.locator(".banner")).to_have_css("border-left-width", "6px")
    with page.expect_download() as download:
        visitor.button("Save").click()
    (audit,) = answer(remote.get("audits"))["items"]
    assert audit["verdict"] == "no_disparity_found"
    assert download.value.path().read_bytes() == remote.get(f"audits/{audit['id']}/report").content

    visitor.link("All audits").click()
    gap = audit["attributes"]["gender"]["list_gap"]["value"]
    expect(visitor.card("Reports")).to_contain_text(f"List gap {gap:.2f}")
    visitor.link("Overview").click()
    expect(page.locator(".banner.no_disparity_found")).to_be_visible()
    expect(visitor.card("Is it even?").locator(".legend")).to_contain_text("List gap: How far")


def make_a_surface(visitor, expect, remote):
    visitor.link("Surfaces").click()
    visitor.field("Name").fill("home")
    visitor.field("Entries in a list").fill("5")
    visitor.field("After this many showings").fill("3")
    visitor.unfold("Add a boost")
    visitor.field("Multiply the odds by").fill("1000")
    visitor.field("genres include").fill("Horror")
    visitor.button("Make the surface").click()
    expect(visitor.card("Its rules")).to_contain_text("1000× the odds where genres is Horror")
    expect(visitor.card("Over time")).to_contain_text("give the monitor a percentage")
    assert [int(film) % 3 for film in remote.top("3", surface="home")] == [2] * 5


def experiment(visitor, expect, remote):
    visitor.link("Experiments").click()
    visitor.field("Surface").select_option("home")
    visitor.button("Start the experiment").click()
    assert "all alike" in visitor.agree("Leave it as it is")
    assert visitor.field("Least exposure ratio").count() == 0, "films have no groups"
    visitor.field("Entries in a list").last.fill("3")
    visitor.button("Start the experiment").click()
    expect(visitor.card("Results")).to_contain_text("no analysis yet")

    shown = answer(remote.post("recommendations", nodes=[*VIEWERS[:400]], surface="home"))
    buyers = [each for n, each in enumerate(shown["results"]) if each["arm"] == "new" or n % 4 == 0]
    answer(remote.post("edges", add=[[each["node"], each["items"][0]["node"]] for each in buyers]))
    visitor.button("Analyse now").click()
    expect(visitor.card("Results")).to_contain_text("Better")
    visitor.link("Overview").click()
    expect(visitor.card("What does it cost?")).to_contain_text("new against control✓Better")
    visitor.link("The latest experiment, on home").click()
    visitor.button("Ship").last.click()
    visitor.agree("Ship it")
    expect(visitor.card("Arms")).to_contain_text("Shipped: new")
    assert len(remote.top("3", surface="home")) == 3


def erase(visitor, expect, remote):
    visitor.link("Privacy").click()
    visitor.field("Id").fill("3")
    visitor.button("Look up").click()
    expect(visitor.card("Stored about 3")).to_contain_text("On surfaceshomeIn experiments1")
    visitor.button("Erase").click()
    visitor.agree("Erase for good")
    expect(visitor.card("Receipt of the last erasure")).to_contain_text("Groups removed1")
    assert answer(remote.get("node", node="3"), 404)["erased"]


def test_a_page_that_fails_to_load_offers_another_try(visit, expect, service):
    visitor = visit("#/graphs/late/overview")
    visitor.refusals = [404]
    assert "late" in visitor.refusal()
    answer(service.post_graph(b"1,2\n", name="late"), 201)
    visitor.button("Try again").click()
    expect(visitor.card("What does it cost?")).to_contain_text("No model is live")
