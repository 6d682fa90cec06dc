"""Kernels for one pass of gradient ascent over a shard of one side's nodes.

A node's neighbours are its positives, and its negatives come from a `NegativePool`. Vectors are
fixed-point rows (see `simd`), of shape (nodes, width).
"""

from typing import Any, NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute import simd
from evenlink.compute.kernels import inline, kernel, mix
from evenlink.compute.simd import LANES
from evenlink.methods.debayes import negatives
from evenlink.methods.debayes.negatives import NegativePool, NoiseDistribution
from evenlink.priors import Prior, theta

# These three were set during development: see docs/accuracy.md.
PENALTY = 0.02
"""The loss has half of this times degree · ‖z‖² for each node."""
_NEGATIVES_PER_EDGE = 2
_MOMENTUM = 0.4

_MOST_TILES = 128
"""A hub meets at most this many tiles of negatives, which bounds the size of a pool."""
_POOL_TILES = 32
"""A pool of 1,024 negatives is small enough to stay in the cache."""
_CHUNK = 128
"""A node's edges are taken this many at a time, so that their rows are still cached when they are
read a second time."""
_LOOK_AHEAD = 24
_HALF = np.float32(0.5)
_LOGIT_UNIT = np.float32(1 / 256)
"""An edge's prior is held in 16 bits, as a multiple of this."""
_NEVER = -1e4
"""Log-odds that give an excluded negative no chance."""
# The rows of `Workspace.gradient`.
_PULL = 0
_PUSH = 1
TWO_SIDED = -1
"""The `first_node` of a shard of a bipartite graph."""


class Shard(NamedTuple):
    """Consecutive nodes of one side with their edges, numbered from 0."""

    indptr: Ints
    indices: Ints
    columns: Ints
    prior: Prior
    blocks: Ints
    """Nodes `blocks[i]` up to `blocks[i + 1]` share a pool of negatives."""
    streams: Ints
    """For each block, which of a sweep's streams of random numbers it draws from."""
    first_node: int
    """Its first node's index, if the side links to itself. Else `TWO_SIDED`."""


class Workspace(NamedTuple):
    """One thread's room for the sums of one node."""

    own: Floats
    """(1, width): its vector."""
    residuals: Floats
    """(1, _CHUNK): some of its pairs' log-odds, and then their label − chance."""
    gradient: Floats
    """(2, width). The rows add up: the edges' pull with the penalty, and the negatives' push."""
    excluded: Ints
    """For each node of the other side, 1 if it is no negative: a neighbour, or the node itself."""


@kernel
def edge_priors(shard: Shard, noise: NoiseDistribution) -> Ints:
    """For each edge, the part of its log-odds that no sweep changes, in units of 1/256."""
    logits = np.empty(len(shard.indices), np.int16)
    for u in range(len(shard.indptr) - 1):
        for edge in range(shard.indptr[u], shard.indptr[u + 1]):
            ahead = min(edge + _LOOK_AHEAD, len(logits) - 1)
            negatives.prefetch_terms(noise, shard.indices[ahead])
            v = shard.indices[edge]
            mine = theta(shard.prior, u, noise.columns, v)
            theirs = theta(noise.prior, v, shard.columns, u)
            logits[edge] = min(max(np.rint((mine + theirs) / _LOGIT_UNIT), -32767), 32767)
    return logits


@kernel
def sweep(
    shard: Shard,
    edge_logits: Ints,
    noise: NoiseDistribution,
    their_z: Ints,
    z: Ints,
    previous_z: Ints,
    seed: int,
    rate: float,
) -> float:
    """Move each node that has an edge, and write its new vector over `previous_z`.

    Gives the total of |label − chance| before the move.
    """
    room = 1
    for block in range(len(shard.streams)):
        room = max(room, _pool_tiles(shard, block))
    pool = negatives.empty_pool(noise, room, z.shape[1])
    work = workspace(len(their_z), z.shape[1])

    error = 0.0
    for block in range(len(shard.streams)):
        pool_tiles = _pool_tiles(shard, block)
        if pool_tiles:
            negatives.fill(pool, pool_tiles, noise, their_z, mix(seed, shard.streams[block]))
        tile = 0
        for u in range(shard.blocks[block], shard.blocks[block + 1]):
            if tiles_for(shard, u):
                simd.copy_row(z, u, work.own, 0)
                simd.prefetch_row(previous_z, u)
                simd.prefetch_row(z, u + 1)
                pulled = pull(work, shard, u, edge_logits, their_z)
                mark_excluded(work, shard, u, 1)
                pushed, tile = push(work, pool, shard, u, noise, tile, pool_tiles)
                mark_excluded(work, shard, u, 0)
                _move(work, pushed, rate, previous_z, u)
                error += pulled + pushed
    return error


@kernel
def workspace(their_nodes: int, width: int) -> Workspace:
    residuals = simd.empty_rows(1, _CHUNK)
    residuals[:] = 0
    excluded = np.zeros(their_nodes, np.uint8)
    return Workspace(simd.empty_rows(1, width), residuals, simd.empty_rows(2, width), excluded)


@inline
def tiles_for(shard: Shard, u: int) -> Any:
    """How many tiles of negatives a node meets in a sweep."""
    degree = shard.indptr[u + 1] - shard.indptr[u]
    nearest = (_NEGATIVES_PER_EDGE * degree + LANES // 2) // LANES
    return min(max(nearest, 1), _MOST_TILES) if degree else 0


@inline
def _pool_tiles(shard: Shard, block: int) -> int:
    """The size of a block's pool. It is large enough that no node meets a tile twice."""
    total = 0
    most = 0
    for u in range(shard.blocks[block], shard.blocks[block + 1]):
        total += tiles_for(shard, u)
        most = max(most, tiles_for(shard, u))
    return max(min(total, _POOL_TILES), most)


@inline
def _log_draws(shard: Shard, u: int) -> Any:
    """The log of a node's number of negatives. Taking it off the log-odds allows for sampling."""
    return np.log(np.float32(tiles_for(shard, u) * LANES))


@inline
def mark_excluded(work: Workspace, shard: Shard, u: int, mark: int) -> None:
    for edge in range(np.uint64(shard.indptr[u]), np.uint64(shard.indptr[u + 1])):
        work.excluded[np.uint32(shard.indices[edge])] = mark
    if shard.first_node != TWO_SIDED:
        work.excluded[shard.first_node + u] = mark


@inline
def pull(work: Workspace, shard: Shard, u: int, edge_logits: Ints, their_z: Ints) -> Any:
    """Find the gradient of a node's edges and penalty. Gives the edges' total residual."""
    first = shard.indptr[u]
    last = shard.indptr[u + 1]
    shrinkage = simd.splat(-PENALTY * (last - first))
    for column in range(0, work.own.shape[1], LANES):
        own = simd.load(work.own, 0, column)
        simd.store(work.gradient, _PULL, column, simd.multiply(own, shrinkage))

    log_draws = simd.splat(_log_draws(shard, u))
    last_edge = len(shard.indices) - 1
    pulled = 0.0
    for start in range(first, last, _CHUNK):
        count = min(_CHUNK, last - start)
        for i in range(count):
            ahead = np.uint64(min(start + i + _LOOK_AHEAD, last_edge))
            simd.prefetch_row(their_z, shard.indices[ahead])
            edge = np.uint64(start + i)
            v = np.uint32(shard.indices[edge])
            distance = simd.squared_distance(work.own, 0, their_z, v)
            work.residuals[0, i] = edge_logits[edge] * _LOGIT_UNIT - _HALF * distance

        totals = simd.splat(0)
        for i in range(0, count, LANES):
            chances = simd.sigmoid(simd.subtract(simd.load(work.residuals, 0, i), log_draws))
            residuals = simd.first(simd.subtract(simd.splat(1), chances), count - i)
            simd.store(work.residuals, 0, i, residuals)
            totals = simd.add(totals, residuals)
        total = simd.total(totals)
        _add_neighbours(work, their_z, shard.indices[start : start + count], total)
        pulled += total
    return pulled


@inline
def _add_neighbours(work: Workspace, their_z: Ints, neighbours: Ints, total: Any) -> None:
    """Add Σ residual · (their vector − own) to the pull. `total` is the residuals' sum."""
    last = len(neighbours) - 1
    for column in range(0, work.own.shape[1], LANES):
        # There are two sums, so that no addition has to wait for the one before.
        even = simd.load(work.gradient, _PULL, column)
        odd = simd.multiply(simd.load(work.own, 0, column), simd.splat(-total))
        for pair in range(last // 2 + 1):
            i = np.uint32(2 * pair)
            j = np.uint32(2 * pair + 1)
            first = simd.load(their_z, neighbours[i], column)
            second = simd.load(their_z, neighbours[np.uint32(min(2 * pair + 1, last))], column)
            even = simd.multiply_add(first, simd.splat(work.residuals[0, i]), even)
            odd = simd.multiply_add(second, simd.splat(work.residuals[0, j]), odd)
        simd.store(work.gradient, _PULL, column, simd.add(even, odd))


@inline
def push(
    work: Workspace,
    pool: NegativePool,
    shard: Shard,
    u: int,
    noise: NoiseDistribution,
    tile: int,
    pool_tiles: int,
) -> tuple[Any, int]:
    """Find the gradient of a node's negatives, from `tile` on.

    Gives their total chance, and the tile at which the next node starts.
    """
    squares = simd.splat(0)
    for column in range(0, work.own.shape[1], LANES):
        own = simd.load(work.own, 0, column)
        squares = simd.multiply_add(own, own, squares)
        simd.store(work.gradient, _PUSH, column, simd.splat(0))
    own_logit = simd.splat(shard.prior.a[u] - _HALF * simd.total(squares) - _log_draws(shard, u))

    totals = simd.splat(0)
    for _ in range(tiles_for(shard, u)):
        logits = simd.add(own_logit, negatives.their_half(pool, tile, noise, shard.columns, u))
        for attribute in range(len(pool.columns)):
            leanings = simd.gather(shard.prior.b[u], pool.columns, attribute, tile * LANES)
            logits = simd.add(logits, leanings)
        excluded = simd.gather(work.excluded, pool.nodes, 0, tile * LANES)
        logits = simd.multiply_add(excluded, simd.splat(_NEVER), logits)
        chances = simd.sigmoid(simd.add(logits, negatives.dot_products(pool, tile, work.own)))
        simd.store(work.residuals, 0, 0, chances)
        _subtract_tile(work, pool, tile)
        totals = simd.add(totals, chances)
        tile = tile + 1 if tile + 1 < pool_tiles else 0

    pushed = simd.total(totals)
    for column in range(0, work.own.shape[1], LANES):
        own = simd.load(work.own, 0, column)
        away = simd.multiply_add(own, simd.splat(pushed), simd.load(work.gradient, _PUSH, column))
        simd.store(work.gradient, _PUSH, column, away)
    return pushed, tile


@inline
def _subtract_tile(work: Workspace, pool: NegativePool, tile: int) -> None:
    """Take Σ chance · vector off the push."""
    for column in range(0, work.own.shape[1], LANES):
        sum0 = sum1 = sum2 = sum3 = simd.splat(0)
        for lane in range(0, LANES, 4):
            sum0 = _add_negative(work, pool, tile, lane, column, sum0)
            sum1 = _add_negative(work, pool, tile, lane + 1, column, sum1)
            sum2 = _add_negative(work, pool, tile, lane + 2, column, sum2)
            sum3 = _add_negative(work, pool, tile, lane + 3, column, sum3)
        total = simd.add(simd.add(sum0, sum1), simd.add(sum2, sum3))
        before = simd.load(work.gradient, _PUSH, column)
        simd.store(work.gradient, _PUSH, column, simd.subtract(before, total))


@inline
def _add_negative(
    work: Workspace, pool: NegativePool, tile: int, lane: int, column: int, total: Any
) -> Any:
    vector = simd.load(pool.z, tile * LANES + lane, column)
    return simd.multiply_add(vector, simd.splat(work.residuals[0, np.uint32(lane)]), total)


@inline
def _move(work: Workspace, pushed: float, rate: float, previous_z: Ints, u: int) -> None:
    """Take a step of length `rate`, with momentum.

    A move towards all its likely partners at once changes all of a node's chances together, so
    the objective is far stiffer that way than any other. That part of the gradient is damped.
    """
    gradient = work.gradient
    along = 0.0
    stiffness = 0.0
    for column in range(0, gradient.shape[1], LANES):
        away = simd.load(gradient, _PUSH, column)
        whole = simd.add(simd.load(gradient, _PULL, column), away)
        along += simd.total(simd.multiply(whole, away))
        stiffness += simd.total(simd.multiply(away, away))

    kept = simd.splat(1 - along / (stiffness + (pushed + 0.5) ** 2))
    squared_length = 0.0
    for column in range(0, gradient.shape[1], LANES):
        away = simd.load(gradient, _PUSH, column)
        damped = simd.multiply_add(away, kept, simd.load(gradient, _PULL, column))
        simd.store(gradient, _PULL, column, damped)
        squared_length += simd.total(simd.multiply(damped, damped))

    step = simd.splat(rate / np.sqrt(squared_length + 1e-8))
    for column in range(0, gradient.shape[1], LANES):
        own = simd.load(work.own, 0, column)
        last_move = simd.subtract(own, simd.load(previous_z, u, column))
        coasted = simd.multiply_add(last_move, simd.splat(_MOMENTUM), own)
        moved = simd.multiply_add(simd.load(gradient, _PULL, column), step, coasted)
        simd.store(previous_z, u, column, moved)
