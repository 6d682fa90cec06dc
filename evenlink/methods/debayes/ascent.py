"""Sweep over a whole graph, shard by shard, on whichever engine is in use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute import engines, simd, threads
from evenlink.graph.graph import Graph, Side
from evenlink.methods.debayes import sweep
from evenlink.methods.debayes.negatives import NoiseDistribution
from evenlink.methods.debayes.sweep import Shard
from evenlink.priors import Prior

_BLOCK_EDGES = 16_384
"""Nodes with about this many edges share a pool of negatives, which pays for filling it."""
# Shards are many, so that they spread evenly over any number of threads and machines.
_LEAST_SHARD_EDGES = 2 * _BLOCK_EDGES
_MOST_SHARDS = 256

Buffers = tuple[Ints, Ints]
"""Fixed-point vectors after the last sweep and after the one before. They swap roles each time."""


class _PlacedShard(NamedTuple):
    shard: Shard
    buffers: Buffers
    edge_logits: Ints
    noise: NoiseDistribution


class _SweepInput(NamedTuple):
    their_z: Ints
    latest: int
    """Which buffer has the latest vectors."""
    seed: int
    rate: float


class _SideAscent:
    """One side's vectors, and its shards where the engine has placed them."""

    def __init__(self, graph: Graph, number: int, priors: Sequence[Prior], z: Floats) -> None:
        side = graph.sides[number]
        other = graph.other_side(number)
        fixed = simd.converted(z, np.int16)
        fixed[side.degrees == 0] = 0
        self.buffers = fixed, simd.zero_rows(len(z), z.shape[1], np.int16)
        self.buffers[1][:] = fixed
        self.latest = 0
        self._spans = threads.weighted_spans(side.indptr, _LEAST_SHARD_EDGES, _MOST_SHARDS)
        # A piece has views of the buffers, so a lost shard is placed again with current vectors.
        pieces = [
            (
                cut_shard(side, priors[number], start, stop, one_sided=other == number),
                (self.buffers[0][start:stop], self.buffers[1][start:stop]),
            )
            for start, stop in self._spans
        ]
        noise = NoiseDistribution.of(graph.sides[other], priors[other])
        self.shards = engines.engine_for(graph.edge_count).place(_prepare, pieces, noise)

    @property
    def z(self) -> Ints:
        return self.buffers[self.latest]

    def sweep(self, their_z: Ints, seed: int, rate: float) -> float:
        results = self.shards.map(_sweep_shard, _SweepInput(their_z, self.latest, seed, rate))
        self.latest = 1 - self.latest
        error = 0.0
        for (start, stop), (moved, shard_error) in zip(self._spans, results, strict=True):
            # On threads these are the same memory, and NumPy copies nothing.
            self.z[start:stop] = moved
            error += shard_error
        return error


class Ascent:
    """Gradient ascent on all of a graph's vectors, from each side's padded rows in `start`."""

    def __init__(
        self, graph: Graph, priors: Sequence[Prior], start: Sequence[Floats], seed: int
    ) -> None:
        self._sides = [_SideAscent(graph, number, priors, z) for number, z in enumerate(start)]
        self._rng = np.random.default_rng(seed)

    def sweep(self, rate: float) -> float:
        """Move every node by about `rate`, a side at a time. Gives the error before the move."""
        error = 0.0
        for side, other in zip(self._sides, reversed(self._sides), strict=True):
            error += side.sweep(other.z, int(self._rng.integers(2**63)), rate)
        return error

    def vectors(self) -> list[Floats]:
        """Each side's, as padded rows."""
        return [simd.converted(side.z, np.float32) for side in self._sides]

    def close(self) -> None:
        for side in self._sides:
            side.shards.close()


def cut_shard(side: Side, prior: Prior, start: int, stop: int, one_sided: bool) -> Shard:
    """Nodes `start` up to `stop`. It shares the memory of their edges and terms."""
    indptr = side.indptr[start : stop + 1]
    spans = threads.weighted_spans(indptr, _BLOCK_EDGES, most_pieces=stop - start)
    blocks = np.array([0, *(last for _, last in spans)])
    return Shard(
        indptr=indptr - indptr[0],
        indices=side.indices[indptr[0] : indptr[-1]],
        columns=side.columns[start:stop],
        prior=Prior(prior.a[start:stop], prior.b[start:stop]),
        blocks=blocks,
        streams=start + blocks[:-1],
        first_node=start if one_sided else sweep.TWO_SIDED,
    )


def _prepare(piece: tuple[Shard, Buffers], noise: NoiseDistribution) -> _PlacedShard:
    shard, buffers = piece
    return _PlacedShard(shard, buffers, sweep.edge_priors(shard, noise), noise)


def _sweep_shard(placed: _PlacedShard, step: _SweepInput) -> tuple[Ints, float]:
    """Gives the shard's moved vectors, and its error."""
    z = placed.buffers[step.latest]
    moved = placed.buffers[1 - step.latest]
    error = sweep.sweep(
        placed.shard, placed.edge_logits, placed.noise, step.their_z, z, moved, step.seed, step.rate
    )
    return moved, error
