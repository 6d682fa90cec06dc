import pytest

from tests.console.cinema import BANDS, viewers, viewings
from tests.console.visitor import page_of
from tests.support.service import answer

pytestmark = pytest.mark.browser


def test_the_kind_must_be_chosen_and_one_kind_of_node_comes_with_a_hint(visit, expect):
    visitor = visit("#/new")
    visitor.field("Name").fill("merged")
    visitor.preview("links", [row[:2] for row in viewings()])
    assert "Choose what the links join" in visitor.refusal()
    visitor.field("Kind").select_option("People to people")
    visitor.button("Preview").click()
    expect(visitor.page.locator(".preview")).to_contain_text("7 in the first is the same person")


def test_a_directed_file_is_offered_its_direction(visit, expect):
    visitor = visit("#/new")
    visitor.field("Name").fill("follows")
    visitor.field("Kind").select_option("People to people")
    edges = "".join(f"edge [ source {u} target {v} ] " for u, v in ((1, 2), (2, 1), (2, 3)))
    gml = f"graph [ directed 1 {edges}]".encode()
    file = {"name": "follows.gml", "mimeType": "text/plain", "buffer": gml}
    visitor.field("File of links").set_input_files(file)
    visitor.button("Preview").click()
    preview = visitor.page.locator(".preview")
    expect(preview).to_contain_text("would be merged: 1.")
    expect(preview).to_contain_text("People3Links2")

    visitor.button("Keep the direction").click()
    expect(preview).to_contain_text("People3Links3")
    expect(visitor.button("Keep the direction")).to_have_count(0)
    visitor.button("Create the graph").click()
    expect(visitor.page.locator("main")).to_contain_text("KindWho follows whom")


def test_refusals_are_in_plain_words_and_their_remedies_are_buttons(visit, expect, cinema):
    visitor = visit("#/new")
    visitor.refusals = [409, 422]
    visitor.field("Name").fill("my shop")
    visitor.field("Kind").select_option("People to people")
    visitor.preview("links", [("ana", "bo"), ("bo", "cy")])
    assert "no spaces" in visitor.refusal()

    visitor.field("Name").fill(cinema.name)
    visitor.button("Preview").click()
    expect(visitor.link("Open that graph")).to_have_attribute("href", page_of(cinema, "data"))
    assert "Another graph has this name" in visitor.refusal()

    visitor.field("Name").fill("ambiguous")
    visitor.button("Preview").click()
    expect(visitor.button("It is data")).to_be_visible()
    assert "could be column names" in visitor.refusal()
    visitor.button("It is data").click()
    expect(visitor.page.locator(".preview")).to_contain_text("People3Links2")
    expect(visitor.page.get_by_role("alert")).to_have_count(0)

    # What is stored must be what was previewed.
    visitor.unfold("How to read the file")
    visitor.field("First row").select_option("true")
    expect(visitor.button("Create the graph")).to_have_count(0)


def test_age_bands_need_no_json_and_are_in_order(visit, expect, service):
    remote = service.upload([row[:2] for row in viewings()], kind="bipartite")
    visitor = visit(page_of(remote, "data"))
    visitor.refusals = [422]
    visitor.preview("groups", viewers())
    assert "'age'" in visitor.refusal()
    visitor.button("Make four bands of equal size").click()
    labels = visitor.page.locator(".preview .bar-row bdi")
    expect(labels).to_have_count(4 + 2)

    visitor.unfold("How to read the file")
    visitor.field("Where its bands start").fill("35, 9 18")
    visitor.card("Add groups").get_by_role("button", name="Preview").click()
    expect(labels).to_have_text([*BANDS, "f", "m"])


def test_users_and_items_are_counted_apart(visit, expect, cinema):
    visitor = visit("#/graphs")
    row = visitor.page.get_by_role("row").filter(has_text=cinema.name)
    expect(row).to_contain_text("Users 160 · Items 120")
    visitor.link(cinema.name).click()
    visitor.link("Data").click()
    expect(visitor.card("Stored now")).to_contain_text("Users160Items120")


def test_replacing_links_says_what_would_change_and_spares_later_changes(visit, expect, service):
    remote = service.upload([("1", "2"), ("2", "3")])
    visitor = visit(page_of(remote, "data"))
    visitor.refusals = [412]
    preview = visitor.page.locator(".preview")
    visitor.preview("links", [("source", "target"), ("1", "2"), ("3", "4"), ("4", "5")])
    expect(preview.locator("td")).to_have_text(["3", "2", "0", "1", "2", "1"])
    expect(preview.locator(".warning")).to_have_count(0)
    visitor.preview("links", [("source", "target"), ("7", "8")])
    expect(preview.locator(".warning")).to_contain_text("shares no id")

    answer(remote.post("edges", add=[["2", "5"]]))
    visitor.button("Replace all links").click()
    assert "Someone changed the graph" in visitor.refusal()
    assert len(remote.edges()) == 3


def test_a_graph_is_deleted_only_once_its_name_is_typed(visit, expect, service):
    remote = service.upload([("1", "2")])
    visitor = visit(page_of(remote, "data"))
    visitor.button("Delete the graph").click()
    expect(visitor.button("Delete it for good")).to_be_disabled()
    visitor.agree("Leave it as it is")
    assert remote.get().status_code == 200

    visitor.button("Delete the graph").click()
    visitor.field(f"Type {remote.name} to confirm").fill(remote.name)
    visitor.agree("Delete it for good")
    expect(visitor.page.locator(".notice")).to_contain_text("is deleted")
    assert remote.get().status_code == 404


def test_access_and_erasure(visit, expect, service):
    remote = service.upload([("ana", "bo"), ("bo", "cy")], {"ana": "red", "bo": "blue"})
    remote.run("erasures", node="di", reference="DSR-13")
    answer(remote.upload("catalog", [("id", "town"), ("ana", "Ayr"), ("bo", "Rye")]))
    shown = [{"request": "r", "node": "ana", "target": "cy", "rank": 1}]
    answer(remote.post("impressions", rows=shown))
    visitor = visit(page_of(remote, "privacy"))
    visitor.refusals = [404]
    visitor.field("Id").fill("ana")
    visitor.button("Look up").click()
    for fact in "group: red", "town: Ayr", "Entries shown to them1":
        expect(visitor.card("Stored about ana")).to_contain_text(fact)
    assert visitor.card("Receipt of the last erasure").count() == 0
    with visitor.page.expect_download() as download:
        visitor.button("Save a full copy").click()
    assert '"bo"' in download.value.path().read_text()

    visitor.button("Erase").click()
    visitor.field("Reference").fill("DSR-14")
    assert "ana" in visitor.agree("Erase for good")
    expect(visitor.card("Receipt of the last erasure")).to_contain_text("ReferenceDSR-14")
    expect(visitor.card("Receipt of the last erasure")).to_contain_text("Links removed1")
    expect(visitor.card("Earlier receipts")).to_contain_text("DSR-13")
    assert remote.edges() == {("bo", "cy")}

    visitor.field("Id").fill("ana")
    visitor.button("Look up").click()
    visitor.button("Let it back in").click()
    expect(visitor.page.locator(".notice")).to_contain_text("may name this id again")
    assert answer(remote.post("edges", add=[["ana", "cy"]]))["change"]["added"] == 1


def test_new_links_are_read_as_the_last_ones_were(visit, expect, service):
    rows = [("user", "item", "event"), ("a", "x", "purchase"), ("a", "y", "refund")]
    remote = service.upload([("a", "x")], kind="bipartite")
    answer(remote.upload("edges", rows, weights='{"purchase": 5, "refund": -1}', min_weight=1))
    visitor = visit(page_of(remote, "data"))
    card = visitor.card("Replace links")
    expect(card).to_contain_text("purchase: 5, refund: -1")
    visitor.preview("links", [*rows, ("b", "x", "purchase"), ("b", "y", "refund")])
    visitor.button("Replace all links").click()
    expect(visitor.page.locator(".notice")).to_contain_text("links are stored")
    assert remote.edges() == {("a", "x"), ("b", "x")}

    visitor.button("Forget these options").click()
    visitor.preview("links", rows)
    expect(card.locator(".preview")).to_contain_text("a view counts as much as a purchase")
