import pytest

from tests.console.visitor import new_key
from tests.support.service import answer

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("more", [[], ["write"], ["sensitive"]])
def test_scopes_decide_what_is_shown(visit, expect, service, trained, person, more):
    """No page may ask for what the key lacks: a 403 would be a console error."""
    trained.train("cne")
    writes, sees_groups = "write" in more, "sensitive" in more
    visitor = visit(key=new_key(service, "read", *more, graphs=[trained.name])["key"])
    page = visitor.page

    # Its only graph opens by itself.
    expect(visitor.card("What does it cost?")).to_be_visible()
    assert visitor.link("Audits").count() == sees_groups
    assert page.locator(".banner").count() == sees_groups

    visitor.link("Data").click()
    expect(visitor.card("Stored now")).to_be_visible()
    assert bool(page.locator(".bar-row").count()) == sees_groups
    assert visitor.field("File of links").count() == writes

    visitor.link("Models").click()
    expect(page.get_by_role("table")).to_be_visible()
    assert visitor.button("Train").count() == writes
    # A baseline needs both scopes.
    assert visitor.button("Promote").count() == 0

    visitor.link("Schedule").click()
    expect(page.locator("main")).to_contain_text("There is no schedule")
    assert visitor.button("Save the schedule").count() == writes
    assert visitor.link("Privacy").count() == visitor.link("Keys").count() == 0
    if sees_groups:
        visitor.link("Monitor").click()
        expect(page.locator("main")).to_contain_text("Ask someone with a write key to start")

    visitor.link("Explore").click()
    if writes:
        expect(page.locator(".entry")).to_have_count(10)
    visitor.field("Id").fill(person)
    visitor.button("Look up").click()
    expect(visitor.listed("Served now")).to_have_text(trained.top(person))
    assert visitor.card("An ordinary recommender").count() == sees_groups


def test_a_key_is_made_shown_once_and_revoked(visit, expect, service, cinema):
    visitor = visit("#/keys")
    visitor.field("Name").fill("Compliance")
    visitor.field("Graphs").select_option(cinema.name)
    visitor.page.get_by_label("See groups, and run audits").check()
    visitor.button("Make the key").click()
    secret = visitor.page.locator(".secret").inner_text()
    made = service.client(secret)
    grant = answer(made.get("/v1/keys/current"))
    assert (grant["scopes"], grant["graphs"]) == (["read", "sensitive"], [cinema.name])

    visitor.page.reload()
    visitor.page.get_by_role("row").filter(has_text="Compliance").get_by_role("button").click()
    assert secret not in visitor.page.content()
    visitor.agree("Revoke it")
    expect(visitor.page.locator(".notice")).to_contain_text("revoked")
    assert made.get("/v1/keys/current").status_code == 401


def test_a_key_that_cannot_read_is_told_so(visit, expect, service):
    visitor = visit(key=new_key(service, "write")["key"])
    expect(visitor.page.locator("main")).to_contain_text("needs the “read” permission")
    visitor.button("Sign out").click()
    expect(visitor.field("API key")).to_be_focused()
    assert visitor.page.evaluate("sessionStorage.length") == 0


def test_a_wrong_key_and_a_revoked_one(visit, expect, service):
    visitor = visit("#/graphs", key="evl_mistyped")
    visitor.refusals = [401, 401]
    expect(visitor.page.get_by_role("alert")).to_contain_text("unknown or was revoked")

    made = new_key(service, "read", graphs=["none-yet"])
    visitor.sign_in(made["key"])
    expect(visitor.page.locator("main")).to_contain_text("sees no graph yet")
    answer(service.http.delete(f"/v1/keys/{made['id']}"), 204)
    visitor.page.reload()
    expect(visitor.page.locator(".notice")).to_contain_text("no longer accepted")
    assert visitor.page.evaluate("sessionStorage.length") == 0
