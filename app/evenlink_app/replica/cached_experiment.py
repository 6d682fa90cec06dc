"""One running experiment in an API process's memory."""

from collections.abc import Mapping
from typing import NamedTuple

from evenlink.experiments import Assignment
from evenlink_app.records.surfaces import surface_of_arm
from evenlink_app.replica.cached_surface import CachedSurface
from evenlink_app.tables.experiments import ExperimentRecord


class CachedArm(NamedTuple):
    number: int
    name: str
    surface: CachedSurface | None
    """It has the arm's model, options and live prices. An outside arm has none."""


class CachedExperiment:
    def __init__(self, record: ExperimentRecord, surfaces: Mapping[str, CachedSurface]) -> None:
        self.id = record.id
        self.side = record.side
        self.arms = [
            CachedArm(number, name, surfaces.get(surface_of_arm(record.surface, name)))
            for number, name in enumerate(arm["name"] for arm in record.arms)
        ]
        self.models = {arm.surface.model for arm in self.arms if arm.surface}
        """None stands for the live one."""
        shares = [arm["share"] for arm in record.arms]
        self._assignment = Assignment(bytes.fromhex(record.key or ""), shares)

    def arm_of(self, node: str) -> CachedArm:
        return self.arms[self._assignment.arm_of(node)]
