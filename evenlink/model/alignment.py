"""The aligned embedding: every group moved onto the same mean and covariance."""

import numpy as np

from evenlink.arrays import Floats
from evenlink.graph.attributes import Attribute
from evenlink.model.model import Model

# The search for the barycentre ends once its step is this close to none, or after so many rounds.
_MOST_ROUNDS = 20
_TOLERANCE = 1e-4
_RIDGE = 1e-6
"""This share of the mean variance is added to each, so that every covariance has an inverse."""
_ROWS_AT_ONCE = 16_384
"""It bounds the memory of the copies."""


def aligned(model: Model, side: int = 0) -> Floats:
    """A row for each of `model.graph.sides[side].ids`. Scores use the raw vectors, not these."""
    z = np.array(model.vectors(side), np.float32)
    for attribute in model.graph.sides[side].attributes.values():
        align(z, attribute)
    return z


def align(z: Floats, attribute: Attribute) -> None:
    """Map each group in place onto the groups' barycentre, by Gaussian optimal transport.

    Nodes without a value are one more group, or their vectors would give that away.
    """
    sizes = attribute.sizes
    order = np.argsort((attribute.codes % len(sizes)).astype(np.uint16), kind="stable")
    members = [rows for rows in np.split(order, sizes.cumsum()[:-1]) if len(rows)]
    if len(members) < 2:
        return
    pieces = [np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1) for rows in members]
    counts, dimensions = sizes[sizes > 0], z.shape[1]
    shares = counts / len(z)
    means = np.array([sum(z[p].sum(0, np.float64) for p in group) for group in pieces])
    means /= counts[:, None]
    scatters = np.zeros((len(members), dimensions, dimensions))
    for scatter, mean, group in zip(scatters, means.astype(z.dtype), pieces, strict=True):
        for rows in group:
            centred = z[rows] - mean
            scatter += centred.T @ centred
    pooled = scatters.sum(axis=0) / len(z)
    pooled += np.eye(dimensions) * max(_RIDGE * pooled.trace() / dimensions, 1e-12)
    # Each covariance is shrunk towards the pooled one, since a small group's own is mostly noise.
    covariances = (scatters + dimensions * pooled) / (counts + dimensions)[:, None, None]
    maps = _transport(covariances, _barycentre(covariances, shares, pooled))
    shifts = shares @ means - np.einsum("gi,gij->gj", means, maps)
    for linear, shift, group in zip(maps.astype(z.dtype), shifts, pieces, strict=True):
        for rows in group:
            z[rows] = z[rows] @ linear + shift.astype(z.dtype)


def _barycentre(covariances: Floats, shares: Floats, centre: Floats) -> Floats:
    """Improve `centre` until the maps from it to the groups average to the identity."""
    for _ in range(_MOST_ROUNDS):
        step = np.einsum("g,gij->ij", shares, _transport(centre, covariances))
        centre = step @ centre @ step
        if np.abs(step - np.eye(len(step))).max() < _TOLERANCE:
            break
    return centre


def _transport(source: Floats, target: Floats) -> Floats:
    """The symmetric T with T · source · T = target, which moves points least."""
    root, inverse = _power(source, 0.5), _power(source, -0.5)
    return inverse @ _power(root @ target @ root, 0.5) @ inverse


def _power(matrices: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(matrices)
    scaled = vectors * np.maximum(values, 1e-30)[..., None, :] ** exponent
    return np.asarray(scaled @ np.swapaxes(vectors, -1, -2))
