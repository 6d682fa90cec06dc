"""Cells that hold lists: a source's own, or text as JSON and Python write them."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Mask
from evenlink.readers.cells import matches, trim
from evenlink.readers.convert import LIST_MARK
from evenlink.readers.table import Column

QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\["'\\ntrxuU])*+'"""
ENTRY = re.compile(rf"{QUOTED}|-?\d[\d.]*+(?:[eE][+-]?\d++)?")
# A tuple or a set needs quotes, since (1995) is a year. NumPy prints no commas.
WRITTEN_LIST = re.compile(rf"(\[|[({{](?=['\"]))\s*(({ENTRY.pattern})[\s,]*+)*+[\])}}]")


def holds_lists(sample: Sequence[str]) -> bool:
    """Whether any cell was a list in its source, or most are written as one."""
    cells = list(filter(None, sample))
    written = sum(bool(WRITTEN_LIST.fullmatch(cell)) for cell in cells)
    return any(cell.endswith(LIST_MARK) for cell in cells) or 2 * written > len(cells)


def split_lists(column: Column, separator: str = LIST_MARK) -> pa.ListArray:
    """Each cell's entries, trimmed and without the empty ones. Plain text is a list of one."""
    cells = trim(column.text)
    if (is_written := matches(cells, r"""^(\[|[({]['"])[^\x00]*$""")).any():
        texts = map(_with_marks, cells.filter(is_written).to_pylist())
        cells = pc.replace_with_mask(cells, pa.array(is_written), pa.array(texts, pa.string()))
        if separator == LIST_MARK:
            fault = 'begins as a list but is none: write it as JSON, such as ["tea", "jam"]'
            column.refuse(np.asarray(cells.is_null()), fault)
        cells = pc.coalesce(cells, column.text)
    lists = pc.split_pattern(pc.replace_substring(cells, LIST_MARK, separator), separator)
    entries = trim(lists.flatten())
    return with_entries(lists, entries, np.asarray(pc.not_equal(entries, "")))


def with_entries(lists: pa.ListArray, entries: pa.Array, kept: Mask) -> pa.ListArray:
    """The lists with these entries in place of their own, less those that are not `kept`."""
    kept_before = np.cumulative_sum(kept, dtype=np.int32, include_initial=True)
    return pa.ListArray.from_arrays(kept_before[lists.offsets.to_numpy()], entries.filter(kept))


def with_blank_if_empty(lists: pa.ListArray) -> pa.ListArray:
    """Each empty list gets one blank entry, so that it still has a row once lists are flattened."""
    return pc.if_else(pc.equal(lists.value_lengths(), 0), pa.scalar([""], lists.type), lists)


def _with_marks(text: str) -> str | None:
    """A written list as a source's own would be, or None if it is not sound."""
    with suppress(ValueError, SyntaxError):
        if WRITTEN_LIST.fullmatch(text):
            # Encoding it refuses half of an escaped character.
            return LIST_MARK.join(map(_unquoted, ENTRY.findall(text))).encode().decode()
    return None


def _unquoted(entry: str) -> str:
    if "\\" in entry:
        return str(json.loads(entry) if entry[0] == '"' else ast.literal_eval(entry))
    return entry[1:-1] if entry[0] in "\"'" else entry
