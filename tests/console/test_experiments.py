import pytest

from tests.console.cinema import VIEWERS, open_cinema
from tests.console.visitor import new_key, page_of
from tests.support.service import answer

pytestmark = pytest.mark.browser


def row_of(visitor, card, name):
    header = visitor.page.get_by_role("rowheader", name=name, exact=True)
    return visitor.card(card).get_by_role("row").filter(has=header)


def test_an_experiment_is_run_from_start_to_shipping(visit, expect, service):
    site = open_cinema(service)
    site.train("hybrid")
    answer(site.put("surfaces/home", k=5))
    visitor = visit(page_of(site, "experiments"))
    control, new = (
        visitor.page.get_by_role("group", name=name) for name in ("The control", "Arm 2")
    )
    visitor.field("Surface").select_option("home")
    control.get_by_label("Lists come from").select_option("Your own recommender")
    new.get_by_label("Entries in a list").fill("3")
    new.get_by_label("Name").fill("control")
    visitor.refusals.append(422)
    visitor.button("Start the experiment").click()
    assert "same name" in visitor.refusal()
    new.get_by_label("Name").fill("even")
    visitor.button("Start the experiment").click()
    expect(visitor.card("Results")).to_contain_text("no analysis yet")

    shown = answer(site.post("recommendations", nodes=list(VIEWERS), surface="home"))["results"]
    events = [
        {"source": each["node"], "target": each["items"][0]["node"], "request": each["request"]}
        for each in shown
        if each["arm"] == "even"
    ]
    answer(site.post("edges", add=events + [[viewer, "new"] for viewer in VIEWERS[::4]]))
    visitor.button("Analyse now").click()
    expect(row_of(visitor, "Results", "even")).to_contain_text("Better")
    expect(row_of(visitor, "For each group", "35 and over")).to_contain_text("100.0%")
    with visitor.page.expect_download() as saved:
        visitor.button("Save the report").click()
    assert "“even” is better than “control”" in saved.value.path().read_text()

    reader = visit(
        visitor.page.url.partition(f"{service.url}/")[2], new_key(service, "read")["key"], width=380
    )
    expect(row_of(reader, "Results", "even")).to_contain_text("Better")
    expect(reader.card("For each group").or_(reader.button("Ship"))).to_have_count(0)
    assert not reader.overflows()

    row_of(visitor, "Arms", "even").get_by_role("button", name="Ship").click()
    assert "Better" in visitor.agree("Ship it")
    expect(visitor.card("Arms")).to_contain_text("Shipped: even")
    assert len(site.top(1, surface="home")) == 3
    visitor.button("Roll back").click()
    visitor.agree("Roll it back")
    expect(visitor.card("Arms")).to_contain_text("Rolled back")
    assert len(site.top(1, surface="home")) == 5
    visitor.button("Delete").click()
    visitor.agree("Delete it")
    expect(visitor.page.get_by_text("There has been no experiment yet.")).to_be_visible()
