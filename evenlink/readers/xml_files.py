"""GraphML and GEXF, as networkx, igraph, Gephi and yEd write them.

Both declare their attributes, and then give values to nodes and edges, so one handler reads both.
"""

import re
from dataclasses import dataclass, field
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl

from defusedxml import DefusedXmlException
from defusedxml.expatreader import DefusedExpatParser

from evenlink.errors import InvalidInput, TooLarge
from evenlink.readers.graph_file import KEYS, Elements, graph_table
from evenlink.readers.options import is_text_encoding
from evenlink.readers.table import Table
from evenlink.readers.upload import MAX_LINE_CHARACTERS, Upload

MAX_DEPTH = 200  # Far deeper than any graph file nests.
GEXF_FIELDS = ("label", "weight", "kind", "timestamp", "start")
DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w.-]+)["']""")


@dataclass(slots=True)
class Tag:
    name: str
    attributes: dict[str, str]
    line: int
    text: list[str] = field(default_factory=list)
    values: dict[str, object] = field(default_factory=dict)  # What its children gave it.


class Handler(ContentHandler):
    """Collects in `ended` the nodes and edges whose tags have ended."""

    def __init__(self, parser: DefusedExpatParser, is_gexf: bool) -> None:
        self.parser = parser
        self.inline = GEXF_FIELDS if is_gexf else ()
        self.path = [Tag("", {}, 0)] * 2
        self.titles: dict[tuple[str, str], str] = {}  # By GEXF's class, if any, and by id.
        self.defaults: dict[str, dict[str, object]] = {"node": {}, "edge": {}}
        if is_gexf:
            self.defaults["edge"]["weight"] = "1"  # Gephi leaves it out.
        self.ended: list[tuple[str, dict[str, object], int]] = []
        self.unended = 0  # Characters since a tag last ended.
        self.directions: set[str | None] = set()  # What the graph and its edges declare.

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        line = self.parser.getLineNumber() or 0
        self.path.append(Tag(name.rpartition(":")[2], dict(attrs.items()), line))
        if len(self.path) > MAX_DEPTH:
            raise TooLarge(f"line {line} is over {MAX_DEPTH} elements deep: flatten it")

    def characters(self, content: str) -> None:
        if self.path[-1].name in ("data", "default"):
            self.path[-1].text.append(content)

    def endElement(self, name: str) -> None:
        self.unended = 0
        tag = self.path.pop()
        parent = self.path[-1]
        given = tag.attributes
        match tag.name:
            case "default" | "data":
                key = given.get("key", "default")
                parent.values[self.titles.get(("", key), key)] = "".join(tag.text)
            case "attvalue":
                owner = self.path[-2]
                key = given.get("for", given.get("id", ""))
                title = self.titles.get((owner.name, key), key)
                value = given.get("value", "")
                if owner.values.setdefault(title, value) != value:
                    owner.values[title] = {}  # It changes over time, so it is no one value.
            case "key" | "attribute":
                key = given.get("id", "")
                scope = parent.attributes.get("class", "")
                title = given.get("attr.name") or given.get("title") or key
                self.titles[scope, key] = title
                for kind, defaults in self.defaults.items():
                    if "default" in tag.values and given.get("for", scope) in (kind, "all", ""):
                        defaults[title] = tag.values["default"]
            case "node" | "edge":
                # The ids in the tag come first, and no attribute of the same name replaces them.
                own = {key: given.get(key, "") for key in KEYS[tag.name]}
                inline = {key: given[key] for key in self.inline if key in given}
                fields = own | self.defaults[tag.name] | inline | tag.values | own
                self.ended.append((tag.name, fields, tag.line))
                if given.get("directed") == "true" or given.get("type") == "directed":
                    self.directions.add("directed")
            case "graph" if "graph" not in parent.values:
                self.directions.add(given.get("edgedefault", given.get("defaultedgetype")))
                if parent.name == "graphml":
                    parent.values["graph"] = tag.line
            case "graph" | "hyperedge":
                raise InvalidInput(
                    f"line {tag.line} has a hyperedge or a second graph: send one graph, "
                    "whose edges have two ends"
                )


def read_xml(upload: Upload) -> Table:
    return graph_table(_elements(upload), upload)


def _elements(upload: Upload) -> Elements:
    parser = DefusedExpatParser(forbid_dtd=True)
    parser.setContentHandler(handler := Handler(parser, upload.reading.format == "gexf"))
    declared = DECLARED_ENCODING.match(upload.start())
    encoding = declared[1].decode() if declared else "utf-8"
    pieces = upload.pieces(encoding if is_text_encoding(encoding) else "utf-8")
    try:
        for count, piece in enumerate(pieces):
            handler.unended += len(piece)
            parser.feed(piece if count else piece.lstrip(" \t\n"))
            # Expat reads an unfinished tag again with each piece.
            if handler.unended > 2 * MAX_LINE_CHARACTERS:
                raise TooLarge(f"line {parser.getLineNumber()} has a huge tag: shorten it")
            yield from handler.ended
            handler.ended.clear()
        parser.close()
        if handler.directions & {"directed", "undirected", "mutual"}:
            upload.reading.directed = "directed" in handler.directions
        yield from handler.ended
    except DefusedXmlException as error:
        raise InvalidInput("the XML has a DOCTYPE, which can name files: delete it") from error
    except SAXParseException as error:
        raise InvalidInput(
            f"line {error.getLineNumber()} is not well-formed XML ({error.getMessage()}): "
            "correct it, or send the file again if it was cut short"
        ) from error
