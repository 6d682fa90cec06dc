"""Trim, test and clean a whole column of text at a time."""

import unicodedata
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Ints, Mask
from evenlink.errors import InvalidInput
from evenlink.limits import MAX_ID_BYTES

# What str.strip removes. U+3000 is the last such character.
WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
SHEET_ERROR = r"#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!)"
# Both would merge different nodes into one.
SPOILED_ID = rf"^({SHEET_ERROR}|-?[\d.,]+[eE]\+\d+)$"

Place = Callable[[int], str]
"""Says where a row's cell is in the file, for messages."""


def refuse(faulty: Mask, place: Place, fault: str, field: str | None = None) -> None:
    """Raise `InvalidInput` for the first faulty row, if there is one."""
    if faulty.any():
        raise InvalidInput(f"{place(int(faulty.argmax()))} {fault}", field)


def as_mask(flags: pa.Array) -> Mask:
    return np.asarray(flags.to_numpy(zero_copy_only=False), bool)


def matches(cells: pa.Array, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(cells, pattern))


def trim(cells: pa.Array) -> pa.Array:
    return cells if _is_plain(cells) else pc.utf8_trim(cells, WHITESPACE)


def is_blank(cells: pa.Array) -> Mask:
    """Among text a null is not blank, since it stands for a value that cannot be a cell."""
    if pa.types.is_dictionary(cells.type):
        is_empty = pa.array(is_blank(cells.dictionary.cast(pa.string())), pa.bool_())
        return as_mask(is_empty.take(cells.indices).fill_null(True))
    if cells.type != pa.string():
        return as_mask(cells.is_null(nan_is_null=True))
    blank: Mask = np.diff(_offsets(trim(cells))) == 0
    return blank & as_mask(cells.is_valid()) if cells.null_count else blank


def rows_equal(columns: list[pa.Array], cells: list[str]) -> Mask:
    """Which rows have just these cells, once trimmed."""
    equal = np.ones(len(columns[0]), bool)
    for column, cell in zip(columns, cells, strict=True):
        # Ids of digits have no byte as high as a letter's, which is quick to see.
        if not equal.any() or (cell and _bytes(column).max(initial=0) < max(cell.encode())):
            return np.zeros_like(equal)
        equal &= as_mask(pc.equal(trim(column), cell)) if cell else is_blank(column)
    return equal


def clean_ids(cells: pa.Array, place: Place, may_be_empty: bool = False) -> pa.Array:
    """What `clean_id` makes of each cell. Refuses the first that is no id."""
    if not _is_plain(cells):
        cells = normalise(trim(cells))
        refuse(matches(cells, r"\x00"), place, "has a list or a NUL character: give one id")
        spoiled = "has a spreadsheet's error or a rounded number for an id: export ids as text"
        refuse(matches(cells, SPOILED_ID), place, spoiled)
    sizes = np.diff(_offsets(cells))
    if not may_be_empty:
        empty = "has no id: fill it in, or set `skip_incomplete`"
        refuse(sizes == 0, place, empty, "skip_incomplete")
    refuse(sizes > MAX_ID_BYTES, place, f"has an id of over {MAX_ID_BYTES:,} bytes: shorten it")
    return cells


def are_clean_ids(cells: pa.Array) -> bool:
    """Whether a frame's integers or categories are ids as they stand, told without their text."""
    if cells.null_count or not pa.types.is_dictionary(cells.type):
        return not cells.null_count and pa.types.is_integer(cells.type)
    labels = cells.dictionary.cast(pa.string())
    with suppress(InvalidInput):
        return bool(clean_ids(labels, str).equals(labels))
    return False


def normalise(cells: pa.Array) -> pa.Array:
    # Every part of NFC text is NFC, so one test clears the whole column. Arrow's own
    # normaliser follows another version of Unicode than `clean_id` does.
    if unicodedata.is_normalized("NFC", _bytes(cells).tobytes().decode()):
        return cells
    encoded = cells.dictionary_encode()
    distinct = [unicodedata.normalize("NFC", text) for text in encoded.dictionary.to_pylist()]
    return pa.array(distinct, pa.string()).take(encoded.indices)


def _is_plain(cells: pa.Array) -> bool:
    """Whether all is ASCII without a space, '#' or '+', and so needs no closer look."""
    content = _bytes(cells)
    # Seen as signed, the bytes past ASCII are below zero.
    return not content.size or bool(content.view(np.int8).min() > ord("+"))


def _offsets(cells: pa.Array) -> Ints:
    if not len(cells):
        return np.zeros(1, np.int32)
    return np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)


def _bytes(cells: pa.Array) -> Ints:
    offsets = _offsets(cells)
    return np.frombuffer(cells.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
