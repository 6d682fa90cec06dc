"""Read each node's groups."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from evenlink.errors import InvalidInput
from evenlink.limits import MAX_GROUPS
from evenlink.readers.cells import trim
from evenlink.readers.chances import chances_of
from evenlink.readers.formats import MAX_BYTES, Source, open_table
from evenlink.readers.labelling import Labelling, bin_edges, bin_labels
from evenlink.readers.names import Side
from evenlink.readers.nodes import NodeRows
from evenlink.readers.numbers import parse_signs
from evenlink.readers.options import AttributeOptions, GroupOptions
from evenlink.readers.reading import Reading
from evenlink.readers.table import Column

MAX_UNBINNED_NUMBERS = 32  # More than codes usually have, and fewer than ages.


@dataclass(frozen=True)
class AttributeTable:
    """Distinct ids, and for each attribute their groups, null where missing.

    An attribute of chances has a struct for each node, with a field for each group.
    """

    ids: pa.Array
    labels: dict[str, pa.Array]
    rules: Labelling


@dataclass(frozen=True)
class AttributeFile:
    attributes: AttributeTable
    rows: int
    reading: Reading
    side: Side | None  # What the name of the id column says, if anything.


def read_attributes(
    source: Source,
    options: AttributeOptions | None = None,
    *,
    filename: str | None = None,
    max_bytes: int = MAX_BYTES,
) -> AttributeFile:
    """Read a table with a row for each node, and a column for each sensitive attribute.

    Args:
        source: A file's path, a frame, or `{attribute: {node: value}}`.
        options: How to read it. `docs/files.md` gives the defaults.
        filename: The file's own name, where its path has another.
        max_bytes: The most that a file may hold, counted unpacked.

    Raises `InvalidInput` or `TooLarge`.

    >>> from evenlink.readers import read_attributes
    >>> found = read_attributes({"Gender": {"ana": "F", "bo": "?"}})
    >>> found.attributes.labels["gender"].to_pylist()
    ['f', None]
    """
    options = options or AttributeOptions()
    if options.columns:
        options = options.model_copy(update={"columns": options.columns + options.chance_columns})
    with open_table(source, options, filename, max_bytes) as table:
        nodes = NodeRows(table, options)
    attributes = attribute_table(nodes, options)
    return AttributeFile(attributes, len(nodes.key.cells), table.reading, nodes.side)


def attribute_table(nodes: NodeRows, options: GroupOptions) -> AttributeTable:
    """The nodes' groups, for each column that was picked."""
    reading = nodes.table.reading
    bins = nodes.by_name(options.bins, "bins")
    rules = Labelling(missing=options.missing, decimal=options.decimal)
    chances: dict[str, pa.StructArray] = {}
    columns = nodes.columns
    if isinstance(options, AttributeOptions) and options.probabilities:
        chances, columns = chances_of(nodes, options.probabilities, rules)
    for name, merged in nodes.by_name(options.merge, "merge").items():
        if bins.get(name) or name not in columns:
            raise InvalidInput(
                f"column '{name}' holds numbers for `bins` or `probabilities`, and no labels: "
                "leave it out of `merge`",
                field="merge",
            )
        rules.merge(name, merged)
    reading.attributes = [*columns, *chances]
    labels = {}
    for name, column in columns.items():
        # Python sees each distinct value once, and not each row.
        values, codes = replace(column, cells=trim(column.cells)).distinct()
        if bins.get(name):
            numbers = rules.numbers(values.cells, values.place, reading.separator)
            numbers = np.asarray(nodes.per_node(name, pa.array(numbers[codes])))
            rules.bins[name] = edges = bin_edges(numbers, bins[name])
            indices = pa.array(np.searchsorted(edges, numbers, "right"), mask=np.isnan(numbers))
            labels[name] = pa.array(bin_labels(edges)).take(indices)
        else:
            groups = _groups(name, values, rules, keep_numbers=name in bins)
            labels[name] = nodes.per_node(name, groups.take(codes))
    return AttributeTable(nodes.ids, labels | chances, rules)


def _groups(name: str, values: Column, rules: Labelling, keep_numbers: bool) -> pa.Array:
    """Each value's group, or null."""
    is_number = ~np.isnan(parse_signs(values.cells))
    # A few stray words do not make a column of ages any less numeric.
    numeric = not keep_numbers and is_number.sum() >= 0.8 * len(is_number)
    joins = rules.merged.get(name, {})
    labels = []
    groups: dict[str, bool] = {}  # Whether each is a number.
    for i, value in enumerate(values.cells):
        label = rules.plain_label(value.as_py(), values.place, i)
        if label is not None:
            label = joins.get(label, label)
            groups.setdefault(label, bool(is_number[i]) and label not in joins)
        labels.append(label)
        if numeric and sum(groups.values()) > MAX_UNBINNED_NUMBERS:
            raise InvalidInput(
                f"column '{name}' holds over {MAX_UNBINNED_NUMBERS} different numbers: group them "
                f'with `bins`, such as {{"{name}": 5}}, or leave it out of `columns`',
                field="bins",
                choices=[{name: 5}],
            )
        if len(groups) > MAX_GROUPS:
            raise InvalidInput(
                f"column '{name}' has over {MAX_GROUPS} different values, too many for groups: "
                "`merge` some, or leave it out of `columns`",
                field="columns",
            )
    if empty := sorted(set(joins.values()) - groups.keys()):
        raise InvalidInput(
            f"column '{name}' has none of the labels that `merge` puts in {empty[0]!r}: correct "
            "them, or leave that group out",
            field="merge",
        )
    return pa.array(labels, pa.string())
