"""Each node's weight in each group, such that sums over all nodes come out right on average.

A node without a value starts from a guess. Nodes whose values the system did not have show how far
such guesses are off, and their weights carry the correction. This is a difference estimator, which
holds however poor the guesses are.

Labels that were asked for are no random sample: they are those of the nodes that are shown most.
So a node only ever stands for others that are shown about as often.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints, Mask, sums_by
from evenlink.graph.attributes import MISSING, Attribute
from evenlink.labels.estimates import group_shares
from evenlink.metrics.sums import quotient

_LEAST_IN_A_STRATUM = 8
"""Fewer would follow exposure more closely, but let one node stand for very many."""
_DOUBT = 0.05
"""For its variance, a guess is moved this far towards the groups' shares. None is then sure."""
_LEAST_INFORMATION = 0.01
"""Chances that explain less of a group's variance would magnify noise over tenfold."""


class Unknowable(Exception):
    """The values at hand say nothing of some of the nodes."""


class Role(NamedTuple):
    """How the nodes count in one sum, such as that of their places."""

    weights: Floats
    """Shape (nodes, labels). A row adds up to 1, but a correction can make a weight negative."""
    leverages: Floats
    """How many times the error in a node's guess or chances enters the sum. Shape (nodes,)."""
    shifts: Floats | None
    """What a regression on chances added to `weights`."""


@dataclass(frozen=True, eq=False)
class KnownGroups:
    """What is known of the groups of one side's nodes."""

    attribute: Attribute
    sample: Mask
    """The nodes that have a value which the system did not have."""
    guesses: Floats | None = None
    """The chances that the system went by, shape (nodes, labels). By default the groups' shares."""
    settled: Mask | None = None
    """Nodes to count as if their labels had come, to tell what those would be worth."""

    @classmethod
    def of_everyone(cls, nodes: int) -> "KnownGroups":
        """For a side that lacks the attribute, and so is one group."""
        return cls(Attribute(("everyone",), np.zeros(nodes, np.int32)), np.ones(nodes, bool))

    @cached_property
    def unlabelled(self) -> Mask:
        """The nodes without a value."""
        return self._open(self.attribute.codes == MISSING)

    @cached_property
    def doubtful(self) -> Mask:
        """The nodes that have only chances."""
        return self._open(self.attribute.has_chances)

    @property
    def sizes(self) -> Floats:
        """Each group's nodes, if those without a value are as they are guessed to be."""
        return np.asarray(self._weights.sum(axis=0))

    def role(self, members: Mask, loads: Floats, exposures: Floats, regressed: bool) -> Role:
        """For the sum of `loads` over the `members`. `exposures` are each node's places.

        Chances count as they are, unless they are `regressed` on. Raises `Unknowable`.
        """
        sample = self.sample & members
        unlabelled = self.unlabelled & members
        weights = self._weights
        leverages = -(unlabelled | (self.doubtful & members)).astype(float)
        shifts = None
        values = weights[sample]
        if regressed and self.doubtful[members].any():
            shifts = np.zeros_like(weights)
            valued = members & ~unlabelled
            values = values @ sharpening(values)
            shifts[sample] = (values - weights[sample]) * valued.sum() / len(values)
            weights = weights + shifts
        if loads[unlabelled].any():
            strata = _strata(exposures, sample & (loads > 0), unlabelled & (loads > 0))
            totals = (
                sums_by(strata, loads * each, strata.max() + 1) for each in (unlabelled, sample)
            )
            stands_for = quotient(*totals)[strata[sample]]
            weights = weights.copy()
            weights[sample] += stands_for[:, None] * (values - self._guesses[sample])
            leverages[sample] += stands_for
        return Role(weights, leverages, shifts)

    def covariance(self, *terms: tuple[Role, Floats]) -> Floats:
        """Of the sums, one for each group, of each role's weights times its slopes.

        Slopes have shape (nodes, labels). Gives shape (labels, labels).
        """
        slopes = np.asarray(sum(role.leverages[:, None] * own for role, own in terms))
        chances, scales = self._uncertainty
        moved = slopes * chances
        found = np.diag(scales @ (slopes * moved)) - (scales[:, None] * moved).T @ moved
        shifts = [role.shifts * own for role, own in terms if role.shifts is not None]
        if shifts:
            shifted = np.asarray(sum(shifts))
            found += shifted.T @ shifted
        return np.asarray(found)

    def _open(self, nodes: Mask) -> Mask:
        return nodes if self.settled is None else nodes & ~self.settled

    @cached_property
    def _guesses(self) -> Floats:
        shape = len(self.sample), len(self.attribute.labels)
        known = group_shares(self.attribute) if self.guesses is None else self.guesses
        return np.broadcast_to(known, shape)

    @cached_property
    def _weights(self) -> Floats:
        is_missing = self.attribute.codes == MISSING
        return np.where(is_missing[:, None], self._guesses, self.attribute.weights())

    @cached_property
    def _uncertainty(self) -> tuple[Floats, Floats]:
        """The chances that each node's error is drawn by, and what its variance is scaled by.

        Guesses are taken to be as much too sure as they prove to be in the sample.
        """
        doubted = (1 - _DOUBT) * self._guesses + _DOUBT * group_shares(self.attribute)
        errors = ((self._weights - self._guesses)[self.sample] ** 2).sum()
        expected = (doubted * (1 - doubted))[self.sample].sum()
        is_given = self.attribute.has_chances
        scales = np.where(is_given, 1, max(errors / max(expected, 1e-9), 1))
        return np.where(is_given[:, None], self._weights, doubted), scales


def sharpening(chances: Floats) -> Floats:
    """Multiply chances by it, and a group's weighted mean is its coefficient in a regression.

    Gives shape (labels, labels). Raises `Unknowable` if the chances hardly differ between nodes.
    """
    chances = chances.astype(float)
    sizes = chances.sum(axis=0)
    present = sizes > 0
    products = (chances.T @ chances)[np.ix_(present, present)]
    scaled = products / np.sqrt(np.outer(sizes[present], sizes[present]))
    if present.sum() < 2 or np.linalg.eigvalsh(scaled)[0] < _LEAST_INFORMATION:
        raise Unknowable
    found = np.eye(len(sizes))
    found[np.ix_(present, present)] = np.linalg.solve(products, np.diag(sizes[present]))
    return found


def _strata(exposures: Floats, sample: Mask, unlabelled: Mask) -> Ints:
    """Each node's stratum. Exposure halves from band to band, and a stratum is one or more bands.

    It ends once it has enough of the sample, or if it has no unlabelled node.
    """
    if sample.sum() < _LEAST_IN_A_STRATUM:
        raise Unknowable
    shares = quotient(exposures, exposures.max())
    bands = (-np.log2(np.maximum(shares, 1e-9))).astype(np.int64)
    sampled, wanting = (np.bincount(bands, each) for each in (sample, unlabelled))
    starts = [0]
    for band in range(1, len(sampled)):
        stratum = slice(starts[-1], band)
        is_whole = sampled[stratum].sum() >= _LEAST_IN_A_STRATUM or not wanting[stratum].any()
        if is_whole and sampled[band:].sum() >= _LEAST_IN_A_STRATUM:
            starts.append(band)
    return np.asarray(np.searchsorted(starts, bands, "right") - 1)
