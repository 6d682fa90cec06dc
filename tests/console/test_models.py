import pytest

from tests.console.cinema import BANDS, open_cinema
from tests.console.visitor import page_of
from tests.support.service import Service, answer

pytestmark = pytest.mark.browser


def test_a_training_outlives_a_reload_and_is_cancelled(
    visit, expect, tmp_path, installation, people
):
    # Without a worker, the job cannot end before the click.
    with Service(tmp_path, "--no-worker", **installation) as idle:
        remote = idle.load(people)
        visitor = visit(page_of(remote, "models"), at=idle)
        visitor.button("Train").click()
        expect(visitor.page.get_by_role("progressbar")).to_be_visible()
        visitor.page.reload()
        visitor.button("Cancel").click()
        expect(visitor.card("Training")).to_contain_text("Cancelled")
        assert [job["status"] for job in answer(remote.get("jobs"))["items"]] == ["cancelled"]


def test_a_rollback_goes_only_where_the_question_said(visit, expect, trained):
    answer(trained.put("live", blend=0.5))
    visitor = visit(page_of(trained, "models"))
    visitor.refusals = [409]
    visitor.button("Roll back").click()
    expect(visitor.button("Roll back to this")).to_be_visible()
    later = answer(trained.put("live", prior="biased"))
    visitor.agree("Roll back to this")
    assert "promotion came first" in visitor.refusal()
    assert answer(trained.get("live")) == later


def test_promoting_and_rolling_back_say_what_goes_live(visit, expect, trained):
    baseline = trained.train("cne")
    visitor = visit(page_of(trained, "models"))
    notice = visitor.page.locator(".notice")
    expect(visitor.page.get_by_role("table")).to_contain_text("Fair about: group")
    assert visitor.button("Roll back").count() == 0

    before = answer(trained.put("live", prior="biased"))
    visitor.button("Promote").click()
    question = visitor.agree("Put this live")
    for part in f"CNE {baseline[-6:]}", "biased prior", "ignores fairness":
        assert part in question
    expect(notice).to_contain_text(f"CNE {baseline[-6:]} is live")
    assert answer(trained.get("live")) == before | {"model": baseline}

    visitor.button("Roll back").click()
    question = visitor.agree("Roll back to this")
    for part in f"DeBayes {before['model'][-6:]}", "biased prior", "undoes the model’s fairness":
        assert part in question
    expect(notice).to_contain_text("DeBayes")
    assert answer(trained.get("live")) == before


def test_live_settings_and_a_notice_that_does_not_outstay_them(visit, expect, trained):
    visitor = visit(page_of(trained, "models"))
    notice = visitor.page.locator(".notice")
    expect(visitor.field("Scoring")).to_have_value("oblivious")
    expect(visitor.field("Blend")).to_be_hidden()
    visitor.field("Scoring").select_option("")
    visitor.field("Blend").fill("0.25")
    visitor.field("Balance").select_option("group")
    visitor.button("Serve these settings").click()
    assert "balanced by group" in visitor.agree("Put this live")
    expect(notice).to_contain_text("is live")
    live = answer(trained.get("live"))
    assert (live["prior"], live["blend"], live["balance"]) == (None, 0.25, "group")

    job = {"id": "j", "kind": "train", "status": "cancelled"}
    visitor.page.route("**/models", lambda route: route.fulfill(json=job))
    visitor.button("Train").click()
    expect(visitor.card("Training")).to_contain_text("Cancelled")
    assert notice.count() == 0


def test_targets_and_their_cost_and_a_missed_one(visit, expect, cinema):
    model = answer(cinema.get("models/live"))
    visitor = visit(page_of(cinema, "models", model["id"]))
    card = visitor.card("Targets, and what they cost")
    reached = model["targets"]["gender"]["list_gap"]["reached"]
    expect(card).to_contain_text(f"List gapby gender, in users’ listsAt most 0.05{reached:.2f}")
    expect(card).to_contain_text(f"against {model['cost']['plain_ndcg']:.3f}")

    model["targets"] = {"gender": {"list_gap": {"asked": 0.05, "reached": 0.2, "met": False}}}
    model["targets"]["age"] = {"list_gap": {"asked": 0.05, "reached": None, "met": None}}
    visitor.page.route(f"**/models/{model['id']}", lambda route: route.fulfill(json=model))
    visitor.link("Overview").click()
    expect(visitor.page.locator(".warning")).to_contain_text("Too few labels are known to tell")
    expect(visitor.card("What does it cost?")).to_contain_text(
        "missed its target for list gap by gender"
    )


def test_a_model_that_fails_its_check_says_why(visit, expect, service, people):
    remote = service.load(people)
    visitor = visit(page_of(remote, "models"))
    visitor.unfold("Targets and other options")
    visitor.field("Least exposure ratio").fill("0.5")
    visitor.field("Put it live").select_option("If it passes a check")
    visitor.field("Least list quality").fill("0.99")
    visitor.button("Train").click()
    expect(visitor.page.locator(".notice")).to_contain_text("failed its check")
    (model,) = answer(remote.get("models"))["items"]
    assert not model["live"] and model["gate"]["bounds"]["min_ndcg"]["limit"] == 0.99
    assert model["targets"]["group"]["exposure_ratio"]["asked"] == 0.5


def test_a_schedule_is_set_changed_and_stopped(visit, expect, service, people):
    remote = service.load(people)
    visitor = visit(page_of(remote, "schedule"))
    visitor.field("Train every").select_option("week")
    visitor.button("Save the schedule").click()
    expect(visitor.card("The schedule")).to_contain_text("If it passes: no disparity")
    stored = answer(remote.get("schedule"))
    assert (stored["every_seconds"], stored["model"]["method"]) == (604_800, "hybrid")

    # Options that the form lacks outlast a change.
    model = {"method": "fair_sc", "normalized": False, "gate": {"min_auc": 0.6}, "promote": True}
    before = answer(remote.put("schedule", every_seconds=7200, model=model))
    visitor.page.reload()
    visitor.field("Models to keep").fill("2")
    visitor.button("Save the schedule").click()
    expect(visitor.card("The schedule")).to_contain_text("newest 2 models")
    after = answer(remote.get("schedule"))
    assert (after["every_seconds"], after["model"]) == (7200, before["model"])

    visitor.button("Stop the schedule").click()
    visitor.agree("Stop it")
    expect(visitor.page.locator("main")).to_contain_text("There is no schedule")


def test_clusters_count_users_and_items_apart(visit, expect, service):
    remote = open_cinema(service)
    visitor = visit(page_of(remote, "models"))
    visitor.field("Method").select_option("fair_sc")
    visitor.field("Clusters").fill("3")
    visitor.button("Train").click()
    visitor.link("See what it reached").click()

    clusters = answer(remote.get("models/live/clusters"))["clusters"]
    tiles = visitor.card("Clusters by age").locator(".tile")
    expect(tiles).to_have_count(3)
    expect(visitor.card("Clusters by age")).to_contain_text("between 0.8 and 1.25 times its tick")
    assert "balance" not in visitor.card("Options").inner_text().lower()
    for tile, cluster in zip(tiles.all(), clusters, strict=True):
        groups = cluster["groups"]["age"]
        assert tile.locator("bdi").all_inner_texts() == BANDS
        sizes = tile.locator(".bar-row small").all_inner_texts()
        assert sizes == [f"({groups[band]})" for band in BANDS]
        assert f"{sum(groups.values())} user" in tile.inner_text()
        assert "without a value" not in tile.inner_text()
