"""The measures that need a model which has not seen some of the edges."""

import numpy as np

from evenlink.arrays import Floats, Ints, Mask
from evenlink.metrics.definition import Better, Definition, Needs
from evenlink.metrics.sums import place_weights


class QualityRatio(Definition):
    name = "quality_ratio"
    title = "quality ratio"
    better = Better.HIGHER
    needs = Needs.OWNER_GROUPS
    usual_limit = 0.8
    summary = "How good the worst-served group’s lists are, against the best-served’s. 1 is equal."
    definition = (
        "The list quality of the worst-served group, against that of the best-served. List quality "
        "is how well lists foresee links that were held back. Those with about as many links are "
        "compared, since the busy are easier to serve. 1 is even."
    )
    limit_means = "the worst-served group's lists are {:.0%} as good as the best-served's"
    usual_limit_reason = "The usual limit of 0.8 is the four-fifths rule, as for exposure."
    when_even = "the groups get lists of about the same quality"
    advice = (
        "No setting or target evens out quality. If the plain model serves this group much better, "
        "milder targets would help. Otherwise the group's links are harder to foresee, and only "
        "more data about it can."
    )


class Ndcg(Definition):
    name = "ndcg"
    title = "nDCG@10"
    plain_title = "list quality"
    better = Better.HIGHER
    needs = Needs.NOTHING
    usual_limit = 0.1
    definition = "How well the lists foresee links that were held back (nDCG). Higher is better."


class Auc(Definition):
    name = "auc"
    title = "AUC"
    better = Better.HIGHER
    needs = Needs.NOTHING
    usual_limit = 0.8
    definition = "The chance that a held-out edge scores above a non-edge. 0.5 is a guess."


class RelativeDp(Definition):
    name = "relative_dp"
    title = "relative DP"
    plain_title = "relative score gap"
    better = Better.LOWER
    usual_limit = 0.2
    definition = "The largest gap in mean score between two pairs of groups, over the mean score."


def ndcg(hits: Mask, held: Ints) -> Floats:
    """Each list's nDCG at k.

    `hits`, shape (lists, k), marks the places that hold a held-out edge, and `held`, shape
    (lists,), counts those edges for each list's owner. An owner without any gets 0.
    """
    k = hits.shape[1]
    weights = place_weights(k)
    return np.asarray(hits @ weights / weights.cumsum()[np.clip(held, 1, k) - 1])


def recall(hits: Mask, held: Ints) -> Floats:
    """The share of each owner's held-out edges that its list holds. It takes what `ndcg` takes."""
    return np.asarray(hits.sum(axis=1) / np.maximum(held, 1))
