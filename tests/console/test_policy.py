import pytest

from tests.console.cinema import open_cinema
from tests.console.visitor import API_SPEAK, page_of
from tests.support.service import answer

pytestmark = pytest.mark.browser


def test_a_policy_is_set_changed_and_removed(visit, expect, service):
    remote = open_cinema(service)
    brands = [(film, "own" if film % 4 else "other") for film in range(1, 121)]
    answer(remote.upload("attributes", [("id", "brand"), *brands], side="item"))
    visitor = visit(page_of(remote, "policy"))
    page = visitor.page

    def save():
        visitor.button("Save the policy").click()
        visitor.agree("Save it")
        expect(page.locator(".notice")).to_contain_text("The policy is saved")
        return answer(remote.get("policy"))

    covered = page.get_by_role("group", name="Keep lists even by")
    covered.get_by_label("age", exact=True).uncheck()
    visitor.field("Least exposure ratio").fill("0.95")
    visitor.field("A ratio under").fill("0.85")
    visitor.field("Each listed group is due").select_option("stated")
    visitor.unfold("By brand")
    visitor.field("own").fill("40")
    policy = save()
    assert policy["targets"] == {"exposure_ratio": 0.95, "shares": {"brand": {"own": 0.4}}}
    assert (policy["attributes"], policy["limits"]) == ({"age": None}, {"threshold": 0.85})
    assert not API_SPEAK.search(visitor.card("In force").inner_text())

    # What the form has no field for outlasts it, and no targets do not become the defaults.
    own = {"gender": {"list_gap": 0.2}, "gender+age": {}}
    answer(remote.put("policy", targets={}, attributes=own, sides=["user", "item"]))
    page.reload()
    visitor.field("Each listed group is due").select_option("edges")
    policy = save()
    assert (policy["attributes"], policy["sides"]) == (own, ["user", "item"])
    assert policy["targets"].pop("shares") == "edges"
    assert set(policy["targets"].values()) == {None}

    visitor.button("Remove the policy").click()
    visitor.agree("Remove it")
    expect(page.locator("main")).to_contain_text("There is no policy")
