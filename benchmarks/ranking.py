"""The plain hybrid beside peers that are tuned on a validation split of each graph."""

import argparse
import io
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from itertools import product
from pathlib import Path

import numpy as np
from irspack import DenseSLIMRecommender, IALSRecommender, RP3betaRecommender
from scipy import sparse

from benchmarks import datasets
from benchmarks.harness import print_row, timed
from evenlink import Embedding, Graph, Hybrid, Recommender, fit, metrics
from evenlink.arrays import Floats, Ints
from evenlink.compute import threads
from evenlink.graph.holdout import Holdout
from evenlink.model.method import Training
from evenlink.warming import warm_up

Scorer = Callable[[Ints], Floats]
"""Gives the scores of some nodes of the first side with all of the last."""
Trainer = Callable[[sparse.csr_matrix], Scorer]

GRAPHS: dict[str, Callable[[Path], Graph | Holdout]] = {
    "MovieLens-100k": datasets.movielens_100k,
    "MovieLens-1M": lambda f: datasets.movielens_1m(
        f / "ml-1m/pairs.csv.gz", f / "ml-1m/users.dat"
    ),
    "Book-Crossing": datasets.books,
    "Gowalla": datasets.gowalla,
    "DBLP": datasets.dblp,
    "Blogs": datasets.blogs,
}
_MOST_EASE_ITEMS = 13_000
_TUNING_LISTS = 3000


def irspack(kind: type, **options: object) -> Trainer:
    def train(matrix: sparse.csr_matrix) -> Scorer:
        # Its progress bars would land in the table.
        with redirect_stdout(io.StringIO()):
            return kind(matrix, **options).learn().get_score

    return train


def adamic_adar(matrix: sparse.csr_matrix) -> Scorer:
    worth = sparse.diags(1 / np.log(np.maximum(matrix.sum(axis=0).A1, 2)))
    return lambda nodes: (matrix[nodes] @ worth @ matrix).toarray()


def grids(graph: Graph) -> Iterator[tuple[str, list[Trainer]]]:
    """Each peer's settings to try."""
    fits_memory = len(graph.sides[-1]) <= _MOST_EASE_ITEMS
    penalties = (10, 50, 250, 1000) if fits_memory else ()
    yield "EASE", [irspack(DenseSLIMRecommender, reg=reg) for reg in penalties]
    walks = product((0.5, 1.0), (0.15, 0.3, 0.6), (100, 500))
    yield "RP3β", [irspack(RP3betaRecommender, alpha=a, beta=b, top_k=k) for a, b, k in walks]
    factors = product((32, 128), (0.1, 0.5), (0.003, 0.03))
    common = {"train_epochs": 10, "n_threads": threads.all_cores()}
    yield (
        "iALS",
        [
            irspack(IALSRecommender, n_components=n, alpha0=a, reg=r, **common)
            for n, a, r in factors
        ],
    )
    yield "Adamic–Adar", [adamic_adar] if graph.kind == "unipartite" else []


def peer_lists(scorer: Scorer, graph: Graph, nodes: Ints, k: int) -> Ints:
    links = graph.matrix(bool)
    blocks = []
    for start, stop in threads.spans(len(nodes), 500):
        own = nodes[start:stop]
        scores = np.array(scorer(own), np.float32)
        scores[links[own].nonzero()] = -np.inf
        if graph.kind == "unipartite":
            scores[np.arange(len(own)), own] = -np.inf
        best = np.argpartition(-scores, k, axis=1)[:, :k]
        blocks.append(np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1))
    return np.concatenate(blocks)


def quality(holdout: Holdout, nodes: Ints, lists: Ints) -> tuple[float, float]:
    """nDCG and recall."""
    hits = holdout.hits(0, nodes, lists)
    held = holdout.degrees(0)[nodes]
    return metrics.ndcg(hits, held).mean(), metrics.recall(hits, held).mean()


def compare(name: str, holdout: Holdout) -> None:
    graph = holdout.train
    k = 20 if name == "Gowalla" else 10
    nodes = np.flatnonzero(holdout.degrees(0))
    validation = datasets.held_out(graph, seed=1)
    tuning = np.random.default_rng(0).permutation(np.flatnonzero(validation.degrees(0)))[
        :_TUNING_LISTS
    ]

    def cell(lists: Ints, seconds: float) -> str:
        ndcg, recall = quality(holdout, nodes, lists)
        return f"{ndcg:.3f}{f' / {recall:.3f}' if k == 20 else ''} ({seconds:.1f} s)"

    def ours(options: Training) -> str:
        model, seconds = timed(lambda: fit(graph, options))
        with threads.using():
            return cell(Recommender(model).lists(0, nodes, k).nodes, seconds)

    def validated(train: Trainer) -> float:
        scorer = train(sparse.csr_matrix(validation.train.matrix()))
        return quality(validation, tuning, peer_lists(scorer, validation.train, tuning, k))[0]

    def tuned(trainers: list[Trainer]) -> str:
        best = max(trainers, key=validated)
        scorer, seconds = timed(lambda: best(sparse.csr_matrix(graph.matrix())))
        return cell(peer_lists(scorer, graph, nodes, k), seconds)

    own = [
        ours(options) for options in (Hybrid(fair=False), Embedding(method="cne", attributes=[]))
    ]
    print_row(name, *own, *(tuned(each) if each else "–" for _, each in grids(graph)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="laid out as benchmarks/datasets.py says")
    parser.add_argument("graphs", nargs="*", help=f"by default all of: {'; '.join(GRAPHS)}")
    arguments = parser.parse_args()
    warm_up()
    print_row("Graph", "Hybrid, plain", "CNE", "EASE", "RP3β", "iALS", "Adamic–Adar")
    for name in arguments.graphs or GRAPHS:
        loaded = GRAPHS[name](arguments.folder)
        compare(name, loaded if isinstance(loaded, Holdout) else datasets.held_out(loaded))


if __name__ == "__main__":
    main()
