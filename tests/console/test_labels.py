import pytest

from tests.console.cinema import open_cinema
from tests.console.visitor import page_of
from tests.support.service import answer

pytestmark = pytest.mark.browser


def test_wanted_labels_are_listed_and_given(visit, expect, service):
    remote = open_cinema(service)
    lost = {str(viewer): {"age": None, "gender": None} for viewer in range(1, 4)}
    answer(remote.call("PATCH", "attributes", json={"side": "user", "nodes": lost}))
    wanted = [
        each["node"] for each in answer(remote.get("attributes/wanted", attribute="age"))["items"]
    ]
    visitor = visit(page_of(remote, "data"))
    ids = visitor.page.locator("tbody th")
    visitor.link("See which labels are wanted").click()
    expect(ids).to_have_text(wanted)

    visitor.field("age of 2").fill("20")
    visitor.button("Store the labels").click()
    expect(ids).to_have_text([node for node in wanted if node != "2"])
    visitor.field("Attribute").select_option("gender of users")
    visitor.field("gender of 2").select_option("f")
    visitor.button("Store the labels").click()
    expect(visitor.field("age of 1")).to_be_visible()
    groups = answer(remote.get("node", node="2", side="user"))["attributes"]
    assert groups == {"age": "18 to under 35", "gender": "f"}
