"""The measures of some lists among all nodes, where many nodes' groups are unknown or are chances.

Weighting by chances pulls a gap towards none, and a regression on them overstates it if they carry
other information (Chen et al. 2019; Elzayn et al. 2025). So an interval spans both estimates.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from evenlink import metrics
from evenlink.arrays import Floats, Ints, Mask, sums_by
from evenlink.labels.known import KnownGroups, Role, Unknowable
from evenlink.metrics.segregation import segregation_slopes
from evenlink.metrics.sums import least_over_greatest, quotient

_RATIOS = np.linspace(0, 1, 1001)
"""The ends of a ratio's interval are found among these."""


class Span(NamedTuple):
    """An estimate and its interval."""

    value: float
    low: float
    high: float


class Due(NamedTuple):
    """What the listed groups are due."""

    members: Mask
    """The nodes that the lists could hold."""
    loads: Floats
    """What each adds to its group's size: 1, or its degree."""
    of_sizes: Callable[[Floats], Floats]
    """Gives each group's share of the places, from its size. Both have shape (labels + 1,)."""
    follows_sizes: bool
    """Whether a group's share is in proportion to that size."""

    @classmethod
    def of(
        cls,
        shares: metrics.Shares,
        name: str,
        labels: tuple[str, ...],
        members: Mask,
        degrees: Ints,
        availability: Floats | None = None,
    ) -> "Due":
        """If requests allowed only some members, `availability` scales each group's share."""

        def of_sizes(sizes: Floats) -> Floats:
            due = metrics.due_by_size(shares, name, labels, sizes)
            due = due if availability is None else due * availability
            return quotient(due, due.sum())

        loads = degrees.astype(float) if shares == "edges" else np.ones(len(members))
        is_stated = isinstance(shares, dict) and name in shares
        return cls(members, loads, of_sizes, availability is None and not is_stated)


class GroupExposures(NamedTuple):
    """Each group's places over those that it is due, and how far those could be off."""

    values: Floats
    covariance: Floats
    sizes: Floats
    """The nodes that each group is estimated to have. It is 0 for one that is due nothing."""


@dataclass(frozen=True, eq=False)
class Everyone:
    """Lists, and what is known of the groups at both of their ends."""

    places: sparse.csr_array
    """The rank-weighted places, shape (owners, listed nodes)."""
    owners: Ints
    """Each row's node, each once. It is -1 for someone who can have no group."""
    listing: KnownGroups
    listed: KnownGroups
    """The same object as `listing` if the owners are among the listed nodes."""
    due: Due
    unjudged: Floats | float = 0.0
    """For each row, the share of the owners like it whose lists were not judged."""
    tail: float = 0.025

    @cached_property
    def received(self) -> Floats:
        """Each listed node's places."""
        return np.asarray(self.places.sum(axis=0))

    def exposures(self, regressed: bool = True) -> GroupExposures:
        """Raises `Unknowable`."""
        members, loads = self.due.members, self.due.loads * self.due.members
        shown = self._shown(regressed)
        sized = self.listed.role(members, loads, self.received, regressed)
        counted = self.listed.role(members, members.astype(float), self.received, False)
        sizes = (loads @ sized.weights).clip(0)
        due = self.due.of_sizes(np.append(sizes, 0))[:-1] * self.received.sum()
        values = quotient((self.received @ shown.weights).clip(0), due)
        terms = [(shown, quotient(self.received[:, None], due))]
        if self.due.follows_sizes:
            terms.append((sized, -np.outer(loads, quotient(values, sizes))))
        by_owner = quotient(self.places @ shown.weights, due)
        by_owner -= np.outer(self._given / self._given.sum(), values)
        covariance = self.listed.covariance(*terms) + (self._resampled * by_owner.T) @ by_owner
        is_due = self.due.of_sizes(np.append(sizes + 1e-9, 0))[:-1] > 0
        return GroupExposures(values, covariance, (members @ counted.weights) * is_due)

    def exposure_ratio(self, least: int) -> Span | None:
        """Among the groups of at least so many nodes. None without two, or without a sample."""

        def estimate(regressed: bool) -> Span | None:
            values, covariance, sizes = self.exposures(regressed)
            large = sizes >= least
            value = least_over_greatest(values[large], np.sign(sizes[large]))
            if value is None:
                return None
            return Span(value, *self._ratio_ends(values[large], covariance[np.ix_(large, large)]))

        return self._spanning(estimate)

    def table(self, regressed: bool = True) -> Floats:
        """The places that each group gives to each, shape (labels, labels). Raises `Unknowable`."""
        owning = self._owning(regressed).weights[self._known_owners]
        return np.asarray(owning.T @ (self._known_places @ self._shown(regressed).weights))

    def segregation(self) -> Span | None:
        """Both ends must have the same labels. None without a sample."""
        return self._spanning(self._segregation)

    def impact_ratio(self, least: int, lists: Floats) -> Span | None:
        """Every place must weigh 1, and `lists` counts each row's. None without a sample."""
        return self._spanning(partial(self._impact_ratio, least, lists))

    def with_labels_for(self, count: int) -> "Everyone":
        """As if so many of the nodes that are shown most, and lack a label, had got one."""
        wanting = np.flatnonzero((self.listed.unlabelled | self.listed.doubtful) & self.due.members)
        settled = np.zeros(len(self.received), bool)
        settled[wanting[np.argsort(-self.received[wanting], kind="stable")[:count]]] = True
        listed = replace(self.listed, settled=settled)
        return replace(self, listed=listed, listing=listed if self._one_sided else self.listing)

    @property
    def _one_sided(self) -> bool:
        return self.listing is self.listed

    @cached_property
    def _given(self) -> Floats:
        """The places in each owner's lists."""
        return np.asarray(self.places.sum(axis=1))

    @cached_property
    def _resampled(self) -> Floats:
        """What each owner's squared influence adds to a variance, as in a jackknife."""
        leverages = np.minimum(self._given / self._given.sum(), 0.9)
        return np.asarray(self.unjudged / (1 - leverages) ** 2)

    @cached_property
    def _known_owners(self) -> Ints:
        return self.owners[self.owners >= 0]

    @cached_property
    def _known_places(self) -> sparse.csr_array:
        return self.places if (self.owners >= 0).all() else self.places[self.owners >= 0]

    def _shown(self, regressed: bool) -> Role:
        members = self.due.members | (self.received > 0)
        return self.listed.role(members, self.received, self.received, regressed)

    def _owning(self, regressed: bool) -> Role:
        count = len(self.listing.sample)
        loads = sums_by(self._known_owners, self._given[self.owners >= 0], count)
        exposures = self.received if self._one_sided else loads
        return self.listing.role(loads > 0, loads, exposures, regressed)

    def _segregation(self, regressed: bool) -> Span | None:
        owning, shown = self._owning(regressed), self._shown(regressed)
        owners = owning.weights[self._known_owners]
        by_owner = self._known_places @ shown.weights
        table = owners.T @ by_owner
        value = metrics.segregation(np.pad(table, (0, 1)))
        if value is None:
            return None
        slopes, _ = segregation_slopes(table, value)
        of_owners = np.zeros_like(owning.weights)
        of_owners[self._known_owners] = by_owner @ slopes.T
        terms = (owning, of_owners), (shown, self._known_places.T @ (owners @ slopes))
        if self._one_sided:
            variance = self.listed.covariance(*terms).sum()
        else:
            variance = (self.listing.covariance(terms[0]) + self.listed.covariance(terms[1])).sum()
        moves = (owners * of_owners[self._known_owners]).sum(axis=1)
        variance += self._resampled[self.owners >= 0] @ moves**2
        reach = self._deviations(self.tail) * np.sqrt(max(variance, 0))
        return Span(*np.clip([value, value - reach, value + reach], -1, 1).tolist())

    def _impact_ratio(self, least: int, lists: Floats, regressed: bool) -> Span | None:
        """A cell's rate is how often a list of one group holds a node of the other."""
        owning, shown = self._owning(regressed), self._shown(regressed)
        owners = owning.weights[self._known_owners]
        lists = lists[self.owners >= 0]
        by_owner = self._known_places @ shown.weights
        by_listed = self._known_places.T @ owners
        exposures = self.exposures(regressed)
        due = self.due.of_sizes(np.append(exposures.sizes, 0))[:-1]
        bases = np.outer((lists @ owners).clip(0), due)
        rates = quotient((owners.T @ by_owner).clip(0), bases)

        of_owners, of_listed = np.zeros((2, *rates.shape))
        for group, column in enumerate(by_owner.T):
            slopes = np.zeros_like(owning.weights)
            residuals = column[:, None] - np.outer(lists, rates[:, group] * due[group])
            slopes[self._known_owners] = residuals
            of_owners[:, group] = self.listing.covariance((owning, slopes)).diagonal()
            of_owners[:, group] += self._resampled[self.owners >= 0] @ (owners * residuals) ** 2
        for group, column in enumerate(by_listed.T):
            of_listed[group] = self.listed.covariance((shown, column[:, None])).diagonal()
        # One person can be sampled for both roles, so the two errors may add up.
        spreads = quotient(np.sqrt(of_owners.clip(0)) + np.sqrt(of_listed.clip(0)), bases)

        large = np.outer(self.listing.sizes >= least, exposures.sizes >= least)
        value = metrics.impact_ratio(rates, np.sign(bases), large)
        if value is None:
            return None
        near, far = (self._deviations(self.tail / n) * spreads[large] for n in (1, large.sum()))
        rates = rates[large]
        low = (rates - near).min() / (rates + near).max() if bases[large].all() else 0
        high = (rates + far).min() / max((rates - far).max(), 1e-100)
        return Span(value, max(low, 0), min(high, 1))

    def _spanning(self, estimate: Callable[[bool], Span | None]) -> Span | None:
        """The regression's estimate, with an interval that holds the weighted one's too."""
        has_chances = self.listing.doubtful.any() or self.listed.doubtful.any()
        try:
            spans = [estimate(each) for each in (True, False)[: 1 + has_chances] if self.places.nnz]
        except Unknowable:
            return None
        found = [each for each in spans if each]
        if not found or len(found) < len(spans):
            return None
        return Span(found[0].value, min(map(min, found)), max(map(max, found)))

    def _ratio_ends(self, values: Floats, covariance: Floats) -> tuple[float, float]:
        """Fieller's bounds on the least over the greatest.

        Noise pulls that ratio down, so its high end is corrected for the comparisons made.
        """
        first, second = np.nonzero(~np.eye(len(values), dtype=bool))
        ratios = _RATIOS[:, None]
        margins = values[first] - ratios * values[second]
        own = covariance.diagonal()
        variances = own[first] - 2 * ratios * covariance[first, second] + ratios**2 * own[second]
        spreads = np.sqrt(variances.clip(0))
        is_reached = (margins >= self._deviations(self.tail) * spreads).all(axis=1)
        is_missed = (margins < -self._deviations(self.tail / len(first)) * spreads).any(axis=1)
        return _RATIOS[is_reached].max(initial=0), _RATIOS[is_missed].min(initial=1)

    def _deviations(self, tail: float) -> float:
        freedom = self.listed.sample.sum() - 1 if self.listed.unlabelled.any() else np.inf
        if np.any(self.unjudged):
            freedom = min(freedom, len(self.owners) - 1)
        return float(-stdtrit(max(freedom, 1), tail))
