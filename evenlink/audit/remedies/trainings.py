"""The trainings that could cure a disparity, from the mildest to the hardest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evenlink.audit.remedies.failures import Failure, not_held, targets_for
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import parts_of
from evenlink.graph.graph import Graph
from evenlink.graph.intersections import parts_among
from evenlink.methods.hybrid.method import Hybrid
from evenlink.metrics import Shares
from evenlink.model.method import Training, parse_training
from evenlink.model.policy import Policy
from evenlink.targets.checks import check_named
from evenlink.training import trainable

TrainOptions = dict[str, Any]
"""As a request gives them."""

_AIMS = {"attributes", "targets", "policy"}
"""The options that say what a model is fitted to."""


@dataclass(frozen=True)
class Retraining:
    """Proposes what to train in place of a model. It proposes nothing that would be refused."""

    own: Training
    graph: Graph
    policy: Policy
    shares: Shares
    """Those that the audit judges by."""

    def resolved(self, train: TrainOptions) -> Training:
        """What a request with these options comes to."""
        return parse_training(train | {"policy": self.policy})

    def mildest(self, failed: Sequence[Failure]) -> TrainOptions | None:
        """A fair hybrid that knows the failed attributes, and whose targets allow no failure.

        It keeps what it can of a hybrid's options, and leaves to the policy what that settles.
        """
        failed = [each for each in failed if self._is_on_one_side(each.attribute)]
        train: TrainOptions = {"method": "hybrid"}
        if isinstance(self.own, Hybrid):
            train |= self.own.model_dump(exclude_defaults=True, exclude={"fair", *_AIMS})
            train = _with_targets(train, self._sound_targets(failed))
        train |= self._attributes(failed)
        if self._has_other_shares(self.resolved(train), failed):
            train = _with_targets(train, {"shares": self.shares})
        aims = self.resolved(train).aims
        train = _with_targets(train, targets_for(aims, not_held(aims, failed)))
        return train if failed and self._is_accepted(train) else None

    def harder(self, train: TrainOptions, failed: Sequence[Failure]) -> TrainOptions | None:
        """With targets named, since only defaults are eased, and then with groups looked up."""
        options = self.resolved(train)
        aims = options.aims
        if unnamed := [each for each in failed if each.measure not in aims.named(each.attribute)]:
            train = _with_targets(train, targets_for(aims, unnamed))
        elif options.groups_at_serving:
            return None
        else:
            train = train | {"groups_at_serving": True}
        return train if self._is_accepted(train) else None

    def is_own(self, train: TrainOptions) -> bool:
        """Whether these options come to those that the model already has."""
        new = self.resolved(train)
        return self._essence(new, new.attributes_of(self.graph)) == self._essence(
            self.own, self.own.attributes or []
        )

    def _essence(self, options: Training, attributes: list[str]) -> tuple[object, ...]:
        aims = options.aims
        by_attribute = {
            name: (aims.limits(name), aims.named(name), _due(aims.shares, name))
            for name in attributes
        }
        sides = aims.policy.shown_sides(self.graph.kind)
        return options.model_dump(exclude=_AIMS), by_attribute, sides

    def _sound_targets(self, failed: Sequence[Failure]) -> dict[str, Any]:
        """The model's own, but for those that allowed a failure."""
        given: dict[str, Any] = self.own.targets.model_dump() if self.own.targets else {}
        unsound = {each.measure for each in failed if each.is_allowed_by(given.get(each.measure))}
        if self._has_other_shares(self.own, failed):
            unsound.add("shares")
        return {name: value for name, value in given.items() if name not in unsound}

    def _attributes(self, failed: Sequence[Failure]) -> TrainOptions:
        """Those of a fair model, or else of the policy, and the failed ones."""
        known = self.graph.attribute_names
        covered = self.policy.covered(known)
        had = (self.own.is_fair and self.own.attributes) or covered
        wanted = [name for name in had if self._is_on_one_side(name)]
        for each in failed:
            wanted += [*parts_of(each.attribute, known), each.attribute]
        return {} if {*wanted} == {*covered} else {"attributes": list(dict.fromkeys(wanted))}

    def _has_other_shares(self, options: Training, failed: Sequence[Failure]) -> bool:
        shares = options.aims.shares
        return any(_due(shares, f.attribute) != _due(self.shares, f.attribute) for f in failed)

    def _is_on_one_side(self, name: str) -> bool:
        return any(parts_among(side.attributes, name) for side in self.graph.sides)

    def _is_accepted(self, train: TrainOptions) -> bool:
        options = self.resolved(train)
        try:
            check_named(options.aims, trainable(self.graph, options))
        except InvalidInput:
            return False
        return True


def _due(shares: Shares, attribute: str) -> object:
    return shares.get(attribute, "members") if isinstance(shares, dict) else shares


def _with_targets(train: TrainOptions, targets: dict[str, Any]) -> TrainOptions:
    """An empty `targets` would drop every default, so none is written."""
    return train | {"targets": train.get("targets", {}) | targets} if targets else train
