import json

import networkx as nx
import pytest

from evenlink.errors import InvalidInput, TooLarge

WRITERS = {
    "gml": lambda graph: "\n".join(nx.generate_gml(graph)),
    "graphml": lambda graph: "\n".join(nx.generate_graphml(graph)),
    "gexf": lambda graph: "\n".join(nx.generate_gexf(graph)),
    "json": lambda graph: json.dumps(nx.node_link_data(graph, edges="links")),
}
each_format = pytest.mark.parametrize("format", WRITERS)


def team():
    graph = nx.Graph()
    graph.add_nodes_from([(0, {"sex": "F", "age": 20}), (1, {"sex": "M", "age": 40}), 2])
    graph.add_weighted_edges_from([(0, 1, 2.0), (1, 2, 0.0)])
    return graph


@each_format
def test_edges_come_with_the_attributes_asked_for(edge_file, pairs, format):
    content = WRITERS[format](team())
    file = edge_file(content, min_weight=1, columns="sex,age", bins={"age": [30]})
    assert (file.rows, pairs(content, min_weight=1)) == (2, [("0", "1")])
    assert file.attributes.ids.to_pylist() == ["0", "1", "2"]
    assert file.attributes.labels["sex"].to_pylist() == ["f", "m", None]
    assert file.attributes.labels["age"].to_pylist() == ["under 30", "30 and over", None]
    assert (file.reading.format, file.reading.attributes) == (format, ["sex", "age"])
    assert edge_file(content, min_weight=1).attributes is None


@each_format
def test_a_graph_file_serves_as_a_file_of_attributes(groups, format):
    assert groups(WRITERS[format](team()), columns="sex") == {
        "sex": {"0": "f", "1": "m", "2": None}
    }


@each_format
def test_a_weight_of_zero_needs_min_weight(pairs, format):
    with pytest.raises(InvalidInput) as refusal:
        pairs(WRITERS[format](team()))
    assert refusal.value.field == "min_weight"


@each_format
def test_bipartite_edges_run_from_users(pairs, format):
    graph = nx.path_graph(3)
    with pytest.raises(InvalidInput, match="side is unclear"):
        pairs(WRITERS[format](graph), bipartite=True)
    nx.set_node_attributes(graph, {0: 0, 1: 1, 2: 0}, "bipartite")
    assert pairs(WRITERS[format](graph), bipartite=True) == [("0", "1"), ("2", "1")]


def test_gml_labels_are_ids_only_when_asked(pairs):
    named, numbered = (WRITERS["gml"](nx.Graph([ends])) for ends in (("Zoë & co", "b"), (1, 0)))
    assert (pairs(named), pairs(named, id="label")) == ([("0", "1")], [("Zoë & co", "b")])
    with pytest.raises(InvalidInput) as refusal:
        pairs(numbered)
    assert refusal.value.field == "id"
    assert (pairs(numbered, id="label"), pairs(numbered, id="id")) == ([("1", "0")], [("0", "1")])
    with pytest.raises(InvalidInput, match="of its own"):
        pairs(named.replace('"Zo&#235; &#38; co"', '"b"'), id="label")


def test_gml_keeps_ids_and_repeats_and_skips_drawing(pairs, any_parser):
    content = """Creator "a [ b"
    # a comment ]
    graph
    [ node [ id 007 graphics [ id 5 ] ] node [ id "x&amp;y&copy" ]
      edge [ source 007 target "x&amp;y&copy" ] edge [ source 007 target "x&amp;y&copy" ] ]"""
    assert pairs(content) == [("007", "x&y&copy")] * 2
    with pytest.raises(InvalidInput, match=r"line 5, .* has no id"):
        pairs(content.replace("source 007", "", 1))


GRAPHML = """<?xml version="1.0" encoding="{}"?>{}<graphml>
<key id="k" for="node" attr.name="sex"><default>{}</default></key><graph>
<node id="é"/><node id="b"><data key="k">M</data></node><edge source="é" target="b"/>
</graph></graphml>"""
GEXF = """<gexf><graph><attributes class="node">
<attribute id="0" title="sex"><default>F</default></attribute></attributes><nodes><node id="é"/>
<node id="b"><attvalues><attvalue for="0" value="M"/>{}</attvalues></node></nodes>
<edges><edge id="0" source="é" target="b"/></edges></graph></gexf>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "windows-1252"])
def test_xml_has_defaults_and_declares_its_encoding(groups, encoding):
    expected = {"sex": {"é": "f", "b": "m"}}
    assert groups(GRAPHML.format(encoding, "", "F").encode(encoding)) == expected
    assert groups(GEXF.format("").encode(encoding), encoding=encoding) == expected


def test_a_gexf_value_that_changes_is_refused_only_if_used(pairs):
    content = GEXF.format('<attvalue for="0" value="X" start="2020"/>')
    assert pairs(content, min_weight=1) == [("é", "b")]
    with pytest.raises(InvalidInput, match="line 3, column 'sex', has a list"):
        pairs(content, columns="sex")


def test_xml_expands_no_entity_and_reads_no_other_file(groups, tmp_path):
    (other := tmp_path / "other").write_text("F")
    for entity in '"F"', f'SYSTEM "{other.as_uri()}"':
        with pytest.raises(InvalidInput, match="DOCTYPE"):
            groups(GRAPHML.format("utf-8", f"<!DOCTYPE graphml [<!ENTITY e {entity}>]>", "&e;"))


def test_xml_is_bounded(pairs):
    with pytest.raises(TooLarge, match="deep"):
        pairs("<graphml>" + "<graph>" * 1000)
    with pytest.raises(TooLarge, match="huge tag"):
        pairs('<graphml><node id="' + "x" * 12_000_000)
    repeated = GRAPHML.format("utf-8", "", "x" * 10_000).replace('<node id="é"/>', "<node/>" * 99)
    with pytest.raises(TooLarge, match="unpacked"):
        pairs(repeated, max_bytes=100_000)


@pytest.mark.parametrize("extra", ["<graph/>", "<graph><hyperedge/></graph>"])
def test_graphml_holds_one_ordinary_graph(pairs, extra):
    with pytest.raises(InvalidInput, match="send one graph"):
        pairs(GRAPHML.format("utf-8", "", "F").replace("<graph>", extra + "<graph>"))


@each_format
@pytest.mark.parametrize("marks", [{0: 1, 1: 0}, {0: 1.0, 1: 0.0, 2: 1.0, 3: 0.0}])
def test_one_marked_end_settles_an_edge(pairs, format, marks):
    graph = nx.DiGraph([(0, 1), (2, 1), (0, 3)])
    nx.set_node_attributes(graph, marks, "bipartite")
    found = pairs(WRITERS[format](graph), bipartite=True, id="label" if format == "gml" else None)
    assert sorted(found) == [("1", "0"), ("1", "2"), ("3", "0")]


@each_format
def test_an_edge_that_the_marks_do_not_settle_is_refused(pairs, format):
    graph = nx.DiGraph([(0, 1), (2, 3)])
    nx.set_node_attributes(graph, {0: 1, 1: 0}, "bipartite")
    with pytest.raises(InvalidInput, match="side is unclear"):
        pairs(WRITERS[format](graph), bipartite=True)
