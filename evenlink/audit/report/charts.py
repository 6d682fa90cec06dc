"""The geometry of the charts that have axes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from evenlink.audit.measures import VerdictMeasure, measure_named, registered
from evenlink.audit.results import AuditData, Measure
from evenlink.metrics import Better, FullnessRatio
from evenlink.model.targets import TargetReport


@dataclass(frozen=True)
class Axis:
    """Maps values onto pixels."""

    ticks: list[float]
    start: float
    stop: float

    @classmethod
    def over(cls, values: Iterable[float], start: float, stop: float, zero: bool = True) -> "Axis":
        """With round ticks that take in all the values."""
        values = [*values, *([0.0] if zero else [])]
        low = min(values)
        high = max(values)
        rough = (high - low or 1) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
        first = math.floor(low / step)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return cls([float(f"{step * i:.6g}") for i in range(first, last + 1)], start, stop)

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + (self.stop - self.start) * min(max(share, 0), 1), 1)


class Point(NamedTuple):
    """One system or setting, drawn with the marker of that name."""

    marker: str
    x: Measure
    y: Measure


class Scatter(NamedTuple):
    """One chart. The points of `curve` are joined, and `limit` is on the x axis."""

    x_title: str
    y_title: str
    x: Axis
    y: Axis
    points: list[Point]
    curve: list[Point]
    limit: float | None


# The ends of each axis, in the pixels of the `scatter` macro.
_ACROSS = 44, 328
_UP = 186, 10
_HINTS = {Better.HIGHER: "higher", Better.LOWER: "lower", Better.NEARER_ZERO: "nearer 0"}


def tradeoffs(audit: AuditData, name: str) -> list[Scatter]:
    """Accuracy against each measure of the lists that decides, and that settings can move."""
    limits = audit.judged.attributes[name].limits
    kinds = [kind for kind in registered() if kind.name in limits and not kind.needs_held_out_edges]
    kinds = [kind for kind in kinds if not issubclass(kind, FullnessRatio)]
    found = (_of_lists(audit, name, kind, limits[kind.name]) for kind in kinds)
    return [chart for chart in found if chart]


def _of_lists(
    audit: AuditData, name: str, kind: type[VerdictMeasure], limit: float
) -> Scatter | None:
    points = [
        Point(system, x, found.ndcg)
        for system, found in audit.systems.items()
        if (x := found.attributes[name].measure(kind.name)) and found.ndcg
    ]
    curve = []
    for trial in audit.trials:
        x = trial.attributes[name].measure(kind.name) if name in trial.attributes else None
        if x and trial.ndcg and trial.balance is None:
            curve.append(Point("blend", x, trial.ndcg))
        elif x and trial.ndcg and trial.balance == name:
            points.append(Point("balance", x, trial.ndcg))
    if not points:
        return None
    # An interval that ends at 1 says only "unknown", and would squeeze the rest.
    highs = [each.x.high if each.x.high < 1 else each.x.value for each in points + curve]
    values = [each.x.value for each in points + curve]
    x_axis = Axis.over([min(limit * 1.2, 1), *highs, *values], *_ACROSS)
    y_axis = Axis.over((each.y.high for each in points + curve), *_UP)
    return Scatter(_title(kind), "List quality", x_axis, y_axis, points, curve, limit)


def of_scores(audit: AuditData, name: str) -> Scatter | None:
    """The papers' chart: the accuracy of all scores against the gap between the groups' means."""
    points = [
        Point(system, x, found.auc)
        for system, found in audit.systems.items()
        if (x := found.attributes[name].relative_dp) and found.auc
    ]
    if not points:
        return None
    x_axis = Axis.over((each.x.high for each in points), *_ACROSS)
    y_axis = Axis.over([0.5, 1, *(each.y.value for each in points)], *_UP, zero=False)
    return Scatter("Relative DP (lower is more even)", "AUC", x_axis, y_axis, points, [], None)


def target_curves(report: TargetReport) -> list[Scatter]:
    """Accuracy against what is reached, for each target that the training traced."""
    asked = {name: each.asked for own in report.targets.values() for name, each in own.items()}
    charts = []
    for name, steps in report.trade_offs.items():
        if not steps or name not in asked:
            continue
        curve = [Point("blend", _exact(each.reached), _exact(each.ndcg)) for each in steps]
        x_axis = Axis.over([asked[name], *(each.reached for each in steps)], *_ACROSS)
        accuracies = [each.ndcg for each in steps]
        # With some room, so that a cost of a thousandth does not fill the chart.
        y_axis = Axis.over([0.9 * max(accuracies), *accuracies], *_UP, zero=False)
        title = _title(measure_named(name))
        charts.append(Scatter(title, "List quality", x_axis, y_axis, [], curve, asked[name]))
    return charts


def _exact(value: float) -> Measure:
    return Measure(value=value, low=value, high=value)


def _title(kind: type[VerdictMeasure]) -> str:
    return f"{kind.title.capitalize()} ({_HINTS[kind.better]} is more even)"
