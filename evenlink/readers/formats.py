"""Open a source as a table: a frame as it is, and a file with the reader for its format."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path

import pyarrow as pa

from evenlink.errors import InvalidInput, TooLarge
from evenlink.readers.adjacency import read_adjacency_list
from evenlink.readers.archives import unpack
from evenlink.readers.binary import read_parquet, read_workbook
from evenlink.readers.delimited import read_delimited
from evenlink.readers.frames import Frame, frame_table
from evenlink.readers.gml import read_gml
from evenlink.readers.json_files import is_json_lines, read_json, read_json_lines
from evenlink.readers.matrix_market import read_matrix_market
from evenlink.readers.options import FileFormat, Options
from evenlink.readers.reading import Reading
from evenlink.readers.table import Batch, Table
from evenlink.readers.upload import Upload
from evenlink.readers.xml_files import read_xml

Source = str | PathLike[str] | Frame
"""The path of a file, or what `frames.py` takes."""

MAX_BYTES = 2 << 30
READERS: dict[FileFormat, Callable[[Upload], Table]] = {
    "csv": read_delimited,
    "adjlist": read_adjacency_list,
    "xlsx": read_workbook,
    "parquet": read_parquet,
    "jsonl": read_json_lines,
    "json": read_json,
    "mtx": read_matrix_market,
    "gml": read_gml,
    "graphml": read_xml,
    "gexf": read_xml,
}
XML_PROLOG = r"(?s)(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE(?:[^>\[]|\[.*?\])*+>|\s)*+"
# How each format begins. Those that have no reader would fail as text with a misleading message
# or, worse, pass for a table.
SIGNATURES = {
    "parquet": r"PAR1[\x00-\x08\x15\x19]",
    "xlsx": r"PK\x03\x04|\xd0\xcf\x11\xe0",
    "mtx": r"(?i)\s*%%?MatrixMarket\s",
    "graphml": XML_PROLOG + r"<(\w+:)?graphml[\s>]",
    "gexf": XML_PROLOG + r"<(\w+:)?gexf[\s>]",
    "json": r'(?:\s|//.*|```.*)*+(\{\s*["}]|\[\s*([{\]"]|\[\s*["\d]))',
    "gml": r'(?:\s|#.*|(?!graph\s*\[)\w+[ \t]+(?:"[^"]*"|[\d.]+))*+graph\s*\[',
    "Python's text for records, which is not JSON": r"[\s\[]*\{'.*':",
    "a picture or a PDF": r"\x89PNG|\xff\xd8\xff|GIF8[79]a|%PDF-",
    "compressed with xz, zstd, 7z or rar": r"\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a",
    "an Arrow, NumPy or SQLite file": r"ARROW1\0|\x93NUMPY|SQLite format 3\0",
    "HTML, or XML but not GraphML or GEXF": r"(?i)\s*<(\?xml|!doctype|html|table)",
    "in Pajek's format": r"(?i)(?:\s|%.*)*+\*(vertices|network)\s",
    "in Graphviz's format": r'(?:\s|//.*)*+(strict\s+)?(di)?graph\s*+("[^"]*"|\w*)\s*\{',
    "in UCINET's or GDF format": r"(?i)\s*(dl\s+n\s*=|nodedef>)",
}
# Nothing in the text tells these from a list of edges, but for a banner that may have been lost.
SUFFIXES: dict[str, FileFormat] = {".mtx": "mtx", ".adjlist": "adjlist"}


@contextmanager
def open_table(
    source: Source,
    options: Options,
    filename: str | None,
    max_bytes: int,
    bipartite: bool = False,
) -> Iterator[Table]:
    """The source's table, to be read within the block."""
    if not isinstance(source, str | PathLike):
        yield frame_table(source, options)
        return
    path = Path(source)
    reading = Reading()
    try:
        with ExitStack() as resources:
            name = filename or path.name
            upload = Upload(path, name, options, bipartite, max_bytes, reading, resources)
            parts = resources.enter_context(closing(unpack(upload)))
            if not (first := next(parts, None)):
                raise InvalidInput("the file is empty: fill it")
            reading.format = options.format or _format_of(first)
            table = READERS[reading.format](first)
            others = resources.enter_context(closing(_other_parts(parts, list(table.names))))
            table.batches = chain(table.batches, others)
            yield table
    except UnicodeError as error:
        raise InvalidInput(
            f"the file is not {reading.encoding or options.encoding} text: set `encoding` "
            "(Excel on Western Windows saves cp1252), or save the file as UTF-8",
            field="encoding",
            choices=["cp1252"],
        ) from error
    except (MemoryError, pa.ArrowCapacityError) as error:
        raise TooLarge("the file does not fit in memory: send fewer rows or columns") from error


def _format_of(upload: Upload) -> FileFormat:
    start = upload.start()
    text = start.decode(upload.encoding(), "replace").replace("\r", "\n")
    views = (text, start.decode("latin-1"))
    for name, signature in SIGNATURES.items():
        if not any(re.match(signature, view) for view in views):
            continue
        if name not in READERS:
            raise InvalidInput(
                f"the file is {name}, and cannot be read: save it in one of the formats "
                f"{', '.join(READERS)}, plain or in gzip or zip",
                field="format",
            )
        return "jsonl" if name == "json" and is_json_lines(text) else name
    return SUFFIXES.get(Path(upload.filename).suffix.lower(), "csv")


def _other_parts(parts: Iterator[Upload], names: list[str]) -> Generator[Batch]:
    """The rows of a table's later parts, each numbered within its own part."""
    for part in parts:
        with ExitStack() as resources:
            table = READERS[part.reading.format](replace(part, resources=resources))
            if sorted(table.names) != sorted(names):
                raise InvalidInput(f"'{part.filename}' has other columns than the first part")
            order = [table.names.index(name) if name else i for i, name in enumerate(names)]
            yield from (batch.select(order) for batch in table.batches)
