"""Catalogues and filters, against dictionaries."""

import json
import sys
import tracemalloc
from collections import defaultdict
from functools import partial

import numpy as np
import pytest
from pydantic import ValidationError

from evenlink import Graph
from evenlink.errors import InvalidInput
from evenlink.graph.filters import Filter
from evenlink.graph.live import Change, LiveGraph
from evenlink.graph.packing import pack_graph, unpack_graph

PROPERTIES = {
    "title": {"a": "Alien", "b": "Brazil", "new": "Zoë"},
    "year": {"a": 1979, "b": 1985.5},
    "genres": {"a": ["Horror", "Space"], "b": ["Comedy"], "new": ["Space", 7]},
    "stocked": {"a": True, "new": False},
    "added": {"a": "2024-01-31", "b": "2024-02-01T01:30:00+02:00"},
}


@pytest.fixture
def shop():
    graph = Graph.from_edges([("u", "a"), ("u", "b"), ("v", "bare")], "bipartite")
    makers = {"maker": {"a": "large", "new": "small"}}
    return graph.with_attributes(makers, "item").with_catalog(PROPERTIES)


def passing(side, conditions):
    return {side.name(index) for index in np.flatnonzero(side.catalog.passing(conditions))}


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({}, {"a", "b", "bare", "new"}),
        ({"Title": "Zoe\u0308"}, {"new"}),
        ({"title": {"ne": "Alien"}}, {"b", "bare", "new"}),
        ({"title": ["Alien", "Brazil", "Casablanca"]}, {"a", "b"}),
        ({"genres": {"any": ["Space", "Comedy"], "none": ["Horror"]}}, {"b", "new"}),
        ({"genres": {"all": ["Space", 7]}}, {"new"}),
        ({"genres": {"any": []}}, set()),
        ({"year": {"gte": 1979, "lt": 1985.5}}, {"a"}),
        ({"year": {"exists": False}, "genres": "Space"}, {"new"}),
        ({"stocked": False}, {"new"}),
        ({"added": {"gt": "2024-01-31", "lt": "2024-02-01"}}, {"b"}),
    ],
)
def test_a_filter_passes_what_meets_every_condition(shop, conditions, expected):
    items = LiveGraph(unpack_graph(pack_graph(shop))).sides[1]
    assert passing(items, conditions) == expected
    again = Filter.model_validate(json.dumps(conditions)).model_dump_json()
    assert passing(items, Filter.model_validate_json(again)) == expected


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({"yaer": 1}, "no property 'yaer'"),
        ({"year": "old"}, "takes a number"),
        ({"year": True}, "takes a number"),
        ({"year": 10**400}, "takes a number"),
        ({"title": {"gt": "A"}}, "compares numbers"),
        ({"added": {"gt": "1/2/2024"}}, "ISO 8601"),
    ],
)
def test_a_filter_must_fit_the_properties(shop, conditions, message):
    with pytest.raises(InvalidInput, match=message):
        LiveGraph(shop).sides[1].catalog.passing(conditions)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"year": {"like": 1}}, "no operator 'like'"),
        ({"year": None}, "needs a value"),
        ({"year": {"gt": None}}, "needs a value"),
        ({f"p{i}": 1 for i in range(21)}, "20 properties"),
        ({"a": list(range(600)), "b": list(range(600))}, "1,000 values"),
        ("year > 1990", "must be JSON"),
        ("[" * 30_000, "must be JSON"),
        (" " * 40_000, "characters"),
        ('{"year": {"gt": NaN}}', "finite"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_a_filter_is_data_of_a_limited_size(given, message):
    with pytest.raises(ValidationError, match=message):
        Filter.model_validate(given)


def test_values_come_back_as_json_holds_them(shop):
    items = LiveGraph(shop).sides[1]
    assert json.dumps(items.catalog.properties(items.index("a"))) == json.dumps(
        {
            "title": "Alien",
            "year": 1979,
            "genres": ["Horror", "Space"],
            "stocked": True,
            "added": "2024-01-31T00:00:00Z",
        }
    )
    assert items.catalog.properties(items.index("bare"), ["year"]) == {"year": None}
    assert items.catalog.table(np.array([3, 2])).to_pydict()["genres"] == [["Space", "7"], None]


def test_a_node_with_properties_alone_keeps_its_group(shop):
    reordered = shop.edges_only().with_catalog(PROPERTIES)
    reordered = reordered.with_attributes({"maker": {"a": "large", "new": "small"}}, "item")
    for graph in shop, reordered, LiveGraph(shop).snapshot():
        items = LiveGraph(graph).sides[1]
        new = items.index("new")
        assert items.labels("new") == {"maker": "small"}
        assert items.listable_with_new[new] and not items.listable[new]
        assert items.group_sizes("maker") == {"large": 1}


def test_a_name_is_a_property_or_an_attribute(shop):
    with pytest.raises(InvalidInput, match="both"):
        shop.with_catalog({"Maker": {"a": "large"}})
    with pytest.raises(InvalidInput, match="both"):
        shop.with_attributes({"year": {"u": "1980s"}})
    with pytest.raises(InvalidInput, match="both"):
        LiveGraph(shop).described(1, {"a": {"maker": "small"}})


def test_erasure_leaves_no_byte_of_a_catalogued_node(shop):
    assert shop.names(1, ["new", "a", "unknown"]) == {"new", "a"}
    packed = pack_graph(shop.without([[], ["new"]]))
    stored = b"".join(array.tobytes() for array in packed.arrays.values())
    assert b"Alien" in stored and b"new" not in stored and "Zoë".encode() not in stored
    assert "small" not in json.dumps(packed.facts)


def test_a_catalogue_that_was_taken_shows_no_later_change(shop):
    live = LiveGraph(shop)
    items = live.sides[1]
    before = items.catalog
    recent = {"year": {"gt": 1980}}
    (brazil,) = np.flatnonzero(before.passing(recent))
    for changes in live.described(1, {"b": {"year": 0}}), [Change.of("erase", "b", side=1)]:
        live.apply(changes)
        assert before.properties(brazil, ["year", "title"]) == {"year": 1985.5, "title": "Brazil"}
        assert before.passing(recent)[brazil] and not items.catalog.passing(recent).any()


def test_the_values_of_one_patch_appear_together(shop):
    live = LiveGraph(shop)
    items = live.sides[1]
    seen = []

    def watched(changes):
        for change in changes:
            yield change
            seen.append(tuple(items.catalog.properties(0, ["year", "stocked"]).values()))

    live.apply(watched(live.described(1, {"a": {"year": 2000, "stocked": False}})))
    assert len(seen) == 2 and set(seen) <= {(1979, True), (2000, False)}


def numpy_calls(work):
    calls = []

    def note(frame, event, function):
        if event == "c_call" and "numpy" in f"{function.__module__} {type(function.__self__)}":
            calls.append(function)

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return len(calls)


@pytest.mark.parametrize("test", ["all", "any", "none"])
def test_the_passes_over_a_column_do_not_grow_with_the_values_of_a_filter(shop, test):
    words = [f"w{number}" for number in range(1000)]
    graph = shop.with_catalog({"tags": {"a": words}, "title": {"a": "w0"}, "year": {"a": 7}})
    items = LiveGraph(graph).sides[1]
    for name, values in ("tags", words), ("tags", ["w0"]), ("title", ["w0"]), ("year", [7]):
        asked = Filter.model_validate({name: {test: (values * 1000)[:1000]}})
        assert 0 < numpy_calls(partial(items.catalog.passing, asked)) < 100
        assert ("a" in passing(items, asked)) == (test != "none")


def growth_in_bytes(work, warm_up, rounds):
    tracemalloc.start()
    try:
        for number in range(warm_up + rounds):
            if number == warm_up:
                before = tracemalloc.get_traced_memory()[0]
            work(number)
        return tracemalloc.get_traced_memory()[0] - before
    finally:
        tracemalloc.stop()


def test_patching_the_same_nodes_again_takes_no_more_memory(shop):
    live = LiveGraph(shop)

    def patch(number):
        values = {"title": f"{number}" + "x" * 5000, "genres": [f"{number}-{i}" for i in range(50)]}
        live.apply(live.described(1, {"a": values, "b": values}))
        assert passing(live.sides[1], {"genres": f"{number}-0"}) == {"a", "b"}

    assert growth_in_bytes(patch, 100, 100) < 100_000


def test_ever_new_filters_take_no_more_memory(shop):
    names = [f"p{number}" for number in range(100)]
    catalog = LiveGraph(shop.with_catalog({name: {"a": "x"} for name in names})).sides[1].catalog

    def ask(number):
        catalog.passing({names[number % 100]: [f"{number}" + "x" * 900] * 20})

    assert growth_in_bytes(ask, 100, 200) < 100_000


def test_a_mask_is_at_hand_until_its_property_changes(shop):
    live = LiveGraph(shop)
    items = live.sides[1]
    asked = Filter.model_validate({"year": {"gt": 1980}, "genres": {"none": ["Horror"]}})
    assert not items.catalog.is_at_hand(asked)
    items.catalog.passing(asked)
    live.apply(live.described(1, {"newer": {"title": "Up"}}))
    assert items.catalog.is_at_hand(asked) and passing(items, asked) == {"b"}
    live.apply(live.described(1, {"newer": {"year": 2009}}))
    assert not items.catalog.is_at_hand(asked) and passing(items, asked) == {"b", "newer"}


@pytest.mark.parametrize("patched", [3, 3000])
def test_values_and_their_codes_follow_any_number_of_patches(patched):
    rng = np.random.default_rng(0)
    draws = {
        "tags": lambda most: [f"t{tag}" for tag in rng.integers(most, size=rng.integers(1, 4))],
        "brand": lambda most: f"b{rng.integers(most)}",
        "price": lambda most: int(rng.integers(most)),
        "added": lambda most: f"2024-01-{rng.integers(most) + 1:02}T00:00:00Z",
    }
    expected = {name: {f"i{i}": draw(5) for i in range(50)} for name, draw in draws.items()}
    graph = Graph.from_edges([("u", "i0"), ("u", "bare")], "bipartite").with_catalog(expected)
    live = LiveGraph(graph)
    for _ in range(2):
        nodes = {
            f"i{i}": {name: draw(9) if rng.random() < 0.8 else None for name, draw in draws.items()}
            for i in rng.choice(60 + patched, patched, replace=False)
        }
        live.apply(live.described(1, nodes))
        items = live.sides[1]
        for name, values in expected.items():
            values |= {node: new[name] for node, new in nodes.items()}
            starts, codes = items.catalog.value_lists(name)
            assert len(starts) == items.count + 1 and 0 <= codes.min() <= codes.max() < 9
            by_code, by_value = defaultdict(list), defaultdict(list)
            for index, node in enumerate(items.ids().names):
                value = values.get(node)
                held = items.catalog.properties(index)[name]
                assert members(held) == members(value)
                for each in members(value):
                    by_value[each].append(node)
                for code in codes[starts[index] : starts[index + 1]]:
                    by_code[code].append(node)
            assert sorted(by_code.values()) == sorted(by_value.values())
            for value, holders in by_value.items():
                assert passing(items, {name: value}) == set(holders)


def members(value):
    return set(value) if isinstance(value, list) else {value} - {None}
