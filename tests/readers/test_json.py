import json

import pytest

from evenlink.errors import InvalidInput, TooLarge


def test_values_stay_as_they_are_written(pairs, any_parser):
    lines = [
        '{"source": "2024-01-01", "target": 9007199254740993}',
        '{"target": 1.50, "source": 123456789012345678901234567890, "tags": [1]}',
        "",
        "{}",
        '{"source": "\\u00e9", "target": true}',
    ]
    expected = [
        ("2024-01-01", "9007199254740993"),
        ("123456789012345678901234567890", "1.50"),
        ("é", "true"),
    ]
    assert pairs("\n".join(lines)) == pairs(f"[{','.join(filter(None, lines))}]") == expected


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_any_line_end_will_do(pairs, end):
    assert pairs(f'{{"from": 1, "to": 2}}{end}' * 2) == [("1", "2")] * 2


def test_a_field_that_comes_late_is_an_attribute(groups, any_parser):
    content = '{"id": 1}\n{"id": 2, "sex": null}\n{"id": 3, "sex": "F"}\n{"id": 4, "sex": NaN}\n'
    assert groups(content) == {"sex": {"1": None, "2": None, "3": "f", "4": None}}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"source": "c"}', "line 2, .* has no id"),
        ('{"source": ["d", "e"], "target": "c"}', "line 2, .* has a list"),
        ('{"source": "c", "target": "\\ud83d"}', "half of an escaped"),
        ('{"source": "c", "tar', "line 2 is not one whole"),
        ('{"source": "c", "target": "d"}, {}', "line 2 is not one whole"),
        ("null", "line 2 is not one whole JSON object"),
        ("[" * 100_000, "line 2 is not one whole"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_refused(pairs, any_parser, line, cause):
    with pytest.raises(InvalidInput, match=cause):
        pairs(f'{{"source": "a", "target": "b"}}\n{line}\n')


@pytest.mark.parametrize(
    "document",
    [
        {"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"target": "b", "source": "a"}]},
        {"scale": 12345.5e10, "edges": [{"source": "a", "target": "b", "key": 0}]},
        {"nodes": ["a", "b"], "edges": [{"from": "a", "to": "b"}]},
        {"nodes": [{"name": "b"}, {"name": "a"}], "links": [{"source": 1, "target": 0}]},
        {"elements": {"edges": [{"data": {"id": "e", "source": "a", "target": "b"}}]}},
    ],
)
def test_the_dialects_of_node_link_json_agree(pairs, any_parser, document):
    assert pairs(json.dumps(document)) == pairs(json.dumps(document, indent=1)) == [("a", "b")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"source": {"0": "a"}, "target": {"0": "b"}}', "list of records"),
        ('// by hand\n{"links": []}', "not valid"),
        ('{"links": [], "edges": []}', "one list"),
        ('{"nodes": [], "links": []}', "no edges"),
        ('[["a", "b"]]', "record 1 is not one whole JSON object"),
        ('[{"source": 1, "target": 2}]\n[]', "not valid"),
        ('{"nodes": [1, 2], "links": [{"source": 0, "target": 1}]}', "ids, or places"),
    ],
)
def test_other_json_is_refused(pairs, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        pairs(content)


def test_records_cannot_have_endless_fields(pairs):
    with pytest.raises(TooLarge, match="fields"):
        pairs("".join(f'{{"field{i}": 1}}\n' for i in range(600)))


def test_nan_is_missing_in_a_document_too(groups, any_parser):
    nodes = [{"id": "a", "band": float("nan")}, {"id": 'b": NaN', "band": 1}]
    assert groups(json.dumps({"nodes": nodes})) == {"band": {"a": None, 'b": NaN': "1"}}


def test_a_document_is_bounded(pairs, monkeypatch):
    with pytest.raises(InvalidInput, match="not valid"):
        pairs("[" * 100_000, format="json")
    monkeypatch.setattr("evenlink.readers.json_files.MAX_RECORD_VALUES", 100)
    with pytest.raises(TooLarge, match="list of records"):
        pairs(json.dumps({"source": dict.fromkeys(range(200), "a")}))


def test_pythons_own_text_is_named(pairs):
    with pytest.raises(InvalidInput, match="not JSON"):
        pairs("{'user': 'a', 'item': 'b'}\n" * 2)
