import csv

import pytest

from tests.console.cinema import VIEWERS
from tests.console.visitor import new_key, page_of
from tests.support.service import answer

pytestmark = pytest.mark.browser


def test_an_export_is_made_saved_and_deleted(visit, expect, service, cinema):
    answer(cinema.put("surfaces/mail", k=2, filter={"year": {"gte": 2010}}))
    reader = visit(page_of(cinema, "exports"), new_key(service, "read")["key"], width=360)
    reader.field("Whose lists").select_option("Items")
    expect(reader.field("Add each entry’s title")).to_have_count(0)
    reader.field("Whose lists").select_option("As the surface has it")
    reader.field("Surface").select_option("mail")
    reader.button("Make the export").click()
    expect(reader.page.get_by_role("table")).to_contain_text("Top 2 on mail")
    assert reader.button("Delete").count() == 0 and not reader.overflows()
    with reader.page.expect_download() as saved:
        reader.button("Save").click()
    rows = list(csv.DictReader(saved.value.path().read_text("utf-8-sig").splitlines()))
    assert saved.value.suggested_filename.endswith(".csv") and len(rows) == 2 * len(VIEWERS)
    assert all(row["properties.title"] == f"Film {row['target']}" for row in rows)
    assert all(int(row["target"]) % 40 >= 30 for row in rows)

    writer = visit(page_of(cinema, "exports"))
    writer.button("Delete").click()
    writer.agree("Delete it")
    expect(writer.page.locator(".notice")).to_contain_text("is deleted")
    assert answer(cinema.get("exports"))["items"] == []
    answer(cinema.delete("surfaces/mail"), 204)
