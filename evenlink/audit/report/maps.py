"""The geometry of the heat maps and the densities."""

import math
import re
from typing import NamedTuple, get_args

from evenlink.audit.results import Density, Fairness, Space
from evenlink.audit.wording import natural_order
from evenlink.methods.spectral import ClusterReport


class Cell(NamedTuple):
    """One value of a map, and its colour."""

    value: float | None
    fill: str
    dark: bool
    """Whether it needs light text."""


class HeatMap(NamedTuple):
    """Cells by the label of their row. `small` holds the labels that get a dagger."""

    columns: list[str | None]
    rows: dict[str | None, list[Cell]]
    small: set[str | None]


class MakeUpRow(NamedTuple):
    """One cluster, or the whole graph, with each group's share of it."""

    name: str
    size: int
    shares: list[tuple[float | None, Cell]]


class MakeUp(NamedTuple):
    """What the clusters are made of, with a column for each label."""

    labels: list[str]
    rows: list[MakeUpRow]


# The colours, in RGB, of a group that is shown too little and too much.
_UNDER = 178, 84, 8
_OVER = 24, 84, 160


def heat_map(fairness: Fairness) -> HeatMap | None:
    """A row for each listing group and a column for each listed one, if those have groups."""
    if not any(pair.exposure for pair in fairness.pairs):
        return None
    rows: dict[str | None, list[Cell]] = {}
    pairs = sorted(
        fairness.pairs, key=lambda p: (natural_order(p.listing), natural_order(p.listed))
    )
    for pair in pairs:
        rows.setdefault(pair.listing, []).append(
            cell(pair.exposure.value if pair.exposure else None)
        )
    columns = list(dict.fromkeys(pair.listed for pair in pairs))
    return HeatMap(columns, rows, {row.label for row in fairness.groups if row.small})


def cell(value: float | None) -> Cell:
    """White at the average, and full colour at a quarter of it or at four times."""
    if value is None:
        return Cell(None, "#f1f1f1", False)
    depth = min(abs(math.log2(max(value, 1e-9))) / 2, 1)
    channels = (round(255 + (end - 255) * depth) for end in (_OVER if value > 1 else _UNDER))
    return Cell(value, "#" + bytes(channels).hex(), depth > 0.75)


def make_up(report: ClusterReport, attribute: str) -> MakeUp:
    """Each group's share of the graph and of each cluster, shaded by how the two compare."""
    counts = {str(each.id): list(each.groups[attribute].values()) for each in report.clusters}
    whole = [sum(column) for column in zip(*counts.values(), strict=True)]

    def row(name: str, sizes: list[int]) -> MakeUpRow:
        if not (size := sum(sizes)):
            return MakeUpRow(name, 0, [(None, cell(None))] * len(sizes))
        pairs = zip(sizes, whole, strict=True)
        return MakeUpRow(
            name, size, [(n / size, cell(n / size * sum(whole) / of)) for n, of in pairs]
        )

    rows = [row("All", whole), *(row(name, sizes) for name, sizes in counts.items())]
    return MakeUp(list(report.clusters[0].groups[attribute]), rows)


def by_space(densities: list[Density]) -> dict[Space, list[Density]]:
    """From the least treated embedding to the most."""
    spaces: tuple[Space, ...] = get_args(Space)
    found = {space: [each for each in densities if each.space == space] for space in spaces}
    return {space: panels for space, panels in found.items() if panels}


def outlines(density: Density) -> list[str]:
    """An SVG path for each level, over the cells that reach it."""
    return [
        "".join(
            f"M{run.start()} {y}h{len(run[0])}v1H{run.start()}z"
            for y, row in enumerate(density.rows)
            for run in re.finditer(f"[{level}-9]+", row)
        )
        for level in range(1, 5)
    ]
