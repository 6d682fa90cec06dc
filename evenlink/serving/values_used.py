"""Of which attributes some lists were made with every value, the withheld ones too."""

import json
from collections.abc import Iterable
from functools import lru_cache

from evenlink.graph.attributes import split_name
from evenlink.graph.live import LiveGraph
from evenlink.model.model import Model
from evenlink.options import Scoring

Used = frozenset[tuple[int, str]]
"""Pairs of a side and an attribute. An intersection is there as its parts."""


def values_used(
    graph: LiveGraph, model: Model | None, scoring: Scoring, priced: Iterable[str] = ()
) -> Used:
    """`priced` are the attributes that live prices go by without the model's chances."""
    everywhere = [*priced, *filter(None, [scoring.balance])]
    names = [(side, name) for side in range(len(graph.sides)) for name in everywhere]
    for number, side in enumerate(model.graph.sides if model else ()):
        names += [(number, n) for n in side.attributes if model and not model.withholds(number, n)]
    return frozenset((side, part) for side, name in names for part in split_name(name))


@lru_cache(maxsize=256)
def as_text(used: Used) -> str:
    """As the column `values_used` of impressions holds it."""
    return json.dumps(sorted(used), ensure_ascii=False, separators=(",", ":"))


def from_texts(texts: Iterable[str]) -> Used:
    """All that any of these texts holds."""
    return frozenset((side, name) for text in texts for side, name in json.loads(text))
