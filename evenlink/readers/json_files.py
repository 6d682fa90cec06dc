"""JSON Lines, a JSON array of records, or a graph as nodes and links."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from typing import Any

import ijson

from evenlink.errors import InvalidInput, TooLarge
from evenlink.readers.graph_file import Elements, graph_table
from evenlink.readers.reading import Reading
from evenlink.readers.records import Records
from evenlink.readers.table import Table
from evenlink.readers.upload import MAX_LINE_CHARACTERS, Upload

MAX_RECORD_VALUES = 1 << 20
TOO_LARGE = "one JSON value is too large to be a record: save a list of records"
NO_OBJECT = (
    '{} is not one whole JSON object: write each like {{"source": "a", "target": "b"}}, '
    "or send the file again if it was cut short"
)
# What the list under each key holds.
KINDS = {"": "record", "nodes": "node", "links": "edge", "edges": "edge"}
# Numbers stay as the file writes them, which Arrow's reader cannot do. NaN is a missing one.
DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant={"Infinity": "inf", "-Infinity": "-inf"}.get
)
NAN = re.compile(r'(?<=[^\\]":) ?NaN\b')

Events = Iterator[tuple[str, Any]]


def is_json_lines(sample: str) -> bool:
    """Whether the text starts with a record on a line of its own, and not with a document."""
    first, _, rest = sample.strip().partition("\n")
    is_graph = re.search(r'"(nodes|links|edges|elements)"|^\{\s*"[^"]*":\s*[{[]', first)
    # A record with a long list in it may not end within the sample.
    is_cut = not rest and first.count("{") == 1 and first.count("[") > first.count("]")
    is_record = first.startswith("{") and (is_cut or first.rstrip().endswith("}"))
    return is_record and bool(rest or not is_graph)


def read_json_lines(upload: Upload) -> Table:
    records = Records(upload)
    for lines, numbers in upload.lines():
        records.extend(_objects(lines, numbers), numbers)
    return records.table()


def _objects(lines: list[str], numbers: range) -> list[dict[str, object]]:
    """Each line's object. One call decodes them all, and halving them finds a faulty line."""
    with suppress(ValueError, RecursionError):
        values = DECODER.decode("[" + ",\n".join([line.strip() or "{}" for line in lines]) + "]")
        if len(values) == len(lines) and set(map(type, values)) == {dict}:
            return list(values)
    if not (half := len(lines) // 2):
        raise InvalidInput(NO_OBJECT.format(f"line {numbers[0]}"))
    return _objects(lines[:half], numbers[:half]) + _objects(lines[half:], numbers[half:])


def read_json(upload: Upload) -> Table:
    return graph_table(_elements(upload), upload, is_json=True)


def _elements(upload: Upload) -> Elements:
    kinds = []
    try:
        events = ijson.basic_parse(ijson.from_iter(filter(None, _pieces(upload))))
        for kind in _lists(events, upload.reading, "", *next(events)):
            kinds.append(kind)
            for number, first in enumerate(_members(events), 1):
                yield kind, _fields(_value(_bounded(events), *first), kind, number), number
        next(events, None)  # Anything after the document is a fault.
    except (ijson.JSONError, RecursionError, ArithmeticError) as error:
        raise InvalidInput(
            f"the JSON is not valid ({str(error).splitlines()[0]}): correct it, or send the file "
            "again if it was cut short"
        ) from error
    if not kinds or len(set(kinds)) < len(kinds):
        raise InvalidInput(
            'the JSON must be a list of records, or an object with one list under "links" or '
            '"edges": save it so, as orient="records" does in pandas and node_link_data in networkx'
        )


def _pieces(upload: Upload) -> Iterator[bytes]:
    """The text with null for NaN, which networkx writes and ijson refuses."""
    rest = ""
    for piece in upload.pieces():
        whole, comma, rest = (rest + piece).rpartition(",")
        if len(rest) > MAX_LINE_CHARACTERS:
            raise TooLarge(TOO_LARGE)
        yield NAN.sub("null", whole + comma).encode()
    yield NAN.sub("null", rest).encode()


def _lists(events: Events, reading: Reading, key: str, event: str, value: Any) -> Iterator[str]:
    """The kind of each list, once it has opened. Cytoscape keeps the graph under "elements"."""
    if event == "start_array" and key in KINDS:
        yield KINDS[key]
    elif event == "start_map" and key in ("", "elements"):
        for _, inner in _members(events):
            yield from _lists(events, reading, inner or "unnamed", *next(events))
    elif (key, event) == ("directed", "boolean"):
        reading.directed = value
    else:
        _value(_bounded(events), event, value)


def _value(events: Events, event: str, value: Any) -> Any:
    if event == "start_map":
        return {key: _value(events, *next(events)) for _, key in _members(events)}
    return [_value(events, *each) for each in _members(events)] if event == "start_array" else value


def _members(events: Events) -> Events:
    return takewhile(lambda event: not event[0].startswith("end"), events)


def _bounded(events: Events) -> Events:
    yield from islice(events, MAX_RECORD_VALUES)
    raise TooLarge(TOO_LARGE)


def _fields(value: Any, kind: str, number: int) -> dict[str, Any]:
    fields = {"id": value} if kind == "node" and isinstance(value, str | int) else value
    if not isinstance(fields, dict):
        raise InvalidInput(NO_OBJECT.format(f"{kind} {number}"))
    # Cytoscape and graphology keep an element's fields one level down.
    for key in ("data", "attributes") if kind != "record" else ():
        if isinstance(fields.get(key), dict):
            fields = fields.pop(key) | fields
    if kind != "node":
        return fields
    ids = (fields[key] for key in ("id", "key", "name") if key in fields)
    return {"id": next(ids, str(number - 1))} | fields
