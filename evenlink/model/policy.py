"""What even means for one graph. Training, serving and audits all start from it."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from evenlink.graph.graph import Kind, SideName, side_number
from evenlink.metrics import ExposureRatio, ListGap, Shares
from evenlink.model.targets import StatedOptions, Targets
from evenlink.options import Options


class Thresholds(Options):
    """Where a disparity begins."""

    threshold: float = Field(ExposureRatio.usual_limit, gt=0, le=1)
    """An exposure, fullness or quality ratio under this is a disparity."""
    max_segregation: float | None = Field(None, ge=0, le=1)
    """Segregation further from 0 than this is a disparity. By default 0.1, or half the graph's own
    if that is more."""
    max_list_gap: float = Field(ListGap.usual_limit, ge=0, lt=1)
    """A list gap over this is a disparity."""
    min_impact_ratio: float | None = Field(None, gt=0, le=1)
    """An impact ratio under this is a disparity. By default it decides nothing."""


class PolicyLimits(Thresholds, StatedOptions):
    """Where a disparity begins, as an audit takes it."""


class Policy(Options):
    """What even means for a graph. Whatever it leaves out keeps its default.
    \f
    Args:
        targets: For every attribute, as a training takes them, with `shares`.
        attributes: `{name: targets}` for one attribute or an intersection such as `gender+age`.
            `{}` gives it the same targets as the rest, and None leaves it out.
        sides: Whose lists are shown, in a bipartite graph. By default the users'.
        limits: Where a disparity begins, as an audit takes it.
        public: The attributes that may also be properties of the catalogue.
        estimate_groups: False forbids a training to estimate unlabelled nodes' groups.

    Example:
        >>> from evenlink import Policy, fit
        >>> from evenlink.generators import social_network
        >>> policy = Policy(attributes={"group": {"exposure_ratio": 0.95}})
        >>> model = fit(social_network(2000), policy=policy)
        >>> model.report.targets["group"]["exposure_ratio"].asked
        0.95
    """

    targets: Targets | None = None
    """For every attribute, as a training takes them."""
    attributes: dict[str, Targets | None] = Field(default_factory=dict, max_length=100)
    """Targets for one attribute, or for an intersection such as `gender+age`. `{}` gives it the
    same as the rest, and null leaves it out."""
    sides: list[SideName] | None = Field(None, min_length=1, max_length=2)
    """Whose lists are shown, in a bipartite graph. By default the users'."""
    limits: PolicyLimits = Field(default_factory=PolicyLimits)
    public: list[str] = Field(default_factory=list, max_length=100)
    """Attributes that may also be properties of the catalogue, which any key can read."""
    estimate_groups: bool = True
    """Whether a training may estimate unlabelled nodes' groups from the graph, for its prices."""

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        general = self.targets.shares if self.targets else "members"
        for name, own in self.attributes.items():
            if own is None or own.stated_shares is None:
                continue
            if general == "edges" or not isinstance(own.shares, dict) or {*own.shares} - {name}:
                raise ValueError(
                    f"the `shares` under {name!r} can only be its own groups', as `{{{name!r}: "
                    "{group: share}}`, and not beside `edges`: state others in `targets`"
                )
        if both := [name for name in self.named if name in self.left_out]:
            raise ValueError(f"{both[0]!r} is left out, so it can have no `shares`")
        return self

    @property
    def shares(self) -> Shares | None:
        """What each listed group is due, or None if it does not say."""
        layers = self.targets, *self.attributes.values()
        return layered_shares(each.stated_shares for each in layers if each)

    @property
    def named(self) -> list[str]:
        """The attributes and intersections that it has targets or shares for."""
        with_targets = [name for name, own in self.attributes.items() if own is not None]
        shares = self.shares
        return list(dict.fromkeys([*with_targets, *(shares if isinstance(shares, dict) else ())]))

    @property
    def left_out(self) -> list[str]:
        """The attributes that nothing is kept even about."""
        return [name for name, own in self.attributes.items() if own is None]

    def covered(self, attributes: Iterable[str]) -> list[str]:
        """These attributes but for those that it leaves out, and then the others that it names."""
        kept = [name for name in attributes if name not in self.left_out]
        return list(dict.fromkeys([*kept, *self.named]))

    def shown_sides(self, kind: Kind) -> list[int]:
        """The numbers of the sides whose lists are shown."""
        return sorted({side_number(kind, name) for name in self.sides or ()}) or [0]

    def asks_the_same_as(self, other: "Policy") -> bool:
        """Whether both have the same targets and shares, whatever their limits and sides."""
        fields = {"targets", "attributes"}
        return self.model_dump(include=fields) == other.model_dump(include=fields)

    def with_shares(self, shares: Shares) -> "Policy":
        """The same policy, with these for `targets.shares`."""
        targets = Targets(shares=shares) if self.targets is None else self.targets.sharing(shares)
        return self.model_copy(update={"targets": targets})

    def with_only_groups(self, labels: Mapping[str, Iterable[str]]) -> "Policy":
        """The same policy, whose shares name no group but these of each attribute."""

        def narrowed(targets: Targets | None) -> Targets | None:
            return targets and targets.with_only_groups(labels)

        attributes = {name: narrowed(own) for name, own in self.attributes.items()}
        return self.model_copy(update={"targets": narrowed(self.targets), "attributes": attributes})

    def overridden_by(self, own: Mapping[str, Any]) -> list[str]:
        """Which of an audit's own limits, shares and attributes go against what it states."""
        stated = self.limits.model_dump()
        names = [name for name, limit in stated.items() if own.get(name, limit) != limit]
        if self.shares and layered_shares([self.shares, own.get("shares")]) != self.shares:
            names.append("shares")
        chosen = own.get("attributes")
        if chosen is not None and {*self.covered(chosen)} != {*chosen}:
            names.append("attributes")
        return names


def layered_shares(layers: Iterable[Shares | None]) -> Shares | None:
    """Each replaces those before it, but stated shares replace them attribute by attribute."""
    found: Shares | None = None
    for shares in layers:
        if isinstance(found, dict) and isinstance(shares, dict):
            found = found | shares
        elif shares is not None:
            found = shares
    return found
