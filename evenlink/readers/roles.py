"""Which column of edges or impressions holds what.

The options come first, then the names, and then what the first cells hold.
"""

import re
from itertools import pairwise

from evenlink.errors import InvalidInput
from evenlink.readers import names as usual
from evenlink.readers.columns import (
    asked_or_named,
    counts_up,
    default_columns,
    find_column,
    holds_times,
    holds_words,
    listed,
    named,
    only,
)
from evenlink.readers.dates import is_date
from evenlink.readers.lists import holds_lists
from evenlink.readers.names import (
    EARLIER_TIMES,
    KEY,
    TYPES,
    side_of,
    stem,
    words,
)
from evenlink.readers.numbers import TRUTHS, is_number
from evenlink.readers.options import EdgeOptions, EventOptions, ImpressionOptions
from evenlink.readers.table import Table
from evenlink.readers.times import SHEET_DAY, YEAR, has_time_of_day

# Alone, these words more often mean something else: where a visit came from, or a date.
PAIRED = {"source": "target", "from": "to", "start": "end"}
# In order of preference. These and the next four match a name's last word.
WEIGHTS = ("weight", "rating", "stars", "overall", "score", "strength", "count", "plays", "value")
QUANTITIES = {"quantity", "qty", "hours", "duration", "clicks", "views", "frequency", "freq"}
MEASURES = QUANTITIES | {"amount", "price", "total", "rank", "age"}
MOMENTS = {"timestamp", "time", "datetime", "date", "ts", "at", "when", "created", "epoch", "ms"}
PERIODS = {"year", "month", "week", "day", "hour"}
# What a recommender logs about its own choice, which says nothing of the user's.
OTHER_NUMBERS = re.compile("propensit|probab|predict|position|rank")
TIME_NAME = re.compile("time|date|stamp")
TIME_OF_DAY = re.compile(r"(?i)\d\d?:\d\d[\d:.]* ?([ap]m)?")
# A time that belongs to a node or to the export, and is not when the row happened.
OTHER_TIMES = re.compile("release|birth|sign|regist|publi|expir|join|load|updat")
# Ids of the row itself, or of something that is no node.
ROW_KEYS = {"id", "row", "no", "edge", "event", "order", "invoice", "invoiceno", "transaction"}
ROW_KEYS |= {"session", "review", "interaction", "request", "label", "note", "comment"}
ARROWS = {"->", "-->", "--", "<->", "=>", "→"}
# These hold what was typed, unless the name says that they hold an id.
SEARCHES = {"query", "search"}
LISTS = {"items", "products", "targets", "recommendations", "impressions", "results"}
# One request may fill several of these, each with a list of its own.
CAROUSELS = {"carousel", "widget", "module", "shelf", "placement"}
# The columns of a log of what was shown, each with its usual names in order of preference.
SHOWN = {
    "request": [{"request"}, {"req", "list", "slate", "impression", "recommendation"}, SEARCHES],
    "node": [{"node"}, usual.SOURCES - {"source"}, usual.OTHER_USERS, {"source"}],
    "target": [{"target"}, usual.TARGETS, usual.OTHER_ITEMS, LISTS],
    "rank": [{"rank"}, {"position", "pos", "slot", "place"}],
}


def edge_columns(table: Table, options: EdgeOptions) -> dict[str, int]:
    """The column for "source" and "target" and, where there is one, "time", "weight" or "type".

    A download has its pairs' "earlier times" too.
    """
    roles = dict(zip(("source", "target"), end_columns(table, options), strict=True))
    # Beside a pair's times, `count` only says how many they are, and is no weight.
    earlier = [i for i, name in enumerate(table.names) if name == EARLIER_TIMES]
    counts = [i for i, name in enumerate(table.names) if name == "count" and earlier]
    roles |= _time_columns(table, options, {*roles.values(), *earlier})
    if earlier and "time" in roles:
        roles["earlier times"] = earlier[0]
    if options.weights:
        return roles | {"type": asked_or_named(table.names, options.type, "type", [TYPES])}
    if options.weight == "none":
        return roles
    if options.weight:
        return roles | {"weight": find_column(table.names, options.weight, "weight")}
    free = [i for i in default_columns(table.names) if i not in [*roles.values(), *counts]]
    free = [i for i in free if not OTHER_NUMBERS.search(stem(table.names[i]))]
    free = [i for i in free if not holds_words(table.sample[i])]
    found = [i for word in WEIGHTS for i in free if words(table.names[i])[-1] == word]
    after = roles["target"] + 1
    # A graph file's fields have no order.
    if after in free and not table.nodes and _may_be_weight(table, after, options):
        found.append(after)
    return roles | {"weight": found[0]} if found else roles


def impression_columns(table: Table, options: ImpressionOptions) -> dict[str, int]:
    """The column for "request", "node", "target" and, where there is one, "rank" and "time".

    A log may have a "surface" too. Any further column that tells lists apart is "request 2",
    "request 3" and so on.
    """
    names = table.names
    requests = [find_column(names, name, "request") for name in options.request or ()]
    if not requests:
        keys = ["" if stem(name) in SEARCHES and not KEY.search(name) else name for name in names]
        requests = [only(names, named(keys, *SHOWN["request"]), "request")]
        requests += named(names, CAROUSELS)
    roles = {f"request {n}" if n > 1 else "request": i for n, i in enumerate(requests, 1)}
    for role in "node", "target":
        roles[role] = asked_or_named(names, getattr(options, role), role, SHOWN[role])
    goes_by_order = options.rank == "order" and not named(names, {"order"})
    if not goes_by_order and not holds_lists(table.sample[roles["target"]]):
        if not options.rank and not named(names, *SHOWN["rank"]):
            raise InvalidInput(
                f"no column fits `rank`, and the table has {listed(names)}: set `rank`, or "
                "`rank=order` if each list's rows are in their order",
                field="rank",
            )
        roles["rank"] = asked_or_named(names, options.rank, "rank", SHOWN["rank"])
    if options.surface_column != "none" and (options.surface_column or named(names, {"surface"})):
        asked = options.surface_column
        roles["surface"] = asked_or_named(names, asked, "surface_column", [{"surface"}])
    return roles | _time_columns(table, options, set(roles.values()) - set(requests[1:]))


def _time_columns(table: Table, options: EventOptions, taken: set[int]) -> dict[str, int]:
    """The column for "time" if there is one, and for the "time of day" if that stands apart."""
    names, sample = table.names, table.sample
    if options.time:
        return {} if options.time == "none" else {"time": find_column(names, options.time, "time")}
    free = [i for i in range(len(names)) if i not in taken and any(sample[i])]
    clocks = [i for i in free if all(map(TIME_OF_DAY.fullmatch, filter(None, sample[i])))]
    others = [i for i in free if OTHER_TIMES.search(stem(names[i]))]
    found = _likeliest_times(table, [i for i in free if i not in clocks + others], options)
    if not found:
        # Without a time, a log is dated by its arrival.
        is_log = isinstance(options, ImpressionOptions)
        if options.time_format or (is_log and any(holds_times(sample[i]) for i in others)):
            raise InvalidInput(
                "no column plainly says when each row happened, and the table has "
                f"{listed(names)}: set `time` to one, or to `none`",
                field="time",
            )
        return {}
    roles = {"time": only(names, found, "time")}
    fitting = {"", "time", "hour", "timeofday", stem(names[found[0]]).replace("date", "time")}
    clocks = [i for i in clocks if stem(names[i]) in fitting]
    if clocks and not any(map(has_time_of_day, filter(None, sample[found[0]][:100]))):
        roles["time of day"] = only(names, clocks, "time")
    return roles


def _likeliest_times(table: Table, free: list[int], options: EventOptions) -> list[int]:
    """Columns that are named as times come first, then the finest, then the plainest names."""
    names, sample = table.names, table.sample
    unclaimed = [name if i in free else "" for i, name in enumerate(names)]
    plain = named(unclaimed, {"timestamp"}, {"time", "datetime", "ts", "date"})
    titled = [i for i in free if words(names[i])[-1] in MOMENTS or TIME_NAME.search(stem(names[i]))]
    found = [i for i in titled if holds_times(sample[i])] or plain
    # An id or an order's number may have as many digits as a Unix time.
    found = found or [i for i in free if holds_times(sample[i]) and not _is_key(names[i])]
    # These cannot be read as they are, which the parser then says.
    found = found or [i for i in titled if options.time_format or _resembles_dates(sample[i])]
    finest = [i for i in found if any(map(has_time_of_day, filter(None, sample[i][:100])))] or found
    exact = [i for i in finest if re.search("unix|epoch|timestamp", stem(names[i]))]
    return [i for i in plain if i in finest][:1] or exact or finest


def end_columns(table: Table, options: EdgeOptions) -> tuple[int, int]:
    """The columns of sources and of targets."""
    names = table.names
    by_name = _ends_by_name(names)
    sources = [find_column(names, options.source, "source")] if options.source else by_name[0]
    targets = [find_column(names, options.target, "target")] if options.target else by_name[1]
    if sources == targets != []:
        if options.source and options.target:
            raise InvalidInput("`source` and `target` are the same column: give two", "target")
        # One end was asked for by the other's name, which turns the edges round.
        sources, targets = (sources, by_name[0]) if options.source else (by_name[1], targets)
    if sources or targets:
        sources = sources or _possible_ends(table, targets)
        targets = targets or _possible_ends(table, sources)
    elif len(possible := _possible_ends(table, [])) > 2:
        sources = possible
    else:
        sources, targets = possible[:1], possible[1:]
    return only(names, sources, "source"), only(names, targets, "target")


def _ends_by_name(names: list[str]) -> tuple[list[int], list[int]]:
    stems = set(map(stem, names))
    lone = {word for pair in PAIRED.items() if not set(pair) <= stems for word in pair}
    plainest = {"source", "target"}

    def among(known: set[str], others: set[str]) -> list[int]:
        return named(names, (known & plainest) - lone, known - lone, others, known & plainest)

    return among(usual.SOURCES, usual.OTHER_USERS), among(usual.TARGETS, usual.OTHER_ITEMS)


def _possible_ends(table: Table, known: list[int]) -> list[int]:
    """The columns that could be the ends which no name or option has settled."""
    columns = default_columns(table.names)
    free = [i for i in columns if i not in known]
    fitting = [i for i in free if _may_be_node(table, i, has_rivals=len(columns) > 2)]
    lacking = 1 if known else 2
    if any(table.names):
        keys = [i for i in fitting if KEY.search(table.names[i])]
        return keys if len(keys) >= lacking else fitting
    # Without a header the first two columns are the ends, or else nothing says which are.
    first_two = [i for i in fitting if i < 2]
    if sorted(known + first_two) == [0, 1]:
        return first_two
    return free if len(free) > lacking else []


def _may_be_node(table: Table, column: int, has_rivals: bool) -> bool:
    """False for a time, a score or a row number. Slight signs count only beside other columns."""
    name = table.names[column]
    cells = list(filter(None, table.sample[column]))
    if words(name)[-1] in {*WEIGHTS, *MEASURES, *MOMENTS, *PERIODS} or stem(name) in TYPES:
        return False
    if not has_rivals:
        return not (cells and all(map(is_date, cells)))
    if stem(name) in ROW_KEYS or KEY.search(name):
        return stem(name) not in ROW_KEYS
    has_fractions = all(map(is_number, cells)) and any(re.search(r"[.,]\d*[1-9]", c) for c in cells)
    is_mark = {cell.lower() for cell in cells} <= {*TRUTHS, *ARROWS}
    # The first rows of sorted edges have few sources too, but in runs.
    changes = sum(a != b for a, b in pairwise(cells))
    is_stars = changes > 20 and all(re.fullmatch(r"[0-5](\.0)?", cell) for cell in cells)
    is_row_number = column == 0 and len(cells) > 4 and counts_up(cells)
    return not (has_fractions or is_mark or is_stars or is_row_number or holds_times(cells))


def _may_be_weight(table: Table, column: int, options: EdgeOptions) -> bool:
    """Under a name that is no quantity's, numbers are weights only if `min_weight` needs some."""
    name, cells = table.names[column], table.sample[column]
    if name and words(name)[-1] not in QUANTITIES and options.min_weight is None:
        return False
    is_time = words(name)[-1] in MOMENTS | PERIODS or holds_times(cells)
    is_year = all(map(YEAR.fullmatch, cells))
    is_row_number = len(cells) > 5 and counts_up(cells)
    return any(cells) and not (_is_key(name) or is_time or is_year or is_row_number)


def _resembles_dates(cells: list[str]) -> bool:
    """Whether each is a spreadsheet's day, or text with a year in it."""
    return all(
        SHEET_DAY.fullmatch(cell) or (YEAR.search(cell) and not is_number(cell))
        for cell in filter(None, cells)
    )


def _is_key(name: str) -> bool:
    is_number_of = words(name)[-1] in {"no", "number", "code", "phone"}
    return bool(is_number_of or stem(name) in ROW_KEYS | TYPES or KEY.search(name) or side_of(name))
