"""Vectors in eight bits, for products with very many of them at once.

A scan's time is that of reading the vectors, and these are a quarter as long. They lie in blocks
of `LANES` nodes, one pair of dimensions after another, so a block's products need no sum across a
register. LLVM turns the integer arithmetic into whatever the processor has, such as VNNI.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from evenlink.arrays import Floats, Ints
from evenlink.compute import simd, spilling
from evenlink.compute.kernels import inline, kernel
from evenlink.compute.simd import LANES

_MOST_CODE = 127
_MOST_FACTOR = 32767
_INT = ir.IntType(32)


class CoarseVectors(NamedTuple):
    """A vector is about `unit` times its codes."""

    codes: Ints
    """Shape (blocks, `LANES` × the width of a padded row)."""
    unit: float
    error: float
    """No product with a `Factors` row is further off than this, times the length of that row."""

    @classmethod
    def of(cls, vectors: Floats, rows: Ints) -> "CoarseVectors":
        """These rows of padded vectors, in this order. They must fill whole blocks."""
        width = vectors.shape[1]
        codes = spilling.zeros((len(rows) // LANES, LANES * width), np.int8)
        unit = float(max(vectors.max(initial=1e-9), -vectors.min(initial=0))) / _MOST_CODE
        error = _encode(vectors, rows.astype(np.int32, copy=False), unit, codes)
        # The other factor is rounded too, by at most half a step in each dimension.
        return cls(codes, unit, error + width * unit * _MOST_CODE / _MOST_FACTOR / 2)


class Factors(NamedTuple):
    """The other side of the products, in 16 bits."""

    codes: Ints
    units: Floats
    """For each row, what its integer products are multiplied by."""


@kernel
def factors_of(vectors: Floats, coarse_unit: float) -> Factors:
    """From padded rows."""
    codes = np.empty(vectors.shape, np.int16)
    units = np.empty(len(vectors), np.float32)
    for row in range(len(vectors)):
        longest = 1e-20
        for value in vectors[row]:
            longest = max(longest, abs(value))
        for column in range(vectors.shape[1]):
            codes[row, column] = np.rint(vectors[row, column] * (_MOST_FACTOR / longest))
        units[row] = coarse_unit * longest / _MOST_FACTOR
    return Factors(codes, units)


@inline
def block_scores(
    factors: Factors, row: Any, codes: Ints, block: Any, terms: Floats, group: Any
) -> Any:
    """A vector of one row's products with a block's nodes, plus their `terms[group]`."""
    products = _products(factors.codes, row, codes, block, 0)
    for column in range(LANES, factors.codes.shape[1], LANES):
        products = simd.add(products, _products(factors.codes, row, codes, block, column))
    unit = simd.splat(factors.units[row])
    return simd.multiply_add(products, unit, simd.load(terms, group, block * LANES))


@inline
def product(left: Floats, u: Any, right: Floats, v: Any) -> Any:
    """The product of two padded rows, in full precision."""
    sums = simd.splat(0)
    for column in range(0, left.shape[1], LANES):
        sums = simd.multiply_add(simd.load(left, u, column), simd.load(right, v, column), sums)
    return simd.total(sums)


@inline
def reaching(scores: Floats, start: Any, count: Any, bar: Any) -> Any:
    """A bit for each of the next `count` scores, or `LANES` at most, that is `bar` or more.

    `scores` has shape (1, scores).
    """
    if count >= LANES:
        return _reaching(simd.load(scores, 0, start), simd.splat(bar))
    lanes = 0
    for lane in range(count):
        lanes |= int(scores[0, start + lane] >= bar) << lane
    return lanes


@kernel
def _encode(vectors: Floats, rows: Ints, unit: float, codes: Ints) -> float:
    """Gives the greatest distance of a vector from what its codes stand for."""
    worst = 0.0
    for place, row in enumerate(rows):
        block = codes[place // LANES]
        squares = 0.0
        for column in range(vectors.shape[1]):
            code = np.rint(vectors[row, column] / unit)
            block[(column // 2 * LANES + place % LANES) * 2 + column % 2] = code
            squares += (vectors[row, column] - code * unit) ** 2
        worst = max(worst, squares)
    return float(np.sqrt(worst))


def _typed_products(_: Any, factors: Any, row: Any, codes: Any, block: Any, column: Any) -> Any:
    """The integer products over the `LANES` dimensions from `column` on, as floats."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def pointer(array: int, scale: int, kind: Any) -> Any:
            own = signature.args[array]
            rows = context.make_array(own)(context, builder, arguments[array])
            first, offset = (
                context.cast(builder, arguments[i], signature.args[i], types.intp)
                for i in (array + 1, 4)
            )
            index = [first, builder.mul(offset, offset.type(scale))]
            start = cgutils.get_item_pointer(context, builder, own, rows, index)
            return builder.bitcast(start, kind.as_pointer())

        def pairs_of(bits: int) -> Any:
            return ir.VectorType(ir.IntType(bits), 2 * LANES)

        lanes = ir.VectorType(_INT, LANES)
        mine, theirs = pointer(0, 1, _INT), pointer(2, LANES, pairs_of(8))
        sums = lanes(None)
        for pair in map(_INT, range(LANES // 2)):
            both = builder.load(builder.gep(mine, [pair]), align=2)
            both = builder.insert_element(lanes(None), both, _INT(0))
            left = builder.bitcast(builder.shuffle_vector(both, both, lanes(None)), pairs_of(16))
            right = builder.load(builder.gep(theirs, [pair]), align=1)
            products = builder.mul(*(builder.sext(each, pairs_of(32)) for each in (left, right)))
            evens, odds = (
                builder.shuffle_vector(products, products, lanes([*range(first, 2 * LANES, 2)]))
                for first in (0, 1)
            )
            sums = builder.add(sums, builder.add(evens, odds))
        return builder.sitofp(sums, ir.VectorType(ir.FloatType(), LANES))

    return simd.Vector()(factors, row, codes, block, column), build


def _typed_reaching(_: Any, values: Any, bars: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = builder.bitcast(builder.fcmp_ordered(">=", *arguments), ir.IntType(LANES))
        return builder.zext(lanes, ir.IntType(64))

    return types.int64(values, bars), build


_products = intrinsic(_typed_products)
_reaching = intrinsic(_typed_reaching)
