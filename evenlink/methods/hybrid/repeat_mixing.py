"""Fit how known pairs rank, among themselves and against new ones."""

import numpy as np

from evenlink.arrays import Floats, sums_by
from evenlink.methods.hybrid.cases import CaseRole
from evenlink.methods.hybrid.examples import Examples
from evenlink.methods.hybrid.softmax import Bounds, Softmax
from evenlink.model.components.repeats import USUAL_WEIGHTS

_USUAL_TASTE = 0.3
"""The rest of the score was fitted to new pairs, and overrates those that it was built from."""


def fit_repeats(examples: Examples, logits: Floats) -> tuple[float, list[float]]:
    """The `taste` and the `weights` of `Repeats`. `logits` are the rest of each example's score."""
    is_known = examples.is_known
    count = examples.case.max(initial=0) + 1
    # The scores of a case's new candidates are settled, so one row can stand for them all.
    new_case = examples.case[~is_known]
    new_odds = sums_by(new_case, np.exp(logits[~is_known].astype(np.float64)), count)
    new_hits = sums_by(new_case, examples.is_held_out[~is_known], count)
    known = np.column_stack([logits, examples.repeats])[is_known]

    case = np.append(np.arange(count), examples.case[is_known])
    order = np.argsort(case, kind="stable")
    features = np.pad(known, ((count, 0), (0, 0))).astype(np.float32)[order]
    base = np.pad(np.log(new_odds + 1e-30), (0, len(known))).astype(np.float32)[order]
    hits = np.append(new_hits, examples.is_held_out[is_known].astype(np.float64))[order]
    usual = np.array([_USUAL_TASTE, *USUAL_WEIGHTS.values()])
    least = np.append(0, np.full(len(USUAL_WEIGHTS), -np.inf))
    problem = Softmax(features, base, case[order], hits, Bounds(usual, least))

    roles = np.zeros(count, np.int8)
    roles[examples.case] = examples.role
    # A case with many hits says more, though not in proportion, since they are one person's.
    importance = np.sqrt(sums_by(case[order], hits, count)) * (roles != CaseRole.LAST)
    problem.importance = importance[problem.cases]
    weights, _ = problem.fit(usual)
    return float(weights[0]), weights[1:].tolist()
