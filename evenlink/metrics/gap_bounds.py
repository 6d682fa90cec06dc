"""How far each group's list gap could be off, where its lists are a sample."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from evenlink.arrays import Floats, Mask
from evenlink.metrics.list_gap import SHUFFLES, ListDistances
from evenlink.metrics.sums import quotient


class GapBounds(NamedTuple):
    """Each field has shape (groups,). A `tail` is the chance that the truth lies past a bound."""

    distances: ListDistances
    used: Floats
    """The share of the group's lists that the distance is taken from."""
    unjudged: Floats
    """The share of its owners that those stand for, and that had none judged."""

    @property
    def values(self) -> Floats:
        """Each group's gap."""
        return self.distances.beyond_chance(self.distances.observed)

    def lows(self, tail: float) -> Floats:
        """0 for a gap that shuffled groups often show too, since it says nothing of this group."""
        observed, _, chance, chance_variances = self.distances
        noise = np.sqrt(chance_variances * (1 + 1 / SHUFFLES))
        # Shuffled distances have a longer upper tail than a normal curve has.
        real = observed - chance > -stdtrit(SHUFFLES - 1, tail / 3) * noise
        return np.where(real, self.distances.beyond_chance(observed - self._reach(tail)), 0)

    def highs(self, tail: float) -> Floats:
        """They allow for the part of a gap that a sample's scatter hides.

        A real difference and scatter add up about as squares do, and the square of the scatter
        falls in proportion to the number of lists.
        """
        farthest = self.distances.observed + self._reach(tail)
        chance = self.distances.chance
        left = chance * np.sqrt(self.used)
        whole = np.sqrt(np.maximum(farthest**2 - chance**2, 0) + left**2)
        with_all_lists = np.where(self.used < 1, quotient(whole - left, 1 - left), 0)
        return np.asarray(np.maximum(self.distances.beyond_chance(farthest), with_all_lists))

    def widest(self, groups: Mask, tail: float) -> tuple[float, float, float] | None:
        """The largest gap of these groups, and its bounds. None if there is none to be read.

        Noise pulls the largest gap up, so its low end is corrected for the number of groups.
        """
        read = groups & self.distances.readable
        if groups.sum() < 2 or not read.any():
            return None
        low = self.lows(tail / read.sum())[read].max()
        high = self.highs(tail)[read].max() if read.sum() == groups.sum() else 1
        return self.values[read].max(), low, high

    def _reach(self, tail: float) -> Floats:
        """How far the sampling of lists can have moved the observed distances."""
        noise = self.distances.chance_variances
        variances = np.maximum(self.distances.variances, noise) + noise / SHUFFLES
        return np.asarray(-ndtri(tail) * np.sqrt(variances * self.unjudged))
