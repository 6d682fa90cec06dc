"""Combine the accuracy and the measures of scores from several splits.

The splits share their nodes, so both ends of an interval are averaged, as the value is.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, TypeVar

from pydantic import BaseModel

R = TypeVar("R", bound=BaseModel)


def averaged(results: Sequence[R]) -> R:
    """The mean of each number, over the splits that have it. Anything else is the first split's."""
    return results[0] if len(results) == 1 else _mean(results)


def _mean(values: Sequence[Any]) -> Any:
    values = [value for value in values if value is not None]
    first = values[0] if values else None
    if isinstance(first, BaseModel):
        fields = type(first).model_fields
        return type(first)(**{name: _mean([getattr(v, name) for v in values]) for name in fields})
    if isinstance(first, dict):
        return {key: _mean([value[key] for value in values]) for key in first}
    if isinstance(first, list) and first and isinstance(first[0], BaseModel):
        return [_mean(column) for column in zip(*values, strict=True)]
    return fmean(values) if isinstance(first, float) else first
