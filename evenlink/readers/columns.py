"""Find a column by an option or by its name, and tell what its first cells hold."""

from evenlink.errors import InvalidInput
from evenlink.readers import names as usual
from evenlink.readers.names import (
    KEY,
    column_number,
    is_unnamed,
    side_of,
    stem,
    untyped,
)
from evenlink.readers.numbers import TRUTHS, is_number
from evenlink.readers.table import Table
from evenlink.readers.times import is_time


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
    raise InvalidInput(
        f"`{option}` could be column {choices}: set it to the name or number of one", option
    )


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


def asked_or_named(names: list[str], asked: str | None, role: str, tiers: list[set[str]]) -> int:
    return find_column(names, asked, role) if asked else only(names, named(names, *tiers), role)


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
        if is_attribute or holds_words(index):
            return first - 1
        if not (index[0] == "0" and counts_up(index)):
            return only(names, [first - 1, first], "id")
    return first


def holds_words(cells: list[str]) -> bool:
    return any(cells) and not any(is_number(cell) or cell.lower() in TRUTHS for cell in cells)


def holds_times(cells: list[str]) -> bool:
    some = list(filter(None, cells[:100]))
    return sum(map(is_time, some)) > 0.9 * len(some)


def counts_up(cells: list[str]) -> bool:
    return any(cells == list(map(str, range(start, start + len(cells)))) for start in (0, 1))
