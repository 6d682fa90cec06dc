"""Negative sampling: nodes drawn in proportion to degree, in a pool that a block of nodes shares.

The pool stays in the cache. It is cut into tiles of `LANES` nodes, and each tile is also held
transposed, so that one node's log-odds with a whole tile take one multiplication per dimension.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute import simd
from evenlink.compute.kernels import inline, kernel, uniform
from evenlink.compute.simd import LANES
from evenlink.graph.graph import Side
from evenlink.priors import Prior

OFFSET = math.log(16)
"""Added to all log-odds in training, so that a near pair can be likelier than its prior. It stands
for the paper's log(σ₂/σ₁), and was set during development: see docs/accuracy.md."""
_LOOK_AHEAD = 16


class NoiseDistribution(NamedTuple):
    """The side from which negatives are drawn. Every array has a row for each of its nodes."""

    columns: Ints
    prior: Prior
    """Its `a` includes the offset, less the log of the node's chance of being drawn."""
    keep: Floats
    alias: Ints
    """Walker's table: pick a node evenly, and keep it with the chance `keep` or take its alias."""

    @classmethod
    def of(cls, side: Side, prior: Prior) -> "NoiseDistribution":
        chances = np.maximum(side.degrees, 1) / max(len(side.indices), 1)
        corrected = (prior.a + OFFSET - np.log(chances)).astype(np.float32)
        return cls(side.columns, Prior(corrected, prior.b), *alias_table(side.degrees))


class NegativePool(NamedTuple):
    """One thread's negatives. The one in `slot` is in lane `slot % LANES` of `slot // LANES`."""

    nodes: Ints
    """(1, slots)."""
    z: Floats
    """(slots, width)."""
    z_by_tile: Floats
    """(tiles, width × LANES): a tile's vectors, one dimension after another."""
    own_logits: Floats
    """(1, slots): a − ½‖z‖², the part of the log-odds that is the same towards everyone."""
    columns: Ints
    """(attributes, slots)."""
    leanings: Floats
    """(tiles, groups × LANES): their `b` towards each group, fetched when first needed."""
    has_leanings: Ints
    """(tiles, groups)."""


@kernel
def alias_table(weights: Ints) -> tuple[Floats, Ints]:
    """`keep` and `alias` for drawing each index in proportion to its weight (Vose's method)."""
    mass = weights * (len(weights) / max(weights.sum(), 1))
    alias = np.arange(len(weights)).astype(np.int32)
    heavy = [node for node in range(len(mass)) if mass[node] >= 1]
    light = [node for node in range(len(mass)) if mass[node] < 1]
    while heavy and light:
        node = light.pop()
        donor = heavy[-1]
        alias[node] = donor
        mass[donor] -= 1 - mass[node]
        if mass[donor] < 1:
            light.append(heavy.pop())
    return mass.astype(np.float32), alias


@kernel
def empty_pool(noise: NoiseDistribution, tiles: int, width: int) -> NegativePool:
    slots = tiles * LANES
    groups = noise.prior.b.shape[1]
    return NegativePool(
        np.empty((1, slots), np.uint32),
        simd.empty_rows(slots, width),
        simd.empty_rows(tiles, width * LANES),
        simd.empty_rows(1, slots),
        np.empty((noise.columns.shape[1], slots), np.uint32),
        simd.empty_rows(tiles, groups * LANES),
        np.empty((tiles, groups), np.uint8),
    )


@inline
def fill(
    pool: NegativePool, tiles: int, noise: NoiseDistribution, their_z: Ints, stream: Any
) -> None:
    """Draw new negatives into the first tiles."""
    slots = tiles * LANES
    for slot in range(slots):
        position = uniform(stream, slot) * len(noise.keep)
        node = np.uint32(position)
        # This is arithmetic, since a branch here would often be mispredicted.
        swap = position - node >= noise.keep[node]
        pool.nodes[0, slot] = node + swap * (noise.alias[node] - node)

    for slot in range(slots):
        coming = pool.nodes[0, np.uint32(min(slot + _LOOK_AHEAD, slots - 1))]
        simd.prefetch_row(their_z, coming)
        prefetch_terms(noise, coming)
        node = pool.nodes[0, slot]
        simd.copy_row(their_z, node, pool.z, slot)
        pool.own_logits[0, slot] = noise.prior.a[node]
        for attribute in range(len(pool.columns)):
            pool.columns[attribute, slot] = noise.columns[node, attribute]
    for tile in range(tiles):
        _transpose(pool, tile)
        for group in range(pool.has_leanings.shape[1]):
            pool.has_leanings[tile, group] = 0


@inline
def prefetch_terms(noise: NoiseDistribution, node: Any) -> None:
    simd.prefetch(noise.prior.a[None], 0, node)
    simd.prefetch(noise.prior.b, node, 0)
    simd.prefetch(noise.columns, node, 0)


@inline
def _transpose(pool: NegativePool, tile: int) -> None:
    """Fill a tile's `z_by_tile`, and take half the squared lengths off its `own_logits`."""
    first = tile * LANES
    rows = pool.z[first : first + LANES]
    transposed = pool.z_by_tile[tile]
    for dimension in range(rows.shape[1]):
        for lane in range(LANES):
            transposed[np.uint32(dimension * LANES + lane)] = rows[lane, dimension]
    logits = simd.load(pool.own_logits, 0, first)
    for dimension in range(rows.shape[1]):
        values = simd.load(pool.z_by_tile, tile, dimension * LANES)
        logits = simd.multiply_add(simd.multiply(values, values), simd.splat(-0.5), logits)
    simd.store(pool.own_logits, 0, first, logits)


@inline
def their_half(
    pool: NegativePool, tile: int, noise: NoiseDistribution, columns: Ints, node: int
) -> Any:
    """A tile's half of the prior towards `node`, whose groups are `columns[node]`, less ½‖z‖²."""
    first = tile * LANES
    logits = simd.load(pool.own_logits, 0, first)
    for attribute in range(columns.shape[1]):
        group = np.uint32(columns[node, attribute])
        if not pool.has_leanings[tile, group]:
            pool.has_leanings[tile, group] = 1
            for lane in range(LANES):
                leaning = noise.prior.b[pool.nodes[0, np.uint32(first + lane)], group]
                pool.leanings[tile, np.uint32(group * LANES + lane)] = leaning
        logits = simd.add(logits, simd.load(pool.leanings, tile, group * LANES))
    return logits


@inline
def dot_products(pool: NegativePool, tile: int, own: Floats) -> Any:
    """The dot product of each of a tile's vectors with `own[0]`."""
    # There are four sums, so that no addition has to wait for the one before.
    sum0 = sum1 = sum2 = sum3 = simd.splat(0)
    for quarter in range(own.shape[1] // 4):
        sum0 = _add_dimension(pool, tile, own, 4 * quarter, sum0)
        sum1 = _add_dimension(pool, tile, own, 4 * quarter + 1, sum1)
        sum2 = _add_dimension(pool, tile, own, 4 * quarter + 2, sum2)
        sum3 = _add_dimension(pool, tile, own, 4 * quarter + 3, sum3)
    return simd.add(simd.add(sum0, sum1), simd.add(sum2, sum3))


@inline
def _add_dimension(pool: NegativePool, tile: int, own: Floats, dimension: int, total: Any) -> Any:
    values = simd.load(pool.z_by_tile, tile, dimension * LANES)
    return simd.multiply_add(values, simd.splat(own[0, np.uint32(dimension)]), total)
