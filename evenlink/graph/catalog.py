"""A catalogue: what the nodes of one side are, as opposed to which groups they are in."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import pyarrow as pa

from evenlink.arrays import Ints
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import NodeTable
from evenlink.graph.ids import Ids
from evenlink.graph.properties import canonical_column

MAX_PROPERTIES = 100


@dataclass(frozen=True, eq=False)
class Catalog(NodeTable):
    """Nodes with their properties and attributes, whether or not they have an edge."""

    properties: pa.Table
    """A row for each id. Each column has one of `properties.ARROW_TYPES`, and null is missing."""

    @classmethod
    def of(cls, ids: pa.Array | Iterable[str], properties: pa.Table) -> "Catalog":
        """From distinct, clean ids and a table with a row for each, in any Arrow types."""
        names = properties.column_names
        require_room(len(names))
        columns = {name: canonical_column(name, properties[name]) for name in names}
        return cls(Ids(ids), {}, pa.table(columns))

    def take(self, rows: Ints) -> "Catalog":
        """The catalogue of these rows, in the order given."""
        return Catalog(self.ids.take(rows), self.at(rows), self.properties.take(rows))


def require_room(properties: int) -> None:
    """Refuse a catalogue with this many properties, if it is none or too many."""
    if not 0 < properties <= MAX_PROPERTIES:
        raise InvalidInput(
            f"a catalogue has 1 to {MAX_PROPERTIES} properties besides the id, not {properties}",
            "columns",
        )


def require_apart(
    properties: Iterable[str], attributes: Iterable[str], public: Collection[str] = ()
) -> None:
    """Refuse a name that is both and not `public`, since any key may read a property."""
    sensitive = {name.casefold() for name in attributes if name not in public}
    for name in properties:
        # Files without a header give their columns the same names, whatever those hold.
        if name.casefold() in sensitive and not re.fullmatch(r"column_\d+", name):
            raise InvalidInput(
                f"{name!r} cannot be both a property and an attribute, since properties are not "
                "treated as sensitive: leave it out of the catalogue, or make it `public` in the "
                "policy",
                "columns",
            )
