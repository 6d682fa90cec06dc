"""Which of a grid's first rows are comments, titles, the header and data."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from evenlink.errors import InvalidInput
from evenlink.readers.names import (
    IDS,
    KNOWN,
    SOURCES,
    TARGETS,
    column_number,
    is_unnamed,
    side_of,
    stem,
    untyped,
)
from evenlink.readers.numbers import is_number
from evenlink.readers.options import EdgeOptions, NodeOptions, Options
from evenlink.readers.reading import Reading

MAX_TITLES = 20
MATRIX_EVIDENCE_ROWS = 5  # Fewer rows of edges could match the header by chance.
COMMENT_MARKS = ("#", "%", "//")
ROLES = SOURCES | TARGETS | IDS
# The line that SQL shells and Markdown draw under a header.
RULE = re.compile(r"(?=.*---)[-+|: ]+")


class Row(NamedTuple):
    line: int
    cells: list[str]  # Trimmed.

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def start(self) -> int:
        """The index of the first cell that is not blank."""
        return next(i for i, cell in enumerate(self.cells) if cell)


class Expected:
    """What the options lead us to expect of a header."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.supplied = False
        """Whether the options name the columns."""
        self.matrix: bool | None = False
        """None where the table may turn out to be a matrix."""
        self.ids: list[str | None]
        """The option for each column of ids."""
        asked = options.asked_columns()
        if isinstance(options, NodeOptions):
            names = options.names or []
            keys = (i for i, n in enumerate(names, 1) if untyped(n) == untyped(options.id or "id"))
            self.ids = [str(next(keys, options.id or 1))]
            self.supplied = bool(names)
            asked += names
        elif isinstance(options, EdgeOptions):
            self.ids = [options.source, options.target]
            self.matrix = bool(options.matrix) if any(self.ids) else options.matrix
        else:
            self.ids = [options.node, options.target]
            asked += ["node", "rank"]
        self.asked = {untyped(name) for name in asked if name and not is_number(name)} - {"none"}

    def knows(self, cell: str) -> bool:
        return stem(cell) in KNOWN or untyped(cell) in self.asked

    def names_ids(self, cells: list[str]) -> bool:
        """Whether these cells have a name for every column of ids."""
        usual = IDS if len(self.ids) == 1 else ROLES - {"id"}
        named = sum(stem(cell) in usual or untyped(cell) in self.asked for cell in cells)
        has_both_sides = set(map(side_of, cells)) >= {"user", "item"}
        return sum(map(bool, cells)) > 1 and (named >= len(self.ids) or has_both_sides)


def split_header(
    rows: list[Row], expected: Expected, reading: Reading, unit: str
) -> tuple[Row | None, list[Row]]:
    """The header among a file's first non-blank rows, if it has one, and the rows of data."""
    comments = _count_comments(rows, expected, spaced=reading.separator == " ")
    above, rows = rows[:comments], rows[comments:]
    if not rows:
        raise InvalidInput("the file is empty but for comments: upload one with rows")
    header = None
    if expected.options.header is not False:
        titles = _count_titles(rows, expected)
        top, below = rows[titles], rows[titles + 1 :]
        # R and aligned text leave a matrix's corner out.
        for corner in ([], [""]) if expected.matrix is not False else ():
            if _heads_matrix(corner + top.cells, below):
                top, reading.matrix = Row(top.line, corner + top.cells), True
        verdict = expected.options.header or reading.matrix or _is_header(top, below, expected)
        if not verdict and above and (header := _commented_header(above[-1], rows, expected)):
            comments -= 1
        elif verdict is None:
            raise InvalidInput(
                f"{unit} {top.line} could be column names or the first row of data: set `header` "
                "to true or false, and `skip_lines` if it is a title",
                field="header",
            )
        elif verdict:
            _refuse_title(top, below, expected, unit)
            reading.skip("title", titles)
            header, rows = top, below
            if rows and RULE.fullmatch("".join(rows[0].cells)):
                comments, rows = comments + 1, rows[1:]
    reading.skip("comment", comments)
    reading.header = header is not None
    return header, rows


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells, and the larger in a tie."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _count_comments(rows: list[Row], expected: Expected, spaced: bool) -> int:
    marked = [row.cells[0].startswith(COMMENT_MARKS) for row in rows]
    count = [*marked, False].index(False)
    below = rows[count:]
    if below and expected.names_ids(below[0].cells):
        return count
    over_numbers = bool(below) and is_number(below[0].cells[0])
    counts_up = all(row.cells[0] == str(i) for i, row in enumerate(below[:3], 1))
    width = usual_width(below or rows)
    for i, row in enumerate(rows[:count]):
        if row.filled < 2 or len(row.cells) != width:
            continue
        first, second = row.cells[:2]
        # A spreadsheet's "#" heads a column of row numbers.
        if first == "#" and not spaced and counts_up:
            return i
        # "#rust,#go" and "#7,8" look like rows, unlike "# a note", or "#a,b" above numbers.
        is_joined = re.match(r"[#%/]+[^#%/\s]", first)
        if is_joined and (not over_numbers or (first[0] == "#" and is_number(second))):
            return i
    return count


def _commented_header(comment: Row, rows: list[Row], expected: Expected) -> Row | None:
    """A last comment such as "# source,target", as numpy and SNAP write their headers."""
    first = comment.cells[0].lstrip("#%/ ")
    cells = [first] * bool(first) + comment.cells[1:]
    fits = len(cells) == usual_width(rows) and expected.names_ids(cells)
    return Row(comment.line, cells) if fits and expected.knows(cells[0]) else None


def _count_titles(rows: list[Row], expected: Expected) -> int:
    top = rows[: MAX_TITLES + 1 if expected.options.skip_lines is None else 1]
    # A row of one cell is a title, unless it heads one column beside an unnamed index.
    is_wide = [row.filled > 1 or (len(row.cells) == 2 and is_unnamed(row.cells[0])) for row in top]
    first = is_wide.index(True) if any(is_wide) else 0
    # A title of several cells shows only by the header under it: one with names for the ids, or
    # else the last row of words above the numbers.
    named = [i for i, row in enumerate(top) if expected.names_ids(row.cells)]
    numeric = [is_number(row.cells[row.start]) for row in top]
    last_words = numeric.count(False) - 1 if any(numeric) and numeric == sorted(numeric) else 0
    at = named[0] if named else last_words
    above = top[first : max(at, 0)]
    if not above or any(all(map(is_number, row.cells[:2])) for row in above):
        return first
    if _is_set_apart(top[at - 1 :]) and (named or not any(map(expected.knows, above[0].cells))):
        return at
    # "ana,user" has a known word too, so the first cell must be one.
    is_named = named and expected.knows(top[at].cells[top[at].start])
    is_unlike = all(row.filled != top[at].filled for row in above)
    return at if is_named and (is_unlike or expected.options.header) else first


def _is_set_apart(rows: list[Row]) -> bool:
    """Whether a blank line follows the first row, and none the second."""
    gaps = [low.line > high.line + 1 for high, low in pairwise(rows[:3])]
    return gaps[:1] == [True] and not any(gaps[1:])


def _refuse_title(top: Row, below: list[Row], expected: Expected, unit: str) -> None:
    """Refuse a header that nothing vouches for, if the row under it could be the real one."""
    if expected.options.skip_lines is not None or len(below) < 2 or expected.matrix:
        return
    words = list(filter(None, below[0].cells))
    if any(map(expected.knows, top.cells)) or re.search(r"\b\d", " ".join(words)):
        return
    looks_named = any(stem(cell) in ROLES for cell in words[:2])
    over_numbers = any(map(is_number, below[1].cells))
    if looks_named or over_numbers or _is_set_apart([top, *below[:2]]):
        raise InvalidInput(
            f"the column names could be in {unit} {top.line} or {below[0].line}: set `skip_lines` "
            f"to {top.line - 1} or {below[0].line - 1}",
            field="skip_lines",
        )


def _heads_matrix(header: list[str], rows: list[Row]) -> bool:
    """Whether the rows, which may be only the first few, are labelled by the header's cells."""
    corner = min((row.start for row in rows), default=0)
    names = set(header[corner + 1 :]) - {""}
    labels = {row.cells[corner] for row in rows}
    return (
        len(names) > 1
        and labels <= names
        and len(labels) == len(rows) >= min(len(names), MATRIX_EVIDENCE_ROWS)
        and max(len(row.cells) for row in rows) >= len(header)
        and not is_number(header[corner])
    )


def _is_header(row: Row, below: list[Row], expected: Expected) -> bool | None:
    """None where it could be either."""

    def column(index: int) -> list[str]:
        others = (other.cells for other in below if other.cells != row.cells)
        return [cells[index] for cells in others if index < len(cells) and cells[index]]

    used = [i for i, cell in enumerate(row.cells) if cell]
    numbers = list(filter(is_number, row.cells))
    if expected.matrix:
        # Labels differ from each other, so numbers that repeat are a matrix's first row.
        return not is_number(row.cells[0]) or (None if len(set(numbers)) == len(used) else False)
    # pandas calls columns 0, 1, 2 until they are given names.
    counts_up = numbers == list(map(str, range(len(used))))
    if used[0] > 0 and column(used[0] - 1):
        # It stands over an unnamed index, or is a row that lacks its id.
        is_named = any(map(expected.knows, row.cells)) or not (numbers or expected.supplied)
        return True if is_named or counts_up else None
    asked = [column_number(name) for name in expected.ids if name]
    ids = [i for i in dict.fromkeys([*asked, *used]) if i is not None and i in used]
    ids = ids[: len(expected.ids)]
    numeric = [is_number(row.cells[i]) for i in ids]
    over_numbers = [bool(column(i)) and all(map(is_number, column(i))) for i in ids]

    if all(numeric):
        return None if counts_up and below and not all(over_numbers) else False
    known = [i for i in used if expected.knows(row.cells[i])]
    # Beside the ids, "friend" or "user" may be a value, as is any word that comes again below.
    doubtful = ROLES - {"id"} - expected.asked
    beside = (
        [] if expected.supplied else [i for i in known if untyped(row.cells[i]) not in doubtful]
    )
    telling = [i for i in known if i in ids] + beside[:20]
    if any(row.cells[i] not in column(i) for i in telling):
        return True
    if any(over and not number for over, number in zip(over_numbers, numeric, strict=True)):
        return None if any(numeric) else True
    if len(ids) > 1 and expected.names_ids(row.cells) and not numbers:
        return True
    return False if any(numeric) or expected.supplied else None
