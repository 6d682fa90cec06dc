"""The rules that turn an attribute's value into a group."""

import math
import re
from bisect import bisect_right
from collections.abc import Mapping
from itertools import pairwise
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field

from evenlink.arrays import Floats
from evenlink.errors import InvalidInput
from evenlink.readers.cells import SHEET_ERROR, Place
from evenlink.readers.names import clean_name, fold
from evenlink.readers.numbers import parse_numbers

MAX_LABEL_LENGTH = 200
MISSING = {"", "?", "n/a", "null", "unknown"}
# How R, pandas, Excel and SQL dumps write a missing value. NA is also North America.
DOUBTFUL = re.compile(rf"na|nan|<na>|\\n|{SHEET_ERROR}", re.IGNORECASE)


class Labelling(BaseModel):
    """How an upload's values became groups, kept so that later values are labelled alike."""

    missing: list[str] | None = Field(None, description="Further markers, if any were given.")
    bins: dict[str, list[float]] = Field(
        default_factory=dict, description="For each binned attribute, the numbers that open groups."
    )
    merged: dict[str, dict[str, str]] = Field(
        default_factory=dict, description="For each attribute, the group that a label joins."
    )
    decimal: Literal[".", ","] | None = None

    def label(self, attribute: str, value: str | int | float | bool | None) -> str | None:
        """The group of one value, or None if it is missing."""
        name = clean_name(attribute)

        def place(_: int) -> str:
            return f"the value of '{name}'"

        if value is None or (isinstance(value, float) and math.isnan(value)):
            return None
        if name not in self.bins:
            label = self.plain_label(str(value), place, 0)
            return label and self.merged.get(name, {}).get(label, label)
        rules = self if isinstance(value, str) else self.model_copy(update={"decimal": "."})
        (number,) = rules.numbers(pa.array([str(value)]), place)
        edges = self.bins[name]
        return None if math.isnan(number) else bin_labels(edges)[bisect_right(edges, number)]

    def numbers(self, values: pa.Array, place: Place, separator: str | None = None) -> Floats:
        """Each value's number, or NaN where it is missing."""
        numbers = parse_numbers(values, self.decimal, place, separator)
        for i in np.flatnonzero(np.isnan(numbers)).tolist():
            if self.plain_label(values[i].as_py(), place, i) is not None:
                raise InvalidInput(
                    f"{place(i)} is not a number, so `bins` cannot group it: correct it, or list "
                    "it in `missing`",
                    field="missing",
                )
        # A marker may itself be a number, such as -1 or 999.
        marked = parse_numbers(pa.array(self._markers()), self.decimal or ".", str)
        return np.where(np.isin(numbers, marked), np.nan, numbers)

    def plain_label(self, value: str, place: Place, row: int) -> str | None:
        """The group of a value that is not binned."""
        label = _canonical(value)
        if label in self._markers():
            return None
        if self.missing is None and DOUBTFUL.fullmatch(label):
            raise InvalidInput(
                f"{place(row)} is {value}, which could be a group or a missing value: upload the "
                f"attributes with `missing={value}`, or with `missing=?` to keep it as a group",
                field="missing",
                choices=[value, "?"],
            )
        if len(label) > MAX_LABEL_LENGTH or re.search("[\0\ud800-\udfff]", label):
            raise InvalidInput(
                f"{place(row)} is no group label: use text of up to {MAX_LABEL_LENGTH} characters"
            )
        return label

    def merge(self, name: str, groups: Mapping[str, list[str]]) -> None:
        """Keeps the rule that each of these groups of an attribute takes in its labels."""

        def label_of(value: str) -> str:
            if label := self.plain_label(value, lambda _: "a label in `merge`", 0):
                return label
            raise InvalidInput(f"{value!r} means a missing value: leave it out of `merge`", "merge")

        joins = self.merged[name] = {}
        for title, values in groups.items():
            group = label_of(title)
            for label in group, *map(label_of, values):
                if joins.setdefault(label, group) != group:
                    raise InvalidInput(
                        f"`merge` puts {label!r} in two groups of '{name}': keep one", "merge"
                    )

    def _markers(self) -> set[str]:
        return MISSING | {_canonical(marker) for marker in self.missing or []}


def bin_edges(numbers: Floats, bins: list[float] | int) -> list[float]:
    """The numbers that open groups. Quantiles that coincide are merged."""
    if isinstance(bins, list):
        return bins
    known = np.sort(numbers[~np.isnan(numbers)])
    if not known.size:
        return []
    # Where a quantile falls on the least value, the next value opens the second group.
    above_least = min(int(np.searchsorted(known, known[0], "right")), len(known) - 1)
    edges = np.unique(known[np.maximum(np.arange(1, bins) * len(known) // bins, above_least)])
    return [float(edge) for edge in edges if edge > known[0]]


def bin_labels(edges: list[float]) -> list[str]:
    """A label for each of the groups that these numbers divide."""
    shown = [repr(float(edge)).removesuffix(".0") for edge in edges]
    if not shown:
        return ["all"]
    between = [f"{low} to under {high}" for low, high in pairwise(shown)]
    return [f"under {shown[0]}", *between, f"{shown[-1]} and over"]


def _canonical(value: str) -> str:
    # pandas writes the code 1 as 1.0 once its column has a gap.
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", fold(value))
