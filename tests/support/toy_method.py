"""A method from outside the package, whole. docs/development.md shows it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evenlink.model.component import Component
from evenlink.model.method import Fit, Training


@dataclass(frozen=True, eq=False)
class LikeDegrees(Component, kind="like_degrees"):
    sharpness: float

    def add_pair_scores(self, query, pairs, out):
        gaps = query.mine["size"][pairs.listing] - query.theirs["size"][pairs.listed]
        out -= self.sharpness * np.abs(gaps)

    def placer(self, graph, rows, side):
        return lambda newcomers: {"size": np.log1p(newcomers.degrees)}


class Peers(Training):
    method: Literal["peers"] = "peers"
    sharpness: float = 1.0

    def fit(self, graph, progress):
        rows = tuple({"size": np.log1p(side.degrees)} for side in graph.sides)
        return Fit([LikeDegrees(rows, self.sharpness)])
