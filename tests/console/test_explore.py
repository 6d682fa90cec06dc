import json

import numpy as np
import pytest
from scipy.special import logit

from tests.console.visitor import page_of
from tests.support.service import answer

pytestmark = pytest.mark.browser


def titles(nodes):
    return [f"Film {node}" for node in nodes]


def test_the_first_list_is_the_one_that_is_served(visit, expect, trained):
    answer(trained.put("live", blend=0.75, balance="group"))
    visitor = visit(page_of(trained, "explore"))
    node = visitor.field("Id").input_value()
    assert trained.top(node) != trained.top(node, prior="oblivious", balance="")
    expect(visitor.listed("Served now")).to_have_text(trained.top(node))
    expect(visitor.card("Served now")).to_contain_text("balanced by group")
    expect(visitor.card("An ordinary recommender")).to_contain_text("None has been trained")
    ordinary = trained.top(node, model=trained.train("cne"), prior="oblivious", balance="")
    visitor.page.reload()
    expect(visitor.listed("An ordinary recommender")).to_have_text(ordinary)

    card = visitor.card("Served now")
    candidates = trained.top(node, k=200)
    pairs = [[node, other] for other in candidates]
    odds = [
        logit(answer(trained.post("scores", pairs=pairs, **scoring))["scores"])
        for scoring in ({}, {"prior": "oblivious"})
    ]
    leads = dict(zip(candidates, abs(odds[0] - odds[1] - np.mean(odds[0] - odds[1])), strict=True))
    most = max(trained.top(node), key=leads.get)
    assert leads[most] > 0.05
    card.get_by_title(f"Id {most}", exact=True).click()
    expect(card).to_contain_text(f"Groups{np.exp(leads[most]):.1f}×")

    links = answer(trained.get("neighbours", node=node))["count"]
    visitor.button("Show more").click()
    expect(visitor.card(f"History of {node}").locator("li")).to_have_count(links)

    visitor.page.get_by_role("slider").press("Home")
    visitor.field("Balance").select_option("group")
    expect(visitor.card("Your mix")).to_contain_text("blend=0&balance=group")
    expect(visitor.listed("Your mix")).to_have_text(trained.top(node, blend=0))


def test_titles_history_and_reasons(visit, expect, cinema):
    visitor = visit(page_of(cinema, "explore"))
    node = visitor.field("Id").input_value()
    served = answer(cinema.get("recommendations", node=node, because=True))["items"]
    expect(visitor.listed("Served now")).to_have_text(titles(each["node"] for each in served))
    reasons = titles(reason["node"] for each in served for reason in each["because"])
    assert reasons
    expect(visitor.card("Served now").locator(".because bdi")).to_have_text(reasons)

    own = [row for row in cinema.rows("edges") if row["source"] == node]
    latest_first = [row["target"] for row in sorted(own, key=lambda row: row["time"])][::-1]
    history = visitor.card(f"History of {node}").locator("li bdi")
    expect(history).to_have_text(titles(latest_first))


def test_a_filter_needs_no_json(visit, expect, cinema):
    visitor = visit(page_of(cinema, "explore"))
    expect(visitor.listed("Served now")).to_have_count(10)
    visitor.unfold("Filter the lists")
    visitor.field("genres include").fill("Horror")
    visitor.field("year at least").fill("1990")
    visitor.button("Look up").click()
    filter = json.dumps({"genres": {"any": ["Horror"]}, "year": {"gte": 1990}})
    filtered = cinema.top(visitor.field("Id").input_value(), filter=filter)
    expect(visitor.listed("Served now")).to_have_text(titles(filtered))


def test_changing_the_question_leaves_no_old_answer(visit, expect, cinema):
    visitor = visit(page_of(cinema, "explore"))
    visitor.refusals = [404, 404]
    expect(visitor.listed("Served now")).to_have_count(10)
    visitor.field("Among").select_option("item")
    film = visitor.field("Id").input_value()
    expect(visitor.listed("Served now")).to_have_text(cinema.top(film, side="item"))

    visitor.field("Id").fill("160")
    assert visitor.page.locator(".entry").count() == 0
    visitor.field("Id").press("Enter")
    assert "No item with a link has this id" in visitor.refusal()
    visitor.button("Look among users").click()
    expect(visitor.listed("Served now")).to_have_text(titles(cinema.top("160")))

    visitor.field("Id").fill("ILM 117")
    visitor.field("Id").press("Enter")
    visitor.button("Film 117").click()
    expect(visitor.listed("Served now")).to_have_text(cinema.top("117", side="item"))


def test_an_entry_is_explained_against_other_candidates_by_keyboard(visit, expect, cinema):
    visitor = visit(page_of(cinema, "explore"))
    node, card = visitor.field("Id").input_value(), visitor.card("Served now")
    card.locator("summary.entry").first.press("Enter")

    pairs = [[node, film] for film in cinema.top(node, k=200)]
    parts = answer(cinema.post("scores", pairs=pairs, explain=True))["explanations"]
    fits = np.array([each["affinity"] for each in parts])
    expect(card.locator(".why").first).to_contain_text(
        f"Fit{np.exp(fits[0] - fits.mean()):.1f}× higher"
    )
    assert "Offset" not in card.inner_text()
