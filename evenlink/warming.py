"""Load every kernel, compiling it if this install has not yet, by using it on toy graphs."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from evenlink.audit import audit, check_lists
from evenlink.compute import threads
from evenlink.graph.graph import Graph
from evenlink.methods import spectral
from evenlink.methods.hybrid.method import Hybrid
from evenlink.methods.hybrid.walks import Walks
from evenlink.methods.spectral.method import Spectral
from evenlink.model.model import Model
from evenlink.model.prices import Prices
from evenlink.model.targets import Targets
from evenlink.options import Scoring
from evenlink.serving import ListRequest, Recommender, Surface, SurfaceOptions
from evenlink.serving.answers import answer_history, answer_nodes
from evenlink.serving.indexing import clustered
from evenlink.serving.live_prices.gap_controller import GroupGaps, RecentLists
from evenlink.training import fit


@threads.using(1)
def warm_up() -> None:
    """After this, no request and no job waits for the compiler."""
    ring = Graph.from_edges((i, (i + step) % 64) for i in range(64) for step in (1, 2))
    people = ring.with_attributes({"group": {str(i): "ab"[i % 2] for i in range(64)}})
    shop = Graph.from_edges(
        ((i, i * step % 7) for i in range(64) for step in (1, 2, 3)), "bipartite"
    )
    # Every pair comes twice. Users come one after another in `ordered`, so it cannot be cut.
    users, items = (each.repeat(2) for each in shop.edges())
    times = np.arange(2.0 * shop.edge_count)
    timed = Graph.from_indices(shop.sides, users, items, {"time": times * 37 % len(times)})
    ordered = Graph.from_indices(shop.sides, users, items, {"time": times})
    fit(ordered, Hybrid(fair=False))
    shop = timed.with_attributes({"group": {str(i): "ab"[i % 2] for i in range(64)}})

    shop = shop.with_catalog({"shelf": {str(i): "ab"[i % 2] for i in range(7)}})

    clustering = fit(people, Spectral(clusters=2))
    spectral.report(clustering)
    halves = ring.with_attributes({"group": {str(i): "ab"[i // 32] for i in range(64)}})
    fit(halves, Spectral(clusters=4, fair=False, min_balance=0.8))
    follows = Graph.from_indices(people.sides, *people.edges(), directed=True)
    for model in clustering, fit(people, report=False), fit(follows, report=False), fit(shop):
        check_lists(model)
        _serve(model)
    shown = {"request": [1], "node": ["0"], "target": ["9"], "rank": [1], "time": [0.0]}
    audit(None, people, impressions=pa.table(shown))
    # A surface first measures its list gap after some hundreds of lists.
    first = np.zeros((1, 1), np.int32)
    GroupGaps.of(RecentLists(first[0], first), first, np.array([0, 2]), shuffles=2)


def _serve(model: Model) -> None:
    graph = model.graph
    zeros = Prices.zeros(graph, 0, np.arange(1))
    prices = Prices._make(each + 1 for each in zeros)
    index = clustered(model, 0, np.random.default_rng(0)).reading(1)
    others = [each for each in model.components if not each.kind.endswith("_terms")]
    # A toy graph's hybrid has no use for walks, so they are added here.
    components = [*others, Walks.of(graph, 0), *prices.components(model, 0, None), index]
    recommender = Recommender(replace(model, components=components))
    balance = "group" if graph.kind == "unipartite" else None
    for scoring in Scoring(), Scoring(prior="biased", balance=balance):
        for answer in filter(None, answer_nodes(recommender, 0, ["0"], ListRequest(2, scoring))):
            answer.because()
        answer_history(recommender, 0, np.arange(2), ListRequest(2, scoring))
    recommender.recommend("0", 2, repeats="include")
    if graph.catalogs[-1]:
        recommender.change(recommender.graph.added([("0", "1", {"time": 0.5})]))
        answer_nodes(recommender, 0, ["0"], ListRequest(2, at_most=("shelf", 1)))
    # Dropping the trained prices takes them off again, as live ones do.
    for targets in Targets(), None:
        Surface(recommender, SurfaceOptions(targets=targets)).recommend("0")
    recommender.scores(np.arange(1), np.arange(1))
    recommender.score_table(0, np.arange(1), np.arange(len(graph.sides[-1])))
