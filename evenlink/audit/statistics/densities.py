"""Where groups lie in an embedding, too coarsely to show any one node."""

import numpy as np

from evenlink.arrays import Array, Floats
from evenlink.audit.results import Density, Space
from evenlink.graph.attributes import Attribute
from evenlink.metrics import LARGE_GROUP

# A picture has this many cells each way, over this many standard deviations to either side.
_CELLS = 40
_REACH = 3.2
_MOST_GROUPS = 6
"""As many panels as fit side by side in the report."""
_MOST_NODES = 50_000
_SHARES = (0.25, 0.5, 0.75, 0.9)


def densities(z: Floats, groups: Attribute, space: Space) -> list[Density]:
    """For the largest groups, along the two principal components, in standard deviations."""
    if z.shape[1] < 2:
        return []
    some = _thinned(z).astype(np.float64)
    variances, directions = np.linalg.eigh(np.cov(some.T))
    plane = directions[:, :-3:-1] / np.sqrt(np.maximum(variances[:-3:-1], 1e-12))
    found = []
    for code in groups.largest(_MOST_GROUPS, LARGE_GROUP):
        points = (z[_thinned(np.flatnonzero(groups.codes == code))] - some.mean(axis=0)) @ plane
        found.append(Density(space=space, label=groups.labels[code], rows=_levels(points)))
    return found


def _thinned(rows: Array) -> Array:
    return rows[:: len(rows) // _MOST_NODES + 1]


def _levels(points: Floats) -> list[str]:
    from scipy.ndimage import gaussian_filter

    edges = np.linspace(-_REACH, _REACH, _CELLS + 1)
    across, down = points.T
    counts = np.histogram2d(down, across, bins=edges)[0]
    # Scott's rule for the width of a kernel in two dimensions, narrowed a little, in cells.
    width = max(len(points) ** (-1 / 6) * _CELLS / (2 * _REACH) * 0.7, 1.0)
    smooth = gaussian_filter(counts, width)
    descending = np.sort(smooth, axis=None)[::-1]
    cuts = descending[descending.cumsum().searchsorted(np.multiply(_SHARES, smooth.sum()))]
    # Above what two nodes could raise, so that an outlier leaves no spot.
    cuts = np.maximum(cuts, 2.5 / (2 * np.pi * width**2))
    levels = (smooth[..., None] >= cuts).sum(axis=-1)
    return ["".join(map(str, row)) for row in levels.tolist()]
