"""One arm's lift over the control, and what follows from its interval."""

import math
from typing import NamedTuple

from evenlink.experiments.results import ArmVerdict, Lift
from evenlink.experiments.sequences import standard_errors

_MOST_GROWTH = 10_000
"""No count of further people is given past so many times the present one."""
_HALVINGS = 12
"""They find that count to a quarter of a percent of all people."""
_UNSEEN = 10
"""People who have all been alike are taken to vary as if this many had differed by the mean. It is
about z², as in Wilson's interval."""


class Mean(NamedTuple):
    """Some people's mean outcome, adjusted for their earlier activity."""

    people: float
    value: float
    spread: float
    """The variance of one person's outcome, less what earlier activity explains."""


class Contrast(NamedTuple):
    """Two means and their variances, in units of the mean of both."""

    arm: float
    control: float
    arm_variance: float
    control_variance: float
    error_rate: float

    @classmethod
    def of(cls, arm: Mean, control: Mean, error_rate: float) -> "Contrast | None":
        """None unless the outcomes are positive on the whole, since a lift is a ratio."""
        people = arm.people + control.people
        unit = (arm.people * arm.value + control.people * control.value) / people
        if unit <= 0:
            return None
        # A small arm that has yet to meet a big spender looks both poor and precise. So neither
        # arm is taken to vary less than the two together.
        pooled = (arm.people * arm.spread + control.people * control.spread) / people
        own, base = (
            max(each.spread / unit**2, pooled / unit**2, _UNSEEN / each.people) / each.people
            for each in (arm, control)
        )
        return cls(max(arm.value, 0) / unit, max(control.value, 0) / unit, own, base, error_rate)

    def lift(self) -> Lift:
        """Its interval is Fieller's, so an arm with no event at all can still be judged."""
        low, high = self._bounds()
        value = self.arm / self.control - 1 if self.control else None
        return Lift(value=value, low=low, high=high if math.isfinite(high) else None)

    def verdict(self, margin: float) -> ArmVerdict:
        """A loss that is certain, but certainly within the margin, is `no_worse`."""
        low, high = self._bounds()
        if low > 0:
            return "better"
        if low > -margin:
            return "no_worse"
        return "worse" if high < 0 else "undecided"

    def growth_needed(self, margin: float) -> float | None:
        """How many times the present people would give a verdict, if the means stayed."""
        too_few, enough = 1.0, float(_MOST_GROWTH)
        if self._grown(enough).verdict(margin) == "undecided":
            return None
        for _ in range(_HALVINGS):
            middle = math.sqrt(too_few * enough)
            if self._grown(middle).verdict(margin) == "undecided":
                too_few = middle
            else:
                enough = middle
        return enough

    def _grown(self, times: float) -> "Contrast":
        return self._replace(
            arm_variance=self.arm_variance / times, control_variance=self.control_variance / times
        )

    def _bounds(self) -> tuple[float, float]:
        """The lifts r − 1 at which (arm − r · control)² = z² · its variance."""
        z = standard_errors(self.arm_variance + self.control_variance, self.error_rate)
        square = self.control**2 - z**2 * self.control_variance
        middle = self.arm * self.control
        constant = self.arm**2 - z**2 * self.arm_variance
        root = middle + math.sqrt(max(middle**2 - square * constant, 0))
        low = constant / root if constant > 0 else 0
        high = root / square if square > 0 else math.inf
        return low - 1, high - 1
