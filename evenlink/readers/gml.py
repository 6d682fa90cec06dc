"""GML. igraph reads its ids as floats and networkx refuses repeated edges, so it is parsed here."""

import html
import re
from collections.abc import Iterator
from itertools import chain

from evenlink.errors import InvalidInput
from evenlink.readers.graph_file import KEYS, Elements, graph_table
from evenlink.readers.reading import Reading
from evenlink.readers.table import Table
from evenlink.readers.upload import MAX_LINE_CHARACTERS, Upload

TOKEN = re.compile(r'"[^"]*"?|[\[\]\n]|#.*|[^\s\[\]"]+')
KEY = re.compile(r"[^\W\d][\w.-]*")
# Without its semicolon, "&copy" in a web address is no entity.
ENTITY = re.compile(r"&#?\w{1,32};")
NOT_GML = (
    "the GML at line {} has a key without a value, or an open quote or bracket: "
    "correct it, or send the file again if it was cut short"
)


def read_gml(upload: Upload) -> Table:
    return graph_table(_elements(_tokens(upload), upload.reading), upload)


def _elements(tokens: Iterator[tuple[str, int]], reading: Reading) -> Elements:
    depth = graphs = start = line = 0
    outer = kind = ""  # The keys of the two outermost brackets that are open.
    fields: dict[str, list[object]] = {}
    for key, line in tokens:
        if key == "]" and depth:
            depth -= 1
            if depth == 1 and outer == "graph" and kind in KEYS:
                # A key that comes twice is GML's way to write a list.
                values = {name: each if len(each) > 1 else each[0] for name, each in fields.items()}
                yield kind, KEYS[kind] | values, start
            continue
        value, _ = next(tokens, ("]", line))
        if value == "]" or not KEY.fullmatch(key):
            raise InvalidInput(NOT_GML.format(line))
        if depth == 0:
            outer = key
            graphs += key == "graph" and value == "["
        elif depth == 1:
            kind = key
            fields = {}
            start = line
            if (outer, key) == ("graph", "directed"):
                reading.directed = _text(value) == "1"
        elif depth == 2:
            fields.setdefault(key, []).append({} if value == "[" else _text(value))
        depth += value == "["
    if depth:
        raise InvalidInput(NOT_GML.format(line))
    if graphs != 1:
        raise InvalidInput(f"the GML holds {graphs} graphs: send a file with one")


def _tokens(upload: Upload) -> Iterator[tuple[str, int]]:
    line = 1
    unfinished = ""
    for piece in chain(upload.pieces(), ["\n"]):
        text = unfinished + piece
        tokens = TOKEN.findall(text)
        # A token that reaches the end of a piece may go on in the next.
        unfinished = tokens.pop() if tokens and text.endswith(tokens[-1]) else ""
        for token in tokens:
            if token[0] not in "#\n":
                yield token, line
            line += token.count("\n")
        if len(unfinished) > MAX_LINE_CHARACTERS:
            break
    if unfinished != "\n":
        raise InvalidInput(NOT_GML.format(line))


def _text(token: str) -> str:
    if token[0] != '"':
        return "" if token.lower() == "nan" else token
    return ENTITY.sub(lambda entity: html.unescape(entity[0]), token[1:-1])
