"""Maximise the penalised likelihood of the edges under a prior, for a graph or for newcomers."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute import products, simd
from evenlink.graph.graph import Graph
from evenlink.methods.debayes import sweep
from evenlink.methods.debayes.ascent import Ascent
from evenlink.methods.debayes.negatives import NoiseDistribution
from evenlink.methods.debayes.start import spectral_start
from evenlink.priors import Prior

# The schedule was set during development: see docs/accuracy.md.
_RATE = 0.9
"""The length of a node's step, before any cooling."""
_WARM_RATE = 0.5
_COOLING_POWER = 1.5
_LEAST_GAIN = 0.01
_PATIENCE = 2
"""The error has stalled once this many sweeps in a row have lowered it by under `_LEAST_GAIN`."""
_MOST_FULL_SWEEPS = 24
_MOST_COOLING_SWEEPS = 48
_FEWEST_WARM_SWEEPS = 4
_FOLD_IN_SWEEPS = 40
_CHEAP_EDGES = 12_000_000
"""Sweeps over this many edges in all take little time, so a small graph gets more of them."""


def embed(
    graph: Graph,
    priors: Sequence[Prior],
    dimensions: int,
    seed: int,
    progress: Callable[[float], None],
    *,
    start: Sequence[Floats] | None = None,
    effort: float = 1.0,
) -> list[Floats]:
    """Fit a vector to each node. Gives each side's, as padded rows of shape (nodes, width).

    `priors` has each side's terms, fitted to the graph's attributes. `progress` is told the share
    that is done. A node without an edge stays at 0.

    It sweeps at the full rate until the error stops falling. Then it cools for twice as many
    sweeps, or for more where they cost little. With `start`, the vectors of the same nodes from
    most of the same edges, it only cools, and briefly. `effort` scales the number of sweeps.
    """
    z = spectral_start(graph, dimensions, seed) if start is None else _warm_start(graph, start)
    with closing(Ascent(graph, priors, z, seed)) as ascent:
        del z  # The ascent has its own copy.
        cheap_sweeps = min(_CHEAP_EDGES // graph.edge_count, _MOST_COOLING_SWEEPS)
        if start is None:
            full_sweeps = _sweep_until_stalled(ascent, effort, progress)
            rate = _RATE
            sweeps = max(2 * full_sweeps, cheap_sweeps)
        else:
            rate = _WARM_RATE
            sweeps = max(cheap_sweeps // 4, _FEWEST_WARM_SWEEPS)
        rates = _cooling_rates(rate, max(round(effort * sweeps), 2))
        for done, rate in enumerate(rates, 1):
            ascent.sweep(rate)
            progress(0.4 + 0.6 * done / len(rates))
        return ascent.vectors()


def fold_in(shard: sweep.Shard, noise: NoiseDistribution, their_z: Ints, start: Floats) -> Floats:
    """Sweep over new nodes alone, from the padded rows `start`, with all else fixed.

    `noise` and the fixed-point rows `their_z` are those of the side that the nodes link to.
    """
    edge_logits = sweep.edge_priors(shard, noise)
    z = simd.converted(start, np.int16)
    previous = z.copy()
    for seed, rate in enumerate(_cooling_rates(_RATE, _FOLD_IN_SWEEPS)):
        sweep.sweep(shard, edge_logits, noise, their_z, z, previous, seed, rate)
        z, previous = previous, z
    return simd.converted(z, np.float32)


def _cooling_rates(first: float, sweeps: int) -> list[float]:
    """A rate for each sweep, falling from `first` towards 0."""
    return [first * (1 - done / sweeps) ** _COOLING_POWER for done in range(sweeps)]


def _sweep_until_stalled(ascent: Ascent, effort: float, progress: Callable[[float], None]) -> int:
    """Gives the number of sweeps."""
    least_error = math.inf
    stalled = 0
    sweeps = 0
    while stalled < _PATIENCE and sweeps < effort * _MOST_FULL_SWEEPS:
        error = ascent.sweep(_RATE)
        sweeps += 1
        stalled = 0 if error < least_error * (1 - _LEAST_GAIN) else stalled + 1
        least_error = min(least_error, error)
        progress(0.4 * sweeps / (sweeps + 2))
    return sweeps


def _warm_start(graph: Graph, start: Sequence[Floats]) -> list[Floats]:
    """A copy of `start`, in which a node that had no edge begins among its neighbours."""
    z = [simd.padded(vectors) for vectors in start]
    for number, side in enumerate(graph.sides):
        unplaced = ~z[number].any(axis=1)
        if unplaced.any():
            their_z = z[graph.other_side(number)]
            means = products.neighbour_means(side.indptr, side.indices, their_z)
            z[number][unplaced] = means[unplaced]
    return z
