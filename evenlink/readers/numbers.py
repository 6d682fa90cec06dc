"""Numbers as people write them, with either decimal mark."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Floats
from evenlink.errors import InvalidInput
from evenlink.readers.cells import Place, matches, trim
from evenlink.readers.convert import column_text

SPACERS = " '’"
CURRENCY_CODES = "USD|EUR|GBP|JPY|CNY|INR|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|CZK|HUF|RON|TRY|BRL|MXN"
CURRENCY_CODES += "|ZAR|KRW|SGD|HKD|TWD|THB|IDR|MYR|AED|SAR|ILS|UAH|RUB|ARS|CLP|COP|NGN"
# A code needs its space, since USD12 may be a product's.
CURRENCY = rf" ?\p{{Sc}} ?|^({CURRENCY_CODES}) | ({CURRENCY_CODES})$"
# A currency, and the ways to write a minus. Without decimals, (1995) and 2010- are years.
SPELLINGS = {CURRENCY: "", "−": "-", r"^\((.*[.,]\d+)\)$|^(.*[.,]\d+)-$": r"-\1\2"}
NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")
TRUTHS = {"true": 1, "false": 0, "yes": 1, "no": 0}


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def parse_numbers(
    cells: pa.Array, decimal: str | None, place: Place, separator: str | None = None
) -> Floats:
    """Each cell's number, or NaN. Refuses `1,234` unless `decimal` or another cell settles it.

    `1.234` is refused too beside a currency, and among semicolons, which are usual where a point
    marks thousands.
    """
    if pa.types.is_dictionary(cells.type):
        cells = column_text(cells)
    if cells.type != pa.string() or decimal == "." or not (decimal or separator == ";"):
        with suppress(pa.ArrowInvalid):
            return cast_numbers(cells)
    if decimal:
        return _parse(cells, decimal)
    point, comma = _parse(cells, "."), _parse(cells, ",")
    has_point, has_comma = ~np.isnan(point), ~np.isnan(comma)
    shows_point, shows_comma = (has_point & ~has_comma).any(), (has_comma & ~has_point).any()
    if shows_point != shows_comma:
        return point if shows_point else comma
    doubtful = has_point & has_comma & (point != comma)
    if not shows_comma and separator != ";":
        doubtful &= matches(cells, f",|{CURRENCY}")
    if doubtful.any():
        first = int(doubtful.argmax())
        raise InvalidInput(
            f"{place(first)} could be {point[first]:g} or {comma[first]:g}: "
            "set `decimal` to the file's decimal mark, '.' or ','",
            field="decimal",
        )
    return np.where(has_point, point, comma)


def parse_signs(cells: pa.Array) -> Floats:
    """The sign of each cell's number, or NaN. It is the same under either decimal mark."""
    with suppress(pa.ArrowInvalid):
        return np.sign(cast_numbers(cells))
    return np.sign(np.fmin(_parse(cells, "."), _parse(cells, ",")))


def _parse(cells: pa.Array, decimal: str) -> Floats:
    encoded = cells.dictionary_encode()
    text = trim(pc.utf8_normalize(encoded.dictionary, "NFKC"))
    for written, plain in SPELLINGS.items():
        text = pc.replace_substring_regex(text, written, plain)
    spacer = f"[{SPACERS}{',' if decimal == '.' else '.'}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({spacer}\d{{3}})+)"
    number = rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d{{1,3}})?$"
    text = pc.if_else(pc.match_substring_regex(text, number), text, "nan")
    text = pc.replace_substring(pc.replace_substring_regex(text, spacer, ""), ",", ".")
    return np.asarray(cast_numbers(text)[encoded.indices.to_numpy()])


def cast_numbers(cells: pa.Array) -> Floats:
    """Raises `ArrowInvalid` unless every cell is a number as programs write them."""
    # Arrow works through a whole column before it reports that some cell is no number.
    cells[:16].cast(pa.float64(), safe=False)
    numbers = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(numbers), numbers, np.nan)
