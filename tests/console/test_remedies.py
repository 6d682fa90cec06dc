import pytest

from evenlink.generators import social_network
from tests.console.visitor import page_of
from tests.support.service import answer

pytestmark = pytest.mark.browser


def test_a_remedy_changes_a_surface_and_keeps_its_other_options(visit, expect, service):
    remote = service.load(social_network(6000))
    remote.run("models")
    answer(remote.put("surfaces/home", k=5, model=remote.train("hybrid", fair=False)))
    audit = remote.run("audits", surface="home", splits=1, systems=["model"])["result"]
    visitor = visit(page_of(remote, "audits", audit))
    visitor.button("Let home follow the live model").click()
    visitor.agree("Change it")
    expect(visitor.page.locator(".notice")).to_contain_text("The surface is changed")
    home = answer(remote.get("surfaces/home"))
    assert (home["model"], home["k"]) == (None, 5)
