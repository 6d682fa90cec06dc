"""Save models with the library, and record their lists. `make_fixtures` runs it in a release."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import evenlink
from evenlink import Recommender, Scoring


def lists_of(model):
    """What a model that was just loaded answers, for a few nodes of each side."""
    recommender = Recommender(model)
    graph = model.graph
    lists = [
        recommender.recommend(node, 5, scoring, name)
        for side, name in zip(graph.sides, graph.side_names, strict=True)
        for node in side.ids.names[:4]
        for scoring in (Scoring(), Scoring(prior="biased"))
    ]
    answers = {"lists": [list(map(list, each)) for each in lists]}
    if graph.kind == "bipartite":
        options = {"filter": {"price": {"lt": 20}}, "fields": ["price"], "to": "pyarrow"}
        answers["filtered"] = recommender.lists_frame(["u1"], 5, **options).to_pylist()
    return answers


def trained():
    import numpy as np
    import pyarrow as pa

    from evenlink.methods.hybrid.ease import Ease
    from evenlink.model.method import parse_training
    from evenlink.serving.indexing import clustered

    def fit(graph, **options):
        return evenlink.fit(graph, parse_training(options))

    rng = np.random.default_rng(0)
    users = rng.integers(0, 160, 3000)
    # Tastes follow gender, so that the targets have work to do.
    items = users % 2 * 24 + users % 3 * 8 + rng.geometric(0.12, 3000) % 26
    orders = {"user": [f"u{n}" for n in users], "item": [f"i{n}" for n in items]}
    shop = (
        evenlink.Graph.from_edges(pa.table(orders | {"time": 1.7e9 + np.arange(3000)}), "bipartite")
        .with_attributes({"gender": {f"u{n}": "fm"[n % 2] for n in range(160)}})
        .with_catalog({"price": {f"i{n}": 5 + n % 30 for n in range(66)}})
    )
    friends = evenlink.Graph.from_edges(list(zip(users.tolist(), items.tolist(), strict=True)))
    friends = friends.with_attributes({"gender": {n: "fm"[n % 2] for n in range(160)}})
    debayes = fit(friends, method="debayes", dimensions=4)
    # Only a side of 200,000 nodes gets an index by itself.
    index = replace(clustered(debayes, 0, rng), reads=60)
    # On so few edges, training finds no gain in EASE and leaves it out.
    hybrid = fit(shop, dimensions=4)
    items = np.arange(len(hybrid.graph.sides[1]), dtype=np.int32)
    ease = Ease.fit(hybrid.graph, 0, items, [1.0, 0.85])
    ease = ease.with_response(np.full((2, 1), 0.1, np.float32), np.ones((2, 1), np.float32))
    return {
        "hybrid": replace(hybrid, components=[*hybrid.components, ease]),
        "targets": fit(friends, dimensions=4, groups_at_serving=True),
        "indexed": replace(debayes, components=[*debayes.components, index]),
        "clusters": fit(friends, method="fair_sc", clusters=3),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    recorded = {}
    for name, model in trained().items():
        evenlink.save(model, folder / name)
        recorded[name] = lists_of(evenlink.load(folder / name))
    (folder / "recorded.json").write_text(json.dumps(recorded))
