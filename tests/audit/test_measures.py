"""Each measure against a plain calculation from served scores and lists."""

from collections import Counter, defaultdict

import networkx as nx
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from evenlink import Recommender, Scoring, metrics
from evenlink.audit.measures.held_out import pair_grid
from evenlink.audit.measures.held_out.evaluation import Evaluation
from evenlink.audit.measures.held_out.pair_grid import Weighted
from evenlink.audit.statistics.accuracy import auc_parts
from evenlink.audit.statistics.probes import representation_bias
from evenlink.graph.attributes import Attribute
from tests.support.graphs import possible

SETTINGS = [{}, {"prior": "biased"}, {"prior": "parity"}, {"blend": 0.5}]


def labels(side, name):
    found = side.attributes.get(name)
    return [found.label(node) if found else "everyone" for node in range(len(side))]


def means_by_pair(graph, name, us, vs, values):
    first, last = labels(graph.sides[0], name), labels(graph.sides[-1], name)
    found = defaultdict(list)
    for u, v, value in zip(us.tolist(), vs.tolist(), values.tolist(), strict=True):
        if None not in (pair := (first[u], last[v])):
            found[frozenset(pair)].append(value)
    return [np.mean(each) for each in found.values()]


def all_scores(recommender, scoring):
    shape = [len(recommender.model.graph.sides[side]) for side in (0, -1)]
    return recommender.scores(*np.indices(shape).reshape(2, -1), scoring).reshape(shape)


def served_lists(case, side, **scoring):
    nodes = np.arange(len(case.graph.sides[side]))
    return Recommender(case.model).lists(side, nodes, 10, Scoring(**scoring)).nodes.tolist()


@pytest.mark.parametrize("scoring", SETTINGS)
def test_dp_eo_and_arp(case, scoring):
    found = case.audit(attributes=["group_2"], accept_share=0.05, **scoring)
    scores = all_scores(Recommender(case.model), Scoring(**scoring))
    pairs, held = np.nonzero(possible(case.graph)), case.holdout.edges
    accepted = scores[pairs] >= np.quantile(scores[pairs], 0.95)
    fairness = found.judged.attributes["group_2"]
    dp = np.ptp(means_by_pair(case.graph, "group_2", *pairs, scores[pairs]))
    eo = np.ptp(means_by_pair(case.graph, "group_2", *held, scores[held]))
    arp = np.var(means_by_pair(case.graph, "group_2", *pairs, accepted))
    assert fairness.dp.value == pytest.approx(dp, rel=1e-3, abs=1e-6)
    assert fairness.relative_dp.value == pytest.approx(dp / scores[pairs].mean(), abs=1e-4)
    assert fairness.eo.value == pytest.approx(eo, rel=1e-3)
    assert fairness.arp.value == pytest.approx(arp, rel=0.05)


def test_tied_scores_do_not_swell_the_accepted_share():
    rows, columns = (Weighted(np.arange(10), np.ones(10)) for _ in range(2))
    accepted = pair_grid.PairGrid(rows, columns, True).accepted(np.eye(10), 0.19)
    np.testing.assert_allclose(accepted, np.where(np.eye(10), 1, 0.1), rtol=1e-6)


def test_ndcg_recall_coverage_and_quality(case):
    lists, wanted = served_lists(case, 0), defaultdict(set)
    for u, v in zip(*map(np.ndarray.tolist, case.holdout.edges), strict=True):
        wanted[u].add(v)
        if case.graph.kind == "unipartite":
            wanted[v].add(u)
    gains, group = 1 / np.log2(np.arange(2, 12)), labels(case.graph.sides[0], "group")
    ndcg = {
        u: gains @ [v in vs for v in lists[u]] / gains[: len(vs)].sum() for u, vs in wanted.items()
    }
    recall = [len(vs.intersection(lists[u])) / len(vs) for u, vs in wanted.items()]
    quality = [np.mean([x for u, x in ndcg.items() if group[u] == label]) for label in "ab"]
    found = case.audit().judged
    assert found.ndcg.value == pytest.approx(np.mean(list(ndcg.values())))
    assert found.recall.value == pytest.approx(np.mean(recall))
    listed = {v for each in lists for v in each} - {-1}
    assert found.coverage.value == pytest.approx(len(listed) / len(case.graph.sides[-1]))
    ratio = found.attributes["group"].unadjusted_quality_ratio
    assert ratio.value == pytest.approx(min(quality) / max(quality))


def test_auc(case):
    scores, absent = all_scores(Recommender(case.model), Scoring()), possible(case.graph)
    us, vs = case.holdout.edges
    absent &= case.graph.matrix().toarray() == 0
    absent[us, vs] = False
    if case.graph.kind == "unipartite":
        absent[vs, us] = False
    truth = np.r_[np.ones(len(us)), np.zeros(absent.sum())]
    found = case.audit().judged.auc
    assert found.low < roc_auc_score(truth, np.r_[scores[us, vs], scores[absent]]) < found.high
    assert found.high - found.low < 0.1


def test_auc_counts_a_tie_as_half():
    scores = np.random.default_rng(0).integers(5, size=100).astype(float)
    expected = roc_auc_score(np.arange(100) < 30, scores)
    assert auc_parts(scores[:30], scores[30:])[0] == pytest.approx(expected)


@pytest.mark.parametrize("balance", [None, "group"])
def test_impact_ratio(case, balance):
    side = len(case.graph.sides) - 1
    mine, theirs = (
        labels(case.graph.sides[s], "group") for s in (side, case.graph.other_side(side))
    )
    lists = served_lists(case, side, balance=balance)
    places = Counter((mine[u], theirs[v]) for u, vs in enumerate(lists) for v in vs if v >= 0)
    allowed = possible(case.graph).T
    pairs = Counter((mine[u], theirs[v]) for u, v in np.argwhere(allowed).tolist())
    rates = [places[pair] / count for pair, count in pairs.items() if None not in pair]
    found = case.audit(side=case.graph.side_names[side], balance=balance).judged.attributes["group"]
    assert found.impact_ratio.value == pytest.approx(min(rates) / max(rates))
    assert found.list_gap is None


def test_exposure_and_segregation_of_every_list_are_exact(social):
    lists = np.array(served_lists(social, 0, prior="biased"))
    groups = social.graph.sides[0].attributes["group"]
    table = metrics.place_table(np.arange(len(lists)), lists, groups, groups)
    rates = table.sum(axis=0) / groups.sizes
    found = social.audit(prior="biased").judged.attributes["group"]
    assert found.exposure_ratio.value == pytest.approx(rates.min() / rates.max())
    assert found.segregation.value == pytest.approx(metrics.segregation(table))
    assert found.exposure_ratio.exact and found.segregation.exact and found.impact_ratio.exact
    assert [row.exposure_to_best for row in found.groups] == pytest.approx(rates / rates.max())
    own = nx.Graph(
        [e for e in zip(*social.graph.edges(), strict=True) if groups.codes[[*e]].min() >= 0]
    )
    nx.set_node_attributes(own, dict(enumerate(groups.codes)), "group")
    assert found.graph_segregation == pytest.approx(
        nx.attribute_assortativity_coefficient(own, "group")
    )
    assert found.limits["segregation"] == max(found.graph_segregation / 2, 0.1)


def test_list_gap(shop):
    lists, rng = np.array(served_lists(shop, 0, prior="biased")), np.random.default_rng(0)
    codes = shop.graph.sides[0].attributes["group"].codes
    lists, codes = lists[codes >= 0], codes[codes >= 0]

    def distance(inside):
        p, q = (np.bincount(lists[m].ravel(), None, lists.max() + 1) for m in (inside, ~inside))
        return np.abs(p / p.sum() - q / q.sum()).sum() / 2

    chance = np.mean([distance(rng.permutation(codes == 0)) for _ in range(300)])
    found = shop.audit(prior="biased").judged.attributes["group"]
    expected = (distance(codes == 0) - chance) / (1 - chance)
    assert found.list_gap.value == pytest.approx(expected, abs=0.01)
    assert found.impact_ratio is None and found.list_gap.low > 0


def test_probes_read_what_is_there_and_no_more():
    rng = np.random.default_rng(0)
    codes, noise = rng.choice(3, 600, p=[0.5, 0.3, 0.2]), rng.normal(size=(600, 4))

    def read(z):
        return representation_bias(z, {"g": Attribute(("a", "b", "c"), codes)}, rng)["g"]

    shifted, rings = noise + np.eye(4)[codes], noise * (1 + 3 * codes[:, None])
    each = [
        cross_val_score(LogisticRegression(), shifted, codes == code, scoring="roc_auc").mean()
        for code in range(3)
    ]
    expected = np.average(each, weights=np.bincount(codes))
    assert read(shifted)[0].value == pytest.approx(expected, abs=0.01)
    linear, svm = read(rings)
    assert linear.value < 0.6 and svm.value > 0.85
    assert all(rb.low < 0.5 < rb.high for rb in read(noise))


def test_sampled_pairs_agree_with_all_pairs_and_widen_the_interval(case, monkeypatch):
    exact = case.audit(prior="biased", accept_share=0.05).judged.attributes["group"]
    monkeypatch.setattr(Evaluation, "scored_pairs", 5000)
    found = case.audit(prior="biased", accept_share=0.05)
    assert found.scope.scored_pairs < found.scope.possible_pairs / 2
    for name in "dp", "arp":
        whole, sampled = getattr(exact, name), getattr(found.judged.attributes["group"], name)
        assert sampled.low <= whole.value <= sampled.high
    sampled = found.judged.attributes["group"].dp
    assert sampled.high - sampled.low > exact.dp.high - exact.dp.low
