"""Attributes of chances: how they are read, kept, changed and stored."""

import numpy as np
import pytest

from evenlink import Graph
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import Attribute, intersection
from evenlink.graph.live import Change, LiveGraph
from evenlink.graph.packing import pack_node_table, unpack_node_table

ORIGIN = {"origin": ["North", "South", "West"]}
ROWS = """id,sex,North,South,West
ana,f,0.6,0.3,0.1
bo,m,0.33,0.34,0.32
cy,f,0,1,0
di,m,,,
waits,f,0.2,0.7,0.1
"""
EDGES = [("ana", "bo"), ("bo", "cy"), ("cy", "di")]


@pytest.fixture
def read(tmp_path):
    def read(text=ROWS, probabilities=ORIGIN, **options):
        (path := tmp_path / "people.csv").write_text(text)
        return Graph.from_edges(EDGES).with_attributes(path, probabilities=probabilities, **options)

    return read


def test_columns_of_chances_become_one_attribute(read):
    attributes = read().sides[0].attributes
    origin = attributes["origin"]
    assert list(attributes) == ["sex", "origin"]
    assert origin.labels == ("north", "south", "west")
    assert [origin.label(node) for node in range(4)] == ["north", "south", "south", None]
    assert origin.has_chances.tolist() == [True, True, False, False]
    expected = [[0.6, 0.3, 0.1], np.array([0.33, 0.34, 0.32]) / 0.99, [0, 1, 0], [0, 0, 0]]
    np.testing.assert_allclose(origin.weights(), expected, atol=1e-6)


def test_columns_need_not_repeat_the_chances(read):
    assert list(read(columns="sex").sides[0].attributes) == ["sex", "origin"]


@pytest.mark.parametrize(
    "text, probabilities, complaint",
    [
        (ROWS.replace("0.6,", "0.5,"), ORIGIN, "line 2.*do not add up to 1"),
        (ROWS.replace("0.6,0.3,0.1", "60,30,10"), ORIGIN, "line 2.*no percentage"),
        (ROWS.replace("0.6,0.3,0.1", "0.9,0.3,-0.2"), ORIGIN, "line 2, column 'West'"),
        (ROWS.replace("0.3,", "some,"), ORIGIN, "line 2, column 'South'"),
        (ROWS, {"origin": ["North", "East"]}, "column 'East'"),
        (ROWS, {"origin": ["North", "north"]}, "twice"),
        (ROWS, {"sex": ORIGIN["origin"]}, "one name"),
    ],
)
def test_bad_chances_are_refused(read, text, probabilities, complaint):
    with pytest.raises(InvalidInput, match=complaint) as error:
        read(text, probabilities)
    assert error.value.field == "probabilities"


def test_chances_are_stored_and_leave_with_their_node(read):
    table = unpack_node_table(pack_node_table(read().node_table(0)))
    assert table.attributes["origin"].chances_of(4) == {"north": 0.2, "south": 0.7, "west": 0.1}
    rest = table.take(table.ids.find(["cy", "di"])).attributes["origin"]
    assert rest.labels == ("south",)
    assert not rest.has_chances.any()


def test_a_label_replaces_chances_even_if_it_is_the_likeliest(read):
    live = LiveGraph(read())
    live.apply(
        [Change("label", 0, "ana", "origin", "north"), Change("label", 0, "di", "origin", "east")]
    )
    origin = live.snapshot().sides[0].attributes["origin"]
    assert origin.labels == ("east", "north", "south", "west")
    assert origin.weights()[[0, 3]].tolist() == [[0, 1, 0, 0], [1, 0, 0, 0]]
    assert origin.has_chances.tolist() == [False, True, False, False]


def test_a_node_keeps_its_chances_until_it_is_erased(read):
    live = LiveGraph(read())
    side = live.sides[0]
    given = {"origin": {"north": 0.2, "south": 0.7, "west": 0.1}}
    assert side.has_chances("waits", "origin")
    live.apply([live.pair("edge", "waits", "ana", True)])
    assert side.node_table().chances_of("waits") == given
    live.apply([Change.of("erase", "waits")])
    assert side.node_table().chances_of("waits") == {}


def test_an_intersection_multiplies_chances(read):
    joint = intersection(read().sides[0].attributes)
    chances = {label: chance for label, chance in joint.chances_of(0).items() if chance}
    assert chances == {"f + north": 0.6, "f + south": 0.3, "f + west": 0.1}
    assert joint.label(3) is None


def test_an_intersection_with_an_attribute_that_nobody_has_is_empty(read):
    joint = intersection(read().sides[0].attributes | {"age": Attribute.of([None] * 4)})
    assert (joint.labels, joint.sizes.tolist()) == ((), [4])
