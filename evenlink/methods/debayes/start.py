"""A first embedding: the leading eigenvectors of the edges, less what the prior explains.

With M = degree + mean degree, it solves A z = λ M z among the z whose degree-weighted mean is 0
in every group, by one pass of a Chebyshev filter.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse

from evenlink.arrays import Floats, Ints
from evenlink.compute import products, simd, threads
from evenlink.compute.kernels import kernel
from evenlink.graph.graph import Graph, Side

_SQUARED_LENGTH = 2.8
"""It is about log 16, the offset of training. So two unrelated nodes, whose vectors are at right
angles, begin with the chance that the prior gives them."""
_FILTER_DEGREE = 4
"""One pass of this degree gave the same final model as up to eight passes of degree 3."""
_NOISE = 1e-5
"""In float32, a thinner direction is a rounding error."""


def spectral_start(graph: Graph, dimensions: int, seed: int) -> list[Floats]:
    """Each side's vectors, as padded rows of shape (nodes, width)."""
    spaces = [_CentredSpace(side) for side in graph.sides]
    smaller = int(np.argmin([len(side) for side in graph.sides]))
    larger = graph.other_side(smaller)
    two_sided = smaller != larger
    space = spaces[smaller]
    across = simd.zero_rows(len(graph.sides[larger]) if two_sided else 0, dimensions)

    def walk(z: Floats) -> Floats:
        """One step along the edges or, between two sides, there and back."""
        source = spaces[larger].gather(z, across) if two_sided else z
        return space.gather(source, simd.zero_rows(len(z), dimensions))

    lowest_value = 0.0 if two_sided else -1.0
    values, z = _leading_eigenvectors(walk, space, dimensions, lowest_value, seed)

    strength = np.maximum(values, 1e-6) ** (0.5 if two_sided else 1)
    scale = np.sqrt(strength).astype(np.float32)
    vectors = [z] * len(spaces)
    if two_sided:
        vectors[larger] = spaces[larger].gather(z, across)
        vectors[larger] /= scale
    z *= scale
    # A vector's length acts as a node's bias. The prior has set that, so all lengths start equal.
    for rows in vectors:
        rows *= np.sqrt(_SQUARED_LENGTH / (np.einsum("ij,ij->i", rows, rows) + 1e-20))[:, None]
    return vectors


class _CentredSpace:
    """The vectors over one side's nodes whose degree-weighted mean is 0 in every group."""

    def __init__(self, side: Side) -> None:
        cells = side.cells
        degrees = side.degrees
        self.side = side
        self.mass = (degrees + degrees.mean()).astype(np.float32)
        self._share = (degrees / self.mass).astype(np.float32)
        entries = degrees.astype(np.float32), cells.of_node, np.arange(len(side) + 1)
        self._cell_sums = sparse.csc_array(entries, shape=(len(cells), len(side)))

        # A regression on each cell's groups and, in the last column, a constant.
        design = np.zeros((len(cells), cells.groups + 1))
        np.put_along_axis(design, cells.columns, 1, axis=1)
        design[:, -1] = 1
        weight = np.bincount(cells.of_node, degrees * self._share)
        inverse = linalg.pinvh(design.T @ (design * weight[:, None]), rtol=1e-10)
        self._fitted_means = design @ inverse @ design.T

    def gather(self, theirs: Floats, out: Floats) -> Floats:
        """Write the centred M⁻¹ A `theirs` to `out`, and give it."""
        products.neighbour_sums(self.side.indptr, self.side.indices, theirs, 1 / self.mass, out)
        self.centre(out)
        return out

    def centre(self, z: Floats) -> None:
        """Project `z` onto the space, in place."""
        pieces = threads.spans(len(z), 65_536)
        sums = sum(threads.each(lambda a, b: self._cell_sums[:, a:b] @ z[a:b], pieces))
        means = (self._fitted_means @ sums).astype(np.float32)
        cell = self.side.cells.of_node
        threads.each(lambda a, b: _subtract(z[a:b], self._share[a:b], means, cell[a:b]), pieces)


def _leading_eigenvectors(
    walk: Callable[[Floats], Floats],
    space: _CentredSpace,
    dimensions: int,
    lowest_value: float,
    seed: int,
) -> tuple[Floats, Floats]:
    """Rough eigenvalues of `walk`, largest first, and their vectors, of shape (nodes, width)."""
    z = simd.zero_rows(len(space.side), dimensions)
    rng = np.random.default_rng(seed)
    z[:, :dimensions] = rng.standard_normal((len(z), dimensions), np.float32)
    space.centre(z)
    image = walk(z)
    values = _turn_to_ritz_vectors(z, image, space.mass, dimensions)

    # Damp all that lies between the spectrum's low end and the least value found so far.
    radius = max(values[dimensions - 1] - lowest_value, 0.05) / 2
    centre = lowest_value + radius
    previous, z = z, _chebyshev_step(image, z, z, centre, 1 / radius, 0)
    del image
    for _ in range(_FILTER_DEGREE - 1):
        previous, z = z, _chebyshev_step(walk(z), z, previous, centre, 2 / radius, 1)
    del previous
    return _turn_to_ritz_vectors(z, walk(z), space.mass, dimensions), z


def _turn_to_ritz_vectors(z: Floats, image: Floats, mass: Floats, dimensions: int) -> Floats:
    """Turn z and its image, in place, into the best eigenvectors in z's span. Largest first."""
    overlap = products.gram(z, mass, z)
    energy = products.gram(z, mass, image)
    ascending, weights = products.rayleigh_ritz(overlap, energy, _NOISE)
    # A small graph has fewer directions than were asked for; the others stay 0.
    count = min(len(ascending), dimensions)
    values = np.zeros(z.shape[1])
    values[:count] = ascending[::-1][:count]
    rotation = np.zeros((z.shape[1], z.shape[1]))
    rotation[:, :count] = weights[:, ::-1][:, :count]
    products.rotate(z, rotation)
    products.rotate(image, rotation)
    return values


def _chebyshev_step(
    image: Floats, z: Floats, previous: Floats, centre: float, scale: float, carry: float
) -> Floats:
    """(image − centre · z) · scale − carry · previous, written over `image`."""

    def work(a: int, b: int) -> None:
        image[a:b] = (image[a:b] - float(centre) * z[a:b]) * float(scale) - carry * previous[a:b]

    threads.each(work, threads.spans(len(z), 4096))
    return image


@kernel
def _subtract(z: Floats, share: Floats, means: Floats, cell: Ints) -> None:
    for u in range(len(z)):
        for column in range(0, z.shape[1], simd.LANES):
            part = simd.multiply(simd.load(means, cell[u], column), simd.splat(share[u]))
            simd.store(z, u, column, simd.subtract(simd.load(z, u, column), part))
