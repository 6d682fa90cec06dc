"""The smallest eigenpairs of a constrained Laplacian, by LOBPCG (Knyazev 2001).

A block method finds a repeated eigenvalue as often as it occurs, which a Lanczos run from one
vector does not.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import linalg

from evenlink.arrays import Floats
from evenlink.compute import products, threads
from evenlink.errors import NotConverged
from evenlink.methods.spectral.laplacian import STRIDE, Laplacian

TOLERANCE = 2e-3
"""The greatest residual, over the root of its eigenvalue. A test shows that it leaves eigenvalues
right to a thousandth."""
MOST_STEPS = 3000
"""It bounds the time on a graph that does not converge."""
_FINE_TOLERANCE = 1e-5
_CHEAP_WORK = 100_000_000
"""The solver aims for `_FINE_TOLERANCE` until it has done this much work, in edges × vectors."""
_LEAST_VALUE = 1e-5
"""A smaller eigenvalue counts as this, or a residual would be divided by 0."""
_NOISE = 1e-8
"""About the root of a double's precision. Anything shorter is a rounding error."""


def smallest(
    laplacian: Laplacian, count: int, rng: np.random.Generator, progress: Callable[[float], None]
) -> tuple[Floats, Floats]:
    """The `count` smallest eigenvalues, ascending, and H, of shape (nodes, count)."""
    wanted = count - 1
    # Spare vectors keep a close next eigenvalue from slowing the last one that is wanted.
    width = _whole_strides(wanted + 1 + wanted // 8)
    if laplacian.free_dimensions <= 5 * width:
        values, vectors = _solve_densely(laplacian, rng)
    else:
        values, vectors = _iterate(laplacian, wanted, width, rng, progress)
    h = np.full((laplacian.size, count), laplacian.constant)
    np.multiply(vectors[:wanted].T, laplacian.scale[:, None], out=h[:, 1:])
    return np.r_[0, np.maximum(values[:wanted], 0)], h


def _solve_densely(laplacian: Laplacian, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """For a graph so small that LOBPCG's blocks would span most of it."""
    free = laplacian.free_dimensions
    basis = rng.standard_normal((_whole_strides(free + 8), laplacian.size))
    laplacian.precondition(basis)
    basis[:free] = linalg.svd(basis, full_matrices=False)[2][:free]
    image = np.empty_like(basis)
    laplacian.apply(basis, image)
    values, rotation = linalg.eigh(basis[:free] @ image[:free].T)
    return values, rotation.T @ basis[:free]


def _iterate(
    laplacian: Laplacian,
    wanted: int,
    width: int,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> tuple[Floats, Floats]:
    """LOBPCG on `width` vectors, until the first `wanted` have converged."""
    # Three blocks: the best vectors so far, the last step's directions, and the residuals.
    basis, image = np.zeros((2, 3 * width, laplacian.size))
    residuals = basis[2 * width :]
    done = 0.0
    rng.standard_normal(out=residuals)
    laplacian.precondition(residuals)
    cheap_steps = min(_CHEAP_WORK // (laplacian.work * width), MOST_STEPS)
    for step in range(1, MOST_STEPS + 1):
        laplacian.apply(residuals, image[2 * width :])
        values = _advance(basis, image, width, laplacian.pieces)
        lengths = np.sqrt(laplacian.precondition(residuals))
        scales = laplacian.contrast * np.sqrt(np.maximum(values, _LEAST_VALUE))
        error = float((lengths / scales)[:wanted].max())
        if error <= (TOLERANCE if step >= cheap_steps else _FINE_TOLERANCE):
            return values, basis[:wanted]
        # What is left of a solved vector's residual is rounding, which breaks the constraints.
        residuals[lengths < _NOISE * np.sqrt(np.maximum(values, 1))] = 0
        done = min(max(done, math.log(error) / math.log(TOLERANCE)), 1)
        progress(done)
    raise NotConverged(
        f"the eigenvectors had not converged after {MOST_STEPS:,} steps (their error is "
        f"{error:.1e}, and must be under {TOLERANCE:.0e}). The smallest eigenvalues lie too close "
        "together, as long chains of nodes make them: train with `normalized` and a larger "
        "`regularization`, or with fewer `clusters`",
        "regularization",
    )


def _advance(basis: Floats, image: Floats, width: int, pieces: list[threads.Span]) -> Floats:
    """Replace all three blocks by the next step's. Gives the best vectors' eigenvalues."""

    def inner_products(a: int, b: int) -> tuple[Floats, Floats]:
        return basis[:, a:b] @ basis[:, a:b].T, basis[:, a:b] @ image[:, a:b].T

    overlap, energy = np.sum(threads.each(inner_products, pieces), axis=0)
    values, mix = _next_blocks(overlap, energy, width)

    def move(a: int, b: int) -> None:
        moved = mix @ basis[:, a:b]
        moved_image = mix @ image[:, a:b]
        basis[: 2 * width, a:b] = moved
        image[: 2 * width, a:b] = moved_image
        np.subtract(moved_image[:width], values[:, None] * moved[:width], basis[2 * width :, a:b])

    threads.each(move, pieces)
    return values


def _next_blocks(overlap: Floats, energy: Floats, width: int) -> tuple[Floats, Floats]:
    """The least values in a basis's span, and the weights of their vectors and of the step."""
    values, ritz = products.rayleigh_ritz(overlap, energy, _NOISE)
    # Directions orthogonal to the new vectors keep the basis well conditioned to the end.
    others = ritz[:, width:]
    directions = others @ np.linalg.qr(others.T @ overlap[:, :width])[0]
    mix = np.zeros((2 * width, len(overlap)))
    mix[: width + directions.shape[1]] = np.c_[ritz[:, :width], directions].T
    return values[:width], mix


def _whole_strides(count: int) -> int:
    return -(-count // STRIDE) * STRIDE
