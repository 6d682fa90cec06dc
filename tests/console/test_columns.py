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
    visitor.field("Name of column 2").fill("title")
    for column in 3, 4, 5:
        visitor.field(f"What column {column} holds").select_option("Leave it out")
    preview("Add details")
    expect(page.locator(".preview")).to_contain_text("title (text)")
    store("Store the details", "details")
    assert [each["name"] for each in answer(remote.get())["properties"]] == ["title"]
