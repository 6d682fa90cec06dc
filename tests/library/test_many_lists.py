"""The short cuts for many owners give what the long way does."""

import numpy as np
import pyarrow as pa
import pytest

from evenlink import Hybrid, Recommender, Surface, fit
from evenlink.generators import marketplace, social_network
from evenlink.serving import ListRequest, live_model
from evenlink.serving.bulk import list_rows, lists_of
from evenlink.serving.exporting import with_fitted_prices


@pytest.fixture(scope="module")
def shop():
    graph = marketplace(10_000)
    return graph.with_catalog({"shelf": {"unsold": "a", graph.sides[1].ids.name(0): "b"}})


@pytest.mark.parametrize("items_have_groups", [False, True])
@pytest.mark.parametrize("offset", [0, 3])
def test_an_export_keeps_its_samples_lists_and_is_the_same(
    shop, monkeypatch, items_have_groups, offset
):
    monkeypatch.setattr("evenlink.serving.exporting._MOST_LISTS", 150)
    if items_have_groups:
        sellers = {item: "ab"[i % 3 == 0] for i, item in enumerate(shop.sides[1].ids.names)}
        shop = shop.with_attributes({"seller": sellers}, "item")
    served = Recommender(fit(shop, Hybrid(targets={"list_gap": 0.9}), report=False))
    everyone = np.flatnonzero(served.graph.sides[0].degrees)
    request, made = with_fitted_prices(Surface(served), 0, everyone, ListRequest(offset=offset))
    assert len(made.owners) == 150 < len(everyone)
    kept = pa.Table.from_batches(list_rows(served, 0, everyone, request, made=made))
    assert kept.equals(pa.Table.from_batches(list_rows(served, 0, everyone, request)))


@pytest.mark.parametrize("listed", [False, True])
def test_many_ids_are_found_as_each_is(shop, monkeypatch, listed):
    served = Recommender(fit(shop, report=False))
    user, item = (side.name(0) for side in served.graph.sides)
    served.change(served.graph.added([(user, "new", {}), (user, "gone", {})]))
    served.change([served.graph.pair("edge", user, "gone", False)])
    names = [item, "new", "gone", "unsold", "unknown", item]
    expected = [(served.find_listed if listed else served.find)(1, name) for name in names]
    assert [each >= 0 for each in expected] == [True, True, False, listed, False, True]
    for per_search in 0, 10**6:
        monkeypatch.setattr(live_model, "_IDS_PER_SEARCH", per_search)
        assert served.find_all(1, names, listed).tolist() == expected


def test_people_get_the_same_lists_together_as_alone():
    served = Recommender(fit(social_network(2000), report=False))
    people = np.arange(30)
    alone = [lists_of(served, 0, people[[i]], ListRequest(1000)).nodes[0] for i in people]
    together = lists_of(served, 0, people, ListRequest(1000)).nodes
    assert np.array_equal(together, alone) and not (together == people[:, None]).any()
