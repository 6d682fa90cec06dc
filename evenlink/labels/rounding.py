"""What a measure could be, if it was taken with each node in its likeliest group."""

import numpy as np

from evenlink.arrays import Floats
from evenlink.graph.attributes import Attribute
from evenlink.labels.everyone import Span
from evenlink.metrics import LARGE_GROUP, Better
from evenlink.metrics.sums import quotient


def unrounded(found: Span, attribute: Attribute, better: Better) -> Span:
    """The same value, with an interval for the true groups. 1 is even if `HIGHER`, and else 0.

    A rounded group is a known mix of the true ones, which shrinks the gaps between them. The far
    end undoes that mixing, as a regression on the chances would. The near end mixes once more, as
    weighting by them would.
    """
    if not attribute.has_chances.any():
        return found
    rounded = Attribute(attribute.labels, attribute.codes).weights()
    nodes = rounded.T.astype(float) @ attribute.weights()
    large = np.maximum(nodes.sum(axis=0), nodes.sum(axis=1)) >= LARGE_GROUP
    is_covered = attribute.sizes[:-1][large].min(initial=LARGE_GROUP) >= LARGE_GROUP
    nodes = nodes[np.ix_(large, large)]
    widening, narrowing = (_unmixing(each) if is_covered else np.inf for each in (nodes, nodes.T))
    if better is Better.NEARER_ZERO:
        ends = [end * by if end else 0 for end in found[1:] for by in (1 / narrowing, widening)]
        return Span(found.value, max(min(ends), -1), min(max(ends), 1))
    even = float(better is Better.HIGHER)
    near, far = sorted(abs(end - even) for end in found[1:])
    ends = [near / narrowing, 1.0 if np.isinf(widening) else min(far * widening, 1)]
    return Span(found.value, *sorted(abs(even - end) for end in ends))


def _unmixing(nodes: Floats) -> float:
    """The most by which a gap between the columns' groups can exceed that between the rows'."""
    mixes = quotient(nodes, nodes.sum(axis=1, keepdims=True))
    if len(mixes) < 2 or np.linalg.matrix_rank(mixes) < len(mixes):
        return np.inf
    inverse = np.linalg.inv(mixes)
    return float(np.abs(inverse[:, None] - inverse).sum(axis=2).max() / 2)
