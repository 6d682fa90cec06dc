import re

import pytest

from tests.console.visitor import page_of

pytestmark = pytest.mark.browser

TITLE_FITS = """cells => cells.every(cell =>
    parseFloat(getComputedStyle(cell, '::before').height || 0) <= cell.offsetHeight)"""


def test_a_cells_title_stays_within_its_row_on_a_phone(visit, cinema):
    page = visit(page_of(cinema, "surfaces"), width=360).page
    page.locator("td").first.wait_for()
    assert page.locator("td:not(:empty)").evaluate_all(TITLE_FITS)


def test_an_empty_state_stands_apart_from_the_form_below(visit, cinema):
    visitor = visit(page_of(cinema, "schedule"))
    above = visitor.page.locator(".empty").bounding_box()
    assert visitor.card("Set a schedule").bounding_box()["y"] > above["y"] + above["height"] + 10


def test_each_bound_of_a_check_says_what_it_measures(visit, expect, cinema):
    visitor = visit(page_of(cinema, "schedule"))
    check = visitor.page.get_by_role("group", name="The check")
    expect(visitor.field("Least AUC")).to_have_accessible_description(re.compile("is a guess"))
    assert check.locator(".about small").count() == check.get_by_role("spinbutton").count()
