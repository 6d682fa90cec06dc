"""Delimited text. Arrow parses it, a block of whole rows at a time."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from evenlink.errors import InvalidInput, TooLarge
from evenlink.readers.grid import grid_table, row_widths
from evenlink.readers.header import Expected
from evenlink.readers.separator import find_separator
from evenlink.readers.table import Batch, Table
from evenlink.readers.upload import MAX_LINE_CHARACTERS, Upload

THREADS = 4  # More would wait for the one thread that decodes the text and checks the cells.
MAX_COLUMNS = 16_384  # As many as Excel has.
MAX_BLOCK_CELLS = 1 << 26  # Padding short rows to one wide row must not fill the memory.
FIRST_BLOCK_CHARACTERS = 1 << 12  # Small, since it is parsed before the width is known.
# Arrow takes one character, so this one stands in for "::".
DELIMITERS = {"::": "\x1f"}
QUOTED = r'"(?:[^"]++|"")*+"'
EXCEL_HINT = re.compile(r'"?sep=([,;\t|:^~ ])"?[,;\t ]*\n', re.IGNORECASE)
# The comments at the top are prose, where a quote opens no cell.
PROSE = re.compile(r"\A(?: *[#%/]+[ \t].*\n|\s*\n)*")
# Among tabs few programs quote cells, so a title such as "Blue" Monday stands as it is.
QUOTE_IN_A_TITLE = re.compile(r'(?<![^\t\n])"[^"\t\n\\]+"(?!"| *(?:[\t\n]|$))[^\t\n]*')


def read_delimited(upload: Upload) -> Table:
    sample = next(upload.blocks(1 << 16), "")
    hint = EXCEL_HINT.match(sample)
    upload.reading.skip("comment", bool(hint))
    separator = upload.reading.separator = upload.options.separator or (
        hint[1] if hint else find_separator(sample, Expected(upload.options))
    )
    return grid_table(parse_text(upload, separator, skip=bool(hint)), upload, "line", sample)


def parse_text(upload: Upload, separator: str, skip: int) -> Iterator[Batch]:
    """The rows after `skip` lines, with null for the cells that a short row lacks."""
    width = 1
    # A refusal abandons this generator, and a pool that the garbage collector ends can deadlock.
    pool = upload.resources.enter_context(ThreadPoolExecutor(THREADS))
    # Each block starts with the width that was usual in the last one to end.
    blocks = _whole_rows(upload, separator, skip)
    jobs = (pool.submit(_parse_rows, *block, separator, width) for block in blocks)
    running = deque(islice(jobs, 1))
    while running:
        batch = running.popleft().result()
        width = sum(2 * cells.null_count <= len(cells) for cells in batch.columns)
        running.extend(islice(jobs, 2 * THREADS - len(running)))
        yield batch


def _whole_rows(upload: Upload, separator: str, skip: int) -> Iterator[tuple[bytes, range, bool]]:
    """Rows that Arrow can take, their lines, and whether the last lacked its line end."""
    lines = range(skip + 1)
    unfinished = ""
    for count, block in enumerate(upload.blocks(FIRST_BLOCK_CHARACTERS, skip)):
        if not count:
            block = PROSE.sub(lambda prose: prose[0].replace('"', ""), block)
        if '"' in block and not upload.options.quotes:
            block = _with_bare_quotes(block, separator)
        is_cut = not block.endswith("\n")
        rows, unfinished = _sound_rows(unfinished + block + "\n" * is_cut, separator)
        if content := _tidy(rows, separator).encode():
            line_ends = np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))
            lines = range(lines.stop, lines.stop + line_ends)
            yield content, lines, is_cut and not unfinished
        if len(unfinished) > MAX_LINE_CHARACTERS:
            break
    if unfinished:
        raise _open_quote(lines.stop)


def _open_quote(line: int) -> InvalidInput:
    return InvalidInput(
        f"line {line} opens a quote that is not closed at the end of its cell: close it and write "
        'a quote inside a quoted cell as "", or set `quotes=false` if no cell is quoted',
        field="quotes",
    )


def _with_bare_quotes(block: str, separator: str) -> str:
    """The rows with quotes round each cell that holds one, so that those stay as they are."""
    mark, _ = _patterns(separator)
    cell = re.compile(rf"(?m)(?:^|(?<={mark}))(?:(?!{mark}).)++")
    return cell.sub(lambda found: _quoted(found) if '"' in found[0] else found[0], block)


def _quoted(cell: re.Match[str]) -> str:
    return '"' + cell[0].replace('"', '""') + '"'


def _sound_rows(block: str, separator: str) -> tuple[str, str]:
    """The rows whose quotes are sound, and the rest. Arrow lets an open quote swallow rows."""
    mark, padding = _patterns(separator)
    # Arrow's patterns are far quicker than Python's, but cannot say how far they got.
    regular = rf'^(?:(?:"(?:[^"]|"")*"|[^"\n]*?)(?:{mark}|\n))*$'
    if '"' not in block or pc.match_substring_regex(pa.scalar(block.encode()), regular).as_py():
        return block, ""
    if separator == "\t":
        block = QUOTE_IN_A_TITLE.sub(_quoted, block)
    cell = rf'(?:{padding}{QUOTED}{padding}|(?!{padding}")(?:(?!{mark}).)*+)'
    sound = re.compile(rf"\A(?:{cell}(?:{mark}{cell})*+\n)*+")
    # MySQL and Spark write a quote inside a cell as \".
    escaped = re.sub(r'\\["\\]', lambda found: '""' if '"' in found[0] else found[0], block)
    rows = max((sound.findall(version)[0] for version in dict.fromkeys((block, escaped))), key=len)
    return rows, block[len(rows) :]


def _tidy(rows: str, separator: str) -> str:
    """The rows with one character between cells, and no padding around quotes."""
    if separator not in (" ", "::") and not ('"' in rows and (' "' in rows or '" ' in rows)):
        return rows
    mark, padding = _patterns(separator)
    quoted = re.compile(rf"(?m)(?:^|(?<={mark})){padding}({QUOTED}){padding}")
    pieces = quoted.split(rows) if '"' in rows else [rows]
    # The text has no NUL, so one can hold the place of each quoted cell.
    outside = "\0".join(pieces[::2]).replace(separator, DELIMITERS.get(separator, separator))
    if separator == " ":
        outside = outside.replace("\t", " ")
        while "  " in outside:
            outside = outside.replace("  ", " ")
        outside = outside.replace("\n ", "\n").replace(" \n", "\n").lstrip(" ")
    pieces[::2] = outside.split("\0")
    return "".join(pieces)


def _patterns(separator: str) -> tuple[str, str]:
    """What parts two cells, and what may stand around a quoted one."""
    if separator == " ":
        return r"[ \t]", ""
    return "::" if separator == "::" else f"[{re.escape(separator)}]", " *+"


def _parse_rows(content: bytes, lines: range, is_cut: bool, separator: str, width: int) -> Batch:
    """The rows, each with the line where it starts, since a quoted cell may span lines."""
    delimiter = DELIMITERS.get(separator, separator)
    columns = _parse([content], len(lines), delimiter, width)
    if len(columns[0]) == len(lines):
        return Batch(columns, np.arange(lines.start, lines.stop), is_cut)
    spans = 1 + np.sum([pc.count_substring(c, "\n").fill_null(0) for c in columns], axis=0)
    starts = np.cumsum(spans) - spans
    texts = content.decode().replace(delimiter, separator).split("\n")
    widths = row_widths(columns)
    for row in np.flatnonzero(spans > 1):
        spanned = filter(str.strip, texts[starts[row] : starts[row] + spans[row]])
        # If each line would be a whole row, two stray quotes have joined them.
        if all(len(text.split(separator.strip(" ") or None)) == widths[row] for text in spanned):
            raise _open_quote(lines[starts[row]])
    return Batch(columns, starts + lines.start, is_cut)


def _parse(rows: Iterable[bytes], count: int, delimiter: str, width: int) -> list[pa.Array]:
    """As many columns as the widest of the `count` lines has, and at least `width`."""
    if width > MAX_COLUMNS or width * count > MAX_BLOCK_CELLS:
        raise TooLarge(f"a row has {width:,} cells, which is too many: delete some columns")
    ragged: list[csv.InvalidRow] = []

    def set_aside(row: csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    content = b"".join(rows)
    names = list(map(str, range(width)))
    table = csv.read_csv(
        pa.BufferReader(content),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content)),
        csv.ParseOptions(
            delimiter=delimiter, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        csv.ConvertOptions(default_column_type=pa.string(), check_utf8=False),
    )
    columns = [column.chunk(0) for column in table.combine_chunks().columns]
    if not ragged:
        return columns
    # Arrow takes rows of one width, so the others are padded, parsed apart and put back in place.
    widths = np.array([width] * len(table) + [row.actual_columns for row in ragged])
    widest = max(int(widths.max()), width)
    padded = (f"{row.text}{delimiter * (widest - row.actual_columns)}\n".encode() for row in ragged)
    others = _parse(padded, count, delimiter, widest)
    columns += [pa.repeat("", len(table))] * (widest - width)
    places = [row.number - 1 for row in ragged]
    order = np.argsort(np.concatenate([np.delete(np.arange(len(widths)), places), places]))
    merged = map(pa.concat_arrays, zip(columns, others, strict=True))
    return [pc.if_else(widths > i, cells, None).take(order) for i, cells in enumerate(merged)]
