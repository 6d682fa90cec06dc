import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from evenlink import Embedding, Graph, fit
from evenlink.compute import simd
from evenlink.compute.kernels import kernel
from evenlink.generators import marketplace
from evenlink.methods.debayes import negatives, sweep
from evenlink.methods.debayes.ascent import cut_shard
from evenlink.methods.debayes.fit import embed
from evenlink.methods.debayes.negatives import OFFSET
from evenlink.methods.debayes.start import spectral_start
from evenlink.priors import fit_prior
from tests.support.graphs import affinities, possible, prior_logits, small

KINDS = ["unipartite", "bipartite"]


@kernel
def mean_gradient(shard, edge_logits, noise, z, their_z, u, samples):
    tiles = sweep.tiles_for(shard, u)
    pool = negatives.empty_pool(noise, tiles, z.shape[1])
    work = sweep.workspace(len(their_z), z.shape[1])
    simd.copy_row(z, u, work.own, 0)
    sweep.mark_excluded(work, shard, u, 1)
    total = np.zeros(z.shape[1])
    for stream in range(samples):
        negatives.fill(pool, tiles, noise, their_z, stream * 7919)
        sweep.pull(work, shard, u, edge_logits, their_z)
        sweep.push(work, pool, shard, u, noise, 0, tiles)
        for column in range(len(total)):
            total[column] += work.gradient[0, column] + work.gradient[1, column]
    return total / samples


def sampled_objective(graph, priors, z, u):
    """What node u's draws estimate: every non-edge, weighted by its expected draws."""
    first, last = graph.sides[0], graph.sides[-1]
    edges = graph.matrix().toarray()[u]
    draws = 32 * max((first.degrees[u] + 8) // 16, 1) * last.degrees / last.degrees.sum()
    logits = prior_logits(graph, priors)[u] + affinities(z)[u] + OFFSET - np.log(draws)
    fit = edges * np.logaddexp(0, -logits) + (1 - edges) * draws * np.logaddexp(0, logits)
    penalty = sweep.PENALTY / 2 * first.degrees[u] * (z[0][u] ** 2).sum()
    return -(fit * possible(graph)[u]).sum() - penalty


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dimensions", [3, 40])
def test_the_kernels_gradient_matches_finite_differences(kind, dimensions):
    graph, rng = small(kind, edges=600), np.random.default_rng(0)
    priors = fit_prior(graph, 2)
    z = [rng.normal(0, dimensions**-0.5, (len(side), dimensions)) for side in graph.sides]
    noise = negatives.NoiseDistribution.of(graph.sides[-1], priors[-1])
    shard = cut_shard(graph.sides[0], priors[0], 0, len(z[0]), kind == "unipartite")
    fixed = [simd.converted(simd.padded(rows), np.int16) for rows in (z[0], z[-1])]
    for u in 0, int(graph.sides[0].degrees.argmax()):
        found = mean_gradient(shard, sweep.edge_priors(shard, noise), noise, *fixed, u, 20_000)
        expected = []
        for step in np.eye(dimensions) * 1e-5:
            ends = []
            for sign in 1, -2, 1:
                z[0][u] += sign * step
                ends.append(sampled_objective(graph, priors, z, u))
            expected.append((ends[0] - ends[1]) / 2e-5)
        np.testing.assert_allclose(found[:dimensions], expected, atol=0.03 * np.abs(expected).max())
        assert not found[dimensions:].any()


@pytest.mark.parametrize("seed", range(20))
def test_the_alias_table_draws_in_proportion_to_the_weights(seed):
    rng = np.random.default_rng(seed)
    weights = np.r_[1, rng.zipf(1.5, seed * 10).clip(max=10**6) - 1]
    keep, alias = negatives.alias_table(weights)
    keep = keep.clip(0, 1)
    chances = (keep + np.bincount(alias, 1 - keep, len(keep))) / len(keep)
    np.testing.assert_allclose(chances, weights / weights.sum(), rtol=1e-4, atol=1e-7)


def all_pairs_loss(graph, logits, z):
    """The penalised negative log-likelihood of every possible pair, and its gradient."""
    edges, share = graph.matrix().toarray(), len(graph.sides) / 2
    logits = logits + affinities(z) + OFFSET
    value = share * ((np.logaddexp(0, logits) - edges * logits) * possible(graph)).sum()
    excess, gradients = (expit(logits) - edges) * possible(graph), []
    for s, rows in zip(range(len(z)), (excess, excess.T), strict=False):
        weights = sweep.PENALTY * graph.sides[s].degrees[:, None]
        value += (weights * z[s] ** 2).sum() / 2
        gradients.append(
            rows @ z[graph.other_side(s)] - rows.sum(axis=1)[:, None] * z[s] + weights * z[s]
        )
    return value, np.concatenate(gradients).ravel()


@pytest.mark.parametrize("kind", KINDS)
def test_sweeps_gain_most_of_what_the_all_pairs_optimum_does(kind):
    graph, dimensions = small(kind), 8
    priors = fit_prior(graph, 2)
    logits, cut = prior_logits(graph, priors), [len(graph.sides[0])][: len(graph.sides) - 1]

    def loss(x):
        return all_pairs_loss(graph, logits, np.split(x.reshape(-1, dimensions), cut))

    def flat(z):
        return np.float64(np.concatenate(z)[:, :dimensions]).ravel()

    start = flat(spectral_start(graph, dimensions, 0))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 150}).fun
    found = loss(flat(embed(graph, priors, dimensions, 0, lambda _: None)))[0]
    assert loss(start)[0] - found > 0.7 * (loss(start)[0] - best)


@pytest.mark.parametrize("kind", KINDS)
def test_a_start_from_most_of_the_edges_ends_as_well_as_a_fresh_one(kind):
    graph = small(kind)
    sources, targets = graph.edges()
    kept = (np.random.default_rng(0).random(len(sources)) > 0.12) & (sources != 0)
    most = Graph.from_indices(graph.sides, sources[kept], targets[kept])
    rough_priors = fit_prior(most, 2)
    rough = embed(most, rough_priors, 8, 0, lambda _: None)
    assert not rough[0][0].any(), "node 0 has no edge there"

    priors = fit_prior(graph, 2, start=rough_priors)
    logits = prior_logits(graph, priors)
    warm = embed(graph, priors, 8, 0, lambda _: None, start=rough)
    fresh = embed(graph, priors, 8, 0, lambda _: None)
    before, after, best = (all_pairs_loss(graph, logits, z)[0] for z in (rough, warm, fresh))
    assert before - after > 0.6 * (before - best) > 0


def test_a_probe_reads_the_group_from_cne_and_not_from_debayes():
    graph = marketplace(30_000)
    group = graph.sides[0].attributes["group"].codes

    def leak(method):
        z = fit(graph, Embedding(method=method)).vectors()
        return cross_val_score(LogisticRegression(), z, group, scoring="roc_auc").mean()

    assert leak("cne") > 0.9
    assert leak("debayes") < 0.65
