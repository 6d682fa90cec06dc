"""Which column holds what: as the options say, else by name, else by what it holds."""

import re
from itertools import pairwise

from evenlink.errors import InvalidInput
from evenlink.readers import names as usual
from evenlink.readers.lists import holds_lists
from evenlink.readers.names import (
    KEY,
    TYPES,
    column_number,
    is_unnamed,
    side_of,
    stem,
    untyped,
    words,
)
from evenlink.readers.numbers import TRUTHS, is_number
from evenlink.readers.options import EdgeOptions, EventOptions, ImpressionOptions
from evenlink.readers.table import Table
from evenlink.readers.times import has_time_of_day, is_date, is_time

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


def find_column(names: list[str], wanted: str, option: str) -> int:
    """The column with this name, in any letter case, or else with this number."""
    key = untyped(wanted)
    found = [i for i, name in enumerate(names) if key and untyped(name) == key]
    found = found or [i for i in range(len(names)) if i == column_number(wanted)]
    if not found:
        raise InvalidInput(
            f"`{option}` asks for the column '{wanted}', but the table has {listed(names)}: "
            "give one of those, by name or by number from 1",
            field=option,
        )
    return only(names, found, option)


def only(names: list[str], found: list[int], option: str) -> int:
    """The one column that fits. Refuses several, with the choices."""
    if len(found) == 1:
        return found[0]
    if not found:
        raise InvalidInput(
            f"no column fits `{option}`, and the table has {listed(names)}: set `{option}`, or "
            "`separator` if the cells were not split",
            field=option,
        )
    choices = " or ".join(f"{i + 1} {names[i][:40]}".strip() for i in found[:10])
    raise InvalidInput(f"`{option}` could be column {choices}: set it to one's number", option)


def listed(names: list[str]) -> str:
    if not any(names):
        return f"{len(names)} columns without a name"
    shown = ", ".join(f"'{name[:40]}'" for name in names[:20])
    return f"the column{'s' * (len(names) > 1)} {shown}{' and more' * (len(names) > 20)}"


def named(names: list[str], *tiers: set[str]) -> list[int]:
    """The columns with a name from the first of these sets that any column has."""
    found = ([i for i, name in enumerate(names) if stem(name) in tier] for tier in tiers)
    return next(filter(None, found), [])


def default_columns(names: list[str]) -> list[int]:
    """The columns that may be taken unasked. An index beside named columns is not one."""
    return [i for i, name in enumerate(names) if not is_unnamed(name)] or list(range(len(names)))


def edge_columns(table: Table, options: EdgeOptions) -> dict[str, int]:
    """The column for "source" and "target" and, where there is one, "time", "weight" or "type"."""
    roles = dict(zip(("source", "target"), end_columns(table, options), strict=True))
    roles |= _time_columns(table, options, set(roles.values()))
    if options.weights:
        return roles | {"type": _asked_or_named(table.names, options.type, "type", [TYPES])}
    if options.weight == "none":
        return roles
    if options.weight:
        return roles | {"weight": find_column(table.names, options.weight, "weight")}
    free = [i for i in default_columns(table.names) if i not in roles.values()]
    free = [i for i in free if not OTHER_NUMBERS.search(stem(table.names[i]))]
    free = [i for i in free if not _holds_words(table.sample[i])]
    found = [i for word in WEIGHTS for i in free if words(table.names[i])[-1] == word]
    after = roles["target"] + 1
    # A graph file's fields have no order.
    if after in free and not table.nodes and _may_be_weight(table, after, options):
        found.append(after)
    return roles | {"weight": found[0]} if found else roles


def impression_columns(table: Table, options: ImpressionOptions) -> dict[str, int]:
    """The column for "request", "node", "target" and, where there is one, "rank" and "time".

    Any further column that tells lists apart is "request 2", "request 3" and so on.
    """
    names = table.names
    requests = [find_column(names, name, "request") for name in options.request or ()]
    if not requests:
        keys = ["" if stem(name) in SEARCHES and not KEY.search(name) else name for name in names]
        requests = [only(names, named(keys, *SHOWN["request"]), "request")]
        requests += named(names, CAROUSELS)
    roles = {f"request {n}" if n > 1 else "request": i for n, i in enumerate(requests, 1)}
    for role in "node", "target":
        roles[role] = _asked_or_named(names, getattr(options, role), role, SHOWN[role])
    goes_by_order = options.rank == "order" and not named(names, {"order"})
    if not goes_by_order and not holds_lists(table.sample[roles["target"]]):
        if not options.rank and not named(names, *SHOWN["rank"]):
            raise InvalidInput(
                f"no column fits `rank`, and the table has {listed(names)}: set `rank`, or "
                "`rank=order` if each list's rows are in their order",
                field="rank",
            )
        roles["rank"] = _asked_or_named(names, options.rank, "rank", SHOWN["rank"])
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
        if options.time_format or (is_log and any(_holds_times(sample[i]) for i in others)):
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
    # An id or an order's number may have as many digits as a Unix time.
    readable = [
        i for i in free if _holds_times(sample[i]) and (i in titled or not _is_key(names[i]))
    ]
    if not (found := [i for i in readable if i in titled]):
        found = plain or readable or (titled if options.time_format else [])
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


def id_column(table: Table, wanted: str | None) -> int:
    """The column of ids, in a file with a row for each node."""
    names = table.names
    if wanted:
        return find_column(names, wanted, "id")
    first = default_columns(names)[0]
    leads = stem(names[first]) in usual.IDS or (KEY.search(names[first]) and side_of(names[first]))
    found = named(names, {"id", "node"}) or ([first] if leads else named(names, {"user", "item"}))
    if found:
        return first if found[0] == first else only(names, found, "id")
    cells = table.sample[first]
    is_attribute = stem(names[first]) in usual.ATTRIBUTES or 2 * len(set(cells)) < len(cells)
    # Further along, "job_id" could be the node's id, or an attribute of it.
    keys = [i for i, name in enumerate(names) if KEY.search(name) or side_of(name)]
    rivals = [i for i in keys if is_attribute or stem(names[i]) in usual.IDS]
    if rivals and first not in keys:
        return only(names, [first, *rivals], "id")
    # R keeps ids in row names, while pandas often writes mere row numbers there, from 0.
    if first > 0 and any(index := table.sample[first - 1]) and first not in keys:
        if is_attribute or _holds_words(index):
            return first - 1
        if not (index[0] == "0" and _counts_up(index)):
            return only(names, [first - 1, first], "id")
    return first


def _asked_or_named(names: list[str], asked: str | None, role: str, tiers: list[set[str]]) -> int:
    return find_column(names, asked, role) if asked else only(names, named(names, *tiers), role)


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
    is_row_number = column == 0 and len(cells) > 4 and _counts_up(cells)
    return not (has_fractions or is_mark or is_stars or is_row_number or _holds_times(cells))


def _may_be_weight(table: Table, column: int, options: EdgeOptions) -> bool:
    """Under a name that is no quantity's, numbers are weights only if `min_weight` needs some."""
    name, cells = table.names[column], table.sample[column]
    if name and words(name)[-1] not in QUANTITIES and options.min_weight is None:
        return False
    is_time = words(name)[-1] in MOMENTS | PERIODS or _holds_times(cells)
    is_year = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
    is_row_number = len(cells) > 5 and _counts_up(cells)
    return any(cells) and not (_is_key(name) or is_time or is_year or is_row_number)


def _is_key(name: str) -> bool:
    is_number_of = words(name)[-1] in {"no", "number", "code", "phone"}
    return bool(is_number_of or stem(name) in ROW_KEYS | TYPES or KEY.search(name) or side_of(name))


def _holds_words(cells: list[str]) -> bool:
    return any(cells) and not any(is_number(cell) or cell.lower() in TRUTHS for cell in cells)


def _holds_times(cells: list[str]) -> bool:
    some = list(filter(None, cells[:100]))
    return sum(map(is_time, some)) > 0.9 * len(some)


def _counts_up(cells: list[str]) -> bool:
    return any(cells == list(map(str, range(start, start + len(cells)))) for start in (0, 1))
