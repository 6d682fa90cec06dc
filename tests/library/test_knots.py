"""A hybrid's knots give away no node's number."""

import json
from dataclasses import replace

import numpy as np
import pytest

from evenlink import Hybrid, fit
from evenlink.methods.hybrid.properties import Properties
from evenlink.model.packing import pack_model
from tests.support.graphs import small

NUMBERS = {"price": 123456789.625, "lone": 4321.125}


@pytest.fixture(scope="module")
def model():
    graph = small("bipartite")
    first, *others = graph.sides[1].ids.names
    prices = {item: 1.37 * number for number, item in enumerate(others)}
    catalog = {"price": prices | {first: NUMBERS["price"]}, "lone": {first: NUMBERS["lone"]}}
    return fit(graph.with_catalog(catalog), Hybrid(dimensions=2, targets={}))


def without_first_item(model):
    users, items = (np.arange(len(side)) for side in model.graph.sides)
    return model.restricted([users, items[1:]])


def test_a_new_model_has_no_exact_number_and_erasure_moves_no_knot(model):
    knots = model.find(Properties).knots
    assert not {*knots["price"], *knots["lone"]} & set(NUMBERS.values())
    assert without_first_item(model).find(Properties).knots == knots


def test_erasure_rounds_the_exact_knots_of_an_earlier_model(model):
    exact = [0.0, 20.55, 41.1, 61.65, 82.2, NUMBERS["price"]]
    old = replace(model.find(Properties), knots={"price": exact, "lone": [NUMBERS["lone"]]})
    components = [old if isinstance(each, Properties) else each for each in model.components]
    erased = without_first_item(replace(model, components=components))
    stored = json.dumps(pack_model(erased).facts)
    assert not any(str(number) in stored for number in NUMBERS.values())
    rounded = erased.find(Properties).knots["price"]
    assert (np.diff(rounded) > 0).all() and rounded == pytest.approx(exact, rel=0.2)
