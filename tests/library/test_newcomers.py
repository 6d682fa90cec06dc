import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from evenlink import Embedding, Hybrid, Recommender, Scoring, fit
from evenlink.generators import marketplace
from evenlink.graph.live import LiveGraph
from evenlink.serving import ListRequest
from evenlink.serving.answers import answer_history, answer_nodes
from tests.support.graphs import all_scores, named_edges


@pytest.fixture(scope="module")
def late_users():
    """A shop, and the same without its first 300 users."""
    whole = marketplace(40_000)
    users, items = whole.sides
    return whole, whole.subgraph([np.arange(300, len(users)), np.arange(len(items))])


@pytest.mark.parametrize("options", [Embedding(), Hybrid(targets={})], ids=lambda o: o.method)
def test_newcomers_are_placed_as_training_would_place_them(late_users, options):
    whole, early = late_users
    folded, retrained = (
        all_scores(Recommender(fit(seen, options), LiveGraph(whole)), Scoring(prior="biased"))[:300]
        for seen in (early, whole)
    )
    assert np.corrcoef(folded.ravel(), retrained.ravel())[0, 1] > 0.9
    assert folded.sum() == pytest.approx(retrained.sum(), rel=0.1)


def test_newcomers_are_debiased_too(late_users):
    whole, early = late_users
    group = whole.sides[0].attributes["group"].codes[:300]

    def leak(method):
        model = fit(early, Embedding(method=method))
        placed = Recommender(model, LiveGraph(whole)).sides[0]
        z = placed.rows["vectors"][placed.row_of[:300]]
        probe = LogisticRegression().fit(z[:150], group[:150])
        return roc_auc_score(group[150:], probe.decision_function(z[150:]))

    assert leak("debayes") < 0.65 and leak("cne") > 0.85


def test_a_history_is_placed_like_a_new_node_without_groups(late_users):
    _, early = late_users
    served, history = Recommender(fit(early)), [v for _, v in named_edges(early)[:8]]
    anonymous = answer_history(
        served, 0, np.array([served.find(1, v) for v in history]), ListRequest()
    )
    served.change(served.graph.pair("edge", "new", item, True) for item in history)
    (placed,) = answer_nodes(served, 0, ["new"], ListRequest())
    assert (placed.source, placed.nodes, placed.scores) == (
        "history",
        anonymous.nodes,
        anonymous.scores,
    )
