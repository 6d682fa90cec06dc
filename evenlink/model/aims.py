"""The targets of each attribute, once a method's defaults, a policy and own options are put over
one another."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from evenlink.metrics import Shares
from evenlink.model.policy import Policy, layered_shares
from evenlink.model.targets import TargetName, Targets


@dataclass(frozen=True)
class Aims:
    """What a model is fitted to, or a surface keeps to."""

    defaults: Targets = field(default_factory=Targets)
    """These alone may be eased."""
    policy: Policy = field(default_factory=Policy)
    own: tuple[Targets, ...] = ()
    """They override the policy, and each overrides those before it."""
    former: tuple[Targets, ...] = ()
    """A model's own, once a newer policy overrides them."""

    def with_own(self, targets: Targets | None) -> "Aims":
        """With these over all the rest."""
        return self if targets is None else replace(self, own=(*self.own, targets))

    def under(self, policy: Policy | None) -> "Aims":
        """A model's aims under today's policy. One that has changed overrides the model's own.

        To a model without targets it gives none.
        """
        if policy is None:
            return self
        aims = Aims(self.defaults, policy, former=(*self.former, *self.own))
        if policy.asks_the_same_as(self.policy):
            aims = replace(self, policy=policy)
        return aims if self.has_targets else aims._without_targets()

    def _without_targets(self) -> "Aims":
        """Just the shares, the sides, and which attributes count."""
        attributes = dict.fromkeys(self.policy.named, Targets()) | dict.fromkeys(
            self.policy.left_out
        )
        policy = Policy(attributes=attributes, sides=self.policy.sides)
        if self.policy.shares:
            policy = policy.with_shares(self.policy.shares)
        return replace(self, defaults=Targets(), policy=policy)

    @property
    def shares(self) -> Shares:
        """What each listed group is due."""
        former, own = ([each.stated_shares for each in of] for of in (self.former, self.own))
        return layered_shares([*former, self.policy.shares, *own]) or "members"

    @property
    def has_targets(self) -> bool:
        """Whether any attribute has one."""
        return any(self.limits(name) for name in (None, *self.policy.named))

    def limits(self, attribute: str | None = None) -> dict[TargetName, float]:
        """The targets of an attribute, or with None of any that the policy does not name."""
        return self._over(self.defaults, attribute).limits

    def named(self, attribute: str | None = None) -> set[TargetName]:
        """The measures whose targets were asked for, and so are never eased."""
        return set(self._over(Targets(), attribute).limits)

    def is_looser_than(self, other: "Aims") -> bool:
        """Whether one of the other's targets is missing here, or asks for less."""
        return any(
            self._over(self.defaults, name).is_looser_than(other._over(other.defaults, name))
            for name in (None, *other.policy.named)
        )

    def overrides(self) -> list[str]:
        """The targets, and `shares`, that the policy states and own options have replaced."""
        stated = Aims(policy=self.policy)
        replaced = {
            measure: None
            for name in (None, *self.policy.named)
            for measure, limit in stated._over(Targets(), name).model_dump().items()
            if measure != "shares" and getattr(self._over(self.defaults, name), measure) != limit
        }
        has_other_shares = self.policy.shares not in (None, self.shares)
        return [*replaced, *["shares"] * has_other_shares]

    def _over(self, targets: Targets, attribute: str | None) -> Targets:
        for layer in self._layers(attribute):
            targets = layer.over(targets)
        return targets

    def _layers(self, attribute: str | None) -> Iterator[Targets]:
        yield from self.former
        if self.policy.targets is not None:
            yield self.policy.targets
        # Null is what leaves an attribute out, so here `{}` does not drop the targets.
        if (own := self.policy.attributes.get(attribute or "")) and own.model_fields_set:
            yield own
        yield from self.own
