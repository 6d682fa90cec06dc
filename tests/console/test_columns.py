"""Files in the shape of MovieLens 100K's, which name no column."""

import pytest

from tests.console import cinema
from tests.console.visitor import page_of
from tests.support.service import answer

pytestmark = pytest.mark.browser


def choose(visitor, holding, name, separator, rows):
    text = "".join(separator.join(map(str, row)) + "\n" for row in rows)
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode("latin-1")}
    visitor.field(f"File of {holding}").set_input_files(file)


def test_columns_are_picked_and_named_over_the_first_rows(visit, expect, service):
    remote = service.upload([("1", "1")], kind="bipartite")
    visitor = visit(page_of(remote, "data"))
    visitor.refusals = [422, 422, 422]
    page = visitor.page
    cells = page.locator(".first-rows tbody tr").first.locator("td")

    def preview(card):
        visitor.card(card).get_by_role("button", name="Preview").click()

    def store(button, what):
        visitor.button(button).click()
        expect(page.locator(".notice")).to_contain_text(f"The {what} are stored")

    ratings = [(user, film, 1 + film % 5, time) for user, film, time in cinema.viewings()]
    choose(visitor, "links", "u.data", "\t", ratings)
    preview("Replace links")
    expect(cells).to_have_text([str(cell) for cell in ratings[0]])
    expect(visitor.field("What column_4 holds")).to_have_value("time")
    visitor.field("What column_3 holds").select_option("Not read")
    preview("Replace links")
    store("Replace all links", "links")
    summary = answer(remote.get())
    assert summary["has_times"] and not summary["has_weights"]

    users = [(*row, "writer", 10_000 + row[0]) for row in cinema.viewers()[1:]]
    choose(visitor, "groups", "u.user", "|", users)
    preview("Add groups")
    expect(cells).to_have_text([str(cell) for cell in users[0]])
    assert "'column_2'" in visitor.refusal()
    expect(visitor.field("Name of column 2")).to_have_attribute("placeholder", "column_2")
    visitor.field("Name of column 2").fill("age")
    visitor.field("Name of column 3").fill("gender")
    for column in 4, 5:
        visitor.field(f"What column {column} holds").select_option("Leave it out")
    preview("Add groups")
    visitor.button("Make four bands of equal size").click()
    store("Store the groups", "groups")
    assert [each["name"] for each in answer(remote.get())["attributes"]] == ["age", "gender"]

    films = [(n, f"Café {n} (1995)", "01-Jan-1995", "", n % 2) for n in cinema.FILMS]
    choose(visitor, "details", "u.item", "|", films)
    preview("Add details")
    visitor.button("It was saved by Excel on Western Windows").click()
    expect(page.locator(".preview .warning")).to_contain_text("No column is named “title”")
    visitor.field("Name of column 2").fill("title")
    visitor.button("Leave out the unnamed columns").click()
    preview("Add details")
    expect(page.locator(".preview")).to_contain_text("title (text)")
    expect(page.locator(".preview .warning")).to_have_count(0)
    store("Store the details", "details")
    assert [each["name"] for each in answer(remote.get())["properties"]] == ["title"]


def test_groups_are_merged_in_the_preview_and_the_merge_is_undone(visit, expect, service):
    remote = service.upload([(n, n + 1) for n in range(1, 8)])
    rows = [("id", "age", "town"), *((n, (18, 25, 35, 45)[n % 4], "Ayr") for n in range(1, 9))]
    visitor = visit(page_of(remote, "data"), width=360)
    visitor.refusals = [422]
    labels = visitor.page.locator(".preview .bar-row bdi")
    visitor.preview("groups", rows)
    visitor.merge("age", ["18", "25"], "Young")
    expect(labels).to_have_text(["35", "45", "young", "ayr"])
    visitor.merge("age", ["young", "35"], "not old")
    expect(visitor.page.locator(".preview")).to_contain_text("not old holds 35, 18 and 25.")
    assert not visitor.overflows()
    visitor.button("Undo").click()
    expect(labels).to_have_text(["18", "25", "35", "45", "ayr"])

    visitor.merge("age", ["35", "45"], "unknown")
    assert "means a missing value" in visitor.refusal()
    visitor.button("Undo the merges").click()
    visitor.merge("age", ["35", "45"], "older")
    expect(labels).to_have_text(["18", "25", "older", "ayr"])
    visitor.button("Store the groups").click()
    expect(visitor.page.locator(".notice")).to_contain_text("groups are stored")
    assert answer(remote.get())["attributes"][0]["groups"] == {"18": 2, "25": 2, "older": 4}


def test_a_refusals_buttons_do_not_rest_on_its_wording(visit, expect, service):
    remote = service.upload([("1", "2")])
    rows = [("id", "region"), ("1", "EU"), ("2", "NA")]
    problem = answer(remote.upload("attributes", rows), 422) | {"detail": "it is in doubt"}
    visitor = visit(page_of(remote, "data"))
    visitor.refusals = [422]
    visitor.page.route(
        "**/attributes", lambda route: route.fulfill(status=422, json=problem), times=1
    )
    visitor.preview("groups", rows)
    visitor.button("It means no value").click()
    expect(visitor.page.locator(".preview")).to_contain_text("no value1")
