import pytest

from tests.console.cinema import open_cinema
from tests.console.visitor import page_of
from tests.support.service import answer

pytestmark = pytest.mark.browser


def test_hidden_and_blocked_items_leave_the_lists_and_return(visit, expect, service):
    remote = open_cinema(service)
    remote.train()
    before = remote.top("1", preview=True)
    hidden, blocked = before[:2]
    visitor = visit(page_of(remote, "hidden"), width=360)
    visitor.refusals = [404]
    notice = visitor.page.locator(".notice")

    visitor.field("Id").fill(f"film {hidden}")
    visitor.button("Hide it").click()
    assert "Pick one" in visitor.refusal()
    visitor.button(f"Film {hidden}").click()
    expect(visitor.card("Hidden from everyone")).to_contain_text(f"Film {hidden}Id {hidden}")
    visitor.field("User").fill("1")
    visitor.field("Item").fill(blocked)
    visitor.button("Block the pair").click()
    expect(notice).to_contain_text("is blocked")
    assert not visitor.overflows()
    assert remote.top("1", k=8, preview=True) == before[2:]

    visitor.button("Show it again").click()
    expect(notice).to_contain_text("can be listed again")
    visitor.button("Unblock").click()
    expect(visitor.card("Blocked pairs")).to_contain_text("No pair is blocked")
    assert remote.top("1", preview=True) == before


def test_an_unknown_id_is_hidden_only_if_meant_and_a_long_list_is_paged(visit, expect, service):
    remote = service.upload([("ana", "bo")])
    answer(remote.post("hidden", add=list(range(24))))
    visitor = visit(page_of(remote, "hidden"))
    visitor.refusals = [404]
    visitor.field("Id").fill("cy")
    visitor.button("Hide it").click()
    assert "No person has this id" in visitor.refusal()
    visitor.button("Use this id all the same").click()
    expect(visitor.page.locator(".notice")).to_contain_text("cy is hidden")
    visitor.button("Show more").click()
    names = visitor.page.get_by_role("rowheader")
    expect(names).to_have_count(25)
    assert set(names.all_inner_texts()) == {"cy", *map(str, range(24))}
