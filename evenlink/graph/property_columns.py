"""One property's values in Arrow, with what a filter asks of them. No column ever changes."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Floats, Ints, Mask
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import MISSING
from evenlink.graph.filters import Condition
from evenlink.graph.ids import Ids
from evenlink.graph.properties import (
    ARROW_TYPES,
    PropertyType,
    Value,
    as_number,
    canonical_value,
    from_number,
    type_of_column,
)

_COMPARISONS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


class PropertyColumn(ABC):
    """A test passes over the rows a fixed number of times, however many values it names."""

    def __init__(self, name: str, values: pa.Array) -> None:
        self.name = name
        self.kind = type_of_column(name, values.type)
        self.values = values

    def get(self, row: int) -> Value:
        """One row's value, as JSON holds it."""
        value: Value = self.values[row].as_py()
        return value

    def known(self) -> Mask:
        """Which rows have a value."""
        return np.asarray(self.values.is_valid())

    def passing(self, condition: Condition) -> Mask:
        """Which rows pass all of a condition's tests."""
        mask = np.ones(len(self.values), bool)
        for test, operand in condition.tests.items():
            mask &= self._test(test, operand)
        return mask

    @cached_property
    def coded(self) -> tuple[Ints, Ints, pa.Array]:
        """How many distinct values each row has, their codes, and the value of each code."""
        encoded = self.values.drop_null().dictionary_encode()
        return self.known().astype(np.int32), np.asarray(encoded.indices), encoded.dictionary

    def _test(self, test: str, operand: Any) -> Mask:
        match test:
            case "eq":
                return self._holds_any(self._wanted([operand]))
            case "ne":
                return ~self._holds_any(self._wanted([operand]))
            case "any":
                return self._holds_any(self._wanted(operand))
            case "none":
                return ~self._holds_any(self._wanted(operand))
            case "all":
                return self._holds_all(self._wanted(operand)) if operand else self.known()
            case "exists":
                return self.known() if operand else ~self.known()
        return self._compare(test, operand)

    @abstractmethod
    def _wanted(self, operands: Iterable[Any]) -> set[Any]:
        """The operands in the form that the rows are searched for."""

    @abstractmethod
    def _holds_any(self, wanted: set[Any]) -> Mask: ...

    def _holds_all(self, wanted: set[Any]) -> Mask:
        # A single value cannot equal two different ones.
        return self._holds_any(wanted if len(wanted) == 1 else set())

    def _compare(self, test: str, operand: Any) -> Mask:
        raise InvalidInput(
            f"`{test}` compares numbers and dates, and the property {self.name!r} is text: use "
            "`eq`, `ne`, `any`, `all` or `none`",
            "filter",
        )


def property_column(name: str, values: pa.Array) -> PropertyColumn:
    """The column for an array with one of `ARROW_TYPES`."""
    match type_of_column(name, values.type):
        case "text":
            return _TextColumn(name, values)
        case "list":
            return _ListColumn(name, values)
    return _NumberColumn(name, values)


def arrow_values(kind: PropertyType, values: Sequence[Value]) -> pa.Array:
    """Canonical values as an Arrow array."""
    if kind == "date":
        values = [None if value is None else as_number(value) for value in values]
    return pa.array(values, ARROW_TYPES[kind])


class _NumberColumn(PropertyColumn):
    """Numbers, booleans or dates."""

    @cached_property
    def _numbers(self) -> Floats:
        """NaN stands for a missing value."""
        values = self.values.cast(pa.int64()) if self.kind == "date" else self.values
        numbers = values.cast(pa.float64(), safe=False).fill_null(np.nan)
        # Adding zero turns -0.0 into 0.0, which Arrow's hash would tell apart.
        return np.asarray(np.add(numbers, 0.0))

    def get(self, row: int) -> Value:
        return from_number(self.kind, float(self._numbers[row]))

    def _wanted(self, operands: Iterable[Any]) -> set[float]:
        return set(map(self._number, operands))

    def _holds_any(self, wanted: set[float]) -> Mask:
        if len(wanted) == 1:
            return np.asarray(self._numbers == min(wanted))
        found = pc.is_in(self._numbers, pa.array(wanted, pa.float64()))
        return np.asarray(np.logical_and(found, self.known()))

    def _compare(self, test: str, operand: Any) -> Mask:
        return np.asarray(_COMPARISONS[test](self._numbers, self._number(operand)))

    def _number(self, operand: Any) -> float:
        return as_number(canonical_value(self.name, self.kind, operand, "filter"))


class _TextColumn(PropertyColumn):
    """Text, which is searched by the codes of its distinct values."""

    @cached_property
    def _searched(self) -> tuple[Ids, Ints]:
        """The distinct texts, and the codes among which a test looks for them."""
        encoded = self.values.dictionary_encode()
        return Ids(encoded.dictionary), np.asarray(encoded.indices.fill_null(MISSING))

    def _wanted(self, operands: Iterable[Any]) -> set[int]:
        """Text that no row has gets a code that no row has."""
        vocabulary, _ = self._searched
        texts = (canonical_value(self.name, "text", operand, "filter") for operand in operands)
        codes = (vocabulary.position(str(text)) if text else MISSING for text in texts)
        return {len(vocabulary) if code == MISSING else code for code in codes}

    def _holds_any(self, wanted: set[int]) -> Mask:
        vocabulary, codes = self._searched
        if len(wanted) == 1:
            return np.asarray(codes == min(wanted))
        # One spare place is for unknown text, and `MISSING` falls on the last.
        is_wanted = np.zeros(len(vocabulary) + 2, bool)
        is_wanted[list(wanted)] = True
        return is_wanted.take(codes)


class _ListColumn(_TextColumn):
    """Lists of text. An empty list is a missing value."""

    def __init__(self, name: str, values: pa.Array) -> None:
        members = values.flatten()
        rows = np.asarray(pc.list_parent_indices(values))[np.asarray(members.is_valid())]
        lengths = np.bincount(rows, minlength=len(values))
        offsets = np.append(0, lengths.cumsum())
        empty = pa.array(lengths == 0)
        lists = pa.LargeListArray.from_arrays(offsets, members.drop_null(), mask=empty)
        super().__init__(name, lists)

    @cached_property
    def coded(self) -> tuple[Ints, Ints, pa.Array]:
        encoded = self.values.flatten().dictionary_encode()
        codes = np.asarray(encoded.indices)
        rows = np.asarray(pc.list_parent_indices(self.values))
        # An upload may repeat a value within a list.
        _, firsts = np.unique(rows << 32 | codes, return_index=True)
        firsts.sort()
        lengths = np.bincount(rows[firsts], minlength=len(self.values))
        return lengths, codes[firsts], encoded.dictionary

    @cached_property
    def _searched(self) -> tuple[Ids, Ints]:
        _, codes, texts = self.coded
        return Ids(texts), codes

    @cached_property
    def _row_of_code(self) -> Ints:
        lengths, _, _ = self.coded
        return np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)

    def _holds_any(self, wanted: set[int]) -> Mask:
        mask = np.zeros(len(self.values), bool)
        mask[self._row_of_code[super()._holds_any(wanted)]] = True
        return mask

    def _holds_all(self, wanted: set[int]) -> Mask:
        rows = self._row_of_code[super()._holds_any(wanted)]
        return np.asarray(np.bincount(rows, minlength=len(self.values)) == len(wanted))
