"""Training through the service, from the request to its success, beside implicit's ALS."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.datasets import movielens_1m
from benchmarks.harness import peak_gigabytes, print_row, running, timed, upload
from evenlink import Graph, metrics
from evenlink.arrays import Floats, Ints
from evenlink.generators import marketplace, social_network
from evenlink.graph.holdout import Holdout, split
from tests.support.service import Remote, answer, until

_TEST_PAIRS, _TEST_LISTS, _K = 50_000, 6000, 10


class Judge:
    """AUC and nDCG@10 on a sample of a fifth of the edges."""

    def __init__(self, holdout: Holdout) -> None:
        rng, self._holdout = np.random.default_rng(0), holdout
        chosen = np.sort(rng.choice(len(holdout.keys), min(len(holdout.keys), _TEST_PAIRS), False))
        positives = holdout.edges[0][chosen], holdout.edges[1][chosen]
        negatives = holdout.non_edges(len(positives[0]), rng)
        self.pairs = np.c_[positives, negatives]
        self._truth = np.arange(self.pairs.shape[1]) < len(positives[0])
        self.listers = rng.permutation(np.flatnonzero(holdout.degrees(0)))[:_TEST_LISTS]

    def figures(self, scores: Floats, lists: Ints) -> str:
        hits, held = self._holdout.hits(0, self.listers, lists), self._holdout.degrees(0)
        ndcg = metrics.ndcg(hits, held[self.listers]).mean()
        return f"{roc_auc_score(self._truth, scores):.3f} / {ndcg:.3f}"

    def served(self, remote: Remote, prior: str) -> str:
        first, last = (self._holdout.train.sides[s].ids for s in (0, -1))
        pairs = list(
            zip(first.take(self.pairs[0]).names, last.take(self.pairs[1]).names, strict=True)
        )
        scores, lists = answer(remote.post("scores", pairs=pairs, prior=prior))["scores"], []
        for nodes in np.array_split(self.listers, len(self.listers) // 1000 + 1):
            found = answer(
                remote.post("recommendations", nodes=first.take(nodes).names, prior=prior)
            )
            lists += [[last.index[item["node"]] for item in r["items"]] for r in found["results"]]
        return self.figures(np.array(scores), np.array(lists))


def als(graph: Graph, judge: Judge) -> tuple[str, float]:
    matrix = sparse.csr_matrix(graph.matrix())
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(32, 10, alpha=2, iterations=15, random_state=0)
        _, seconds = timed(lambda: model.fit(matrix, show_progress=False))
    scores = (model.user_factors[judge.pairs[0]] * model.item_factors[judge.pairs[1]]).sum(axis=1)
    known = matrix + sparse.eye(*matrix.shape) * (graph.kind == "unipartite")
    lists, _ = model.recommend(judge.listers, sparse.csr_matrix(known)[judge.listers], _K)
    return judge.figures(scores, lists), seconds


def race(name: str, graph: Graph) -> None:
    holdout = split(graph, np.random.default_rng(0))
    judge, graph = Judge(holdout), holdout.train
    with running() as service:
        with peak_gigabytes(service) as memory:
            remote, uploading = upload(service, graph)
            _, seconds = timed(lambda: remote.run("models"))
            remote.top(graph.sides[0].ids.names[0])
        served = [judge.served(remote, prior) for prior in ("oblivious", "biased")]
    peer, peer_seconds = als(graph, judge)
    times = (
        f"{uploading:.1f}",
        f"{seconds:.1f}",
        f"{peer_seconds:.1f}",
        f"{seconds / peer_seconds:.2f}",
    )
    print_row(name, f"{graph.edge_count:,}", *times, f"{max(memory):.2f}", *served, peer)


def cores(graph: Graph) -> None:
    seconds, scores = [], []
    pairs = [[graph.sides[0].ids.names[i], graph.sides[-1].ids.names[i]] for i in range(1000)]
    for threads in "12":
        with running(EVENLINK_THREADS=threads) as service:
            remote, _ = upload(service, graph)
            seconds.append(timed(partial(remote.run, "models"))[1])
            scores.append(answer(remote.post("scores", pairs=pairs))["scores"])
    one, two = seconds
    same = "the same" if scores[0] == scores[1] else "DIFFERENT"
    print(f"One core {one:.1f} s, two {two:.1f} s: {one / two:.2f} times as fast, {same} scores")


def large(edges: int) -> None:
    """From the upload to a list, with no peer."""
    graph = marketplace(edges)
    node = graph.sides[0].ids.name(0)
    with (
        running(EVENLINK_MAX_UPLOAD_BYTES=str(2**34)) as service,
        peak_gigabytes(service) as memory,
    ):
        remote, uploading = upload(service, graph)
        del graph
        job = remote.start("models")
        _, training = timed(lambda: until(lambda: service.job(job, 60)["finished_at"], 3600))
        _, first = timed(lambda: remote.top(node))
    print(
        f"{edges:,} edges: upload {uploading:.0f} s, training {training:.0f} s, the first list "
        f"{first:.0f} s, at most {max(memory):.1f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "what", choices=["movielens", "growth", "groups", "people", "cores", "large"]
    )
    parser.add_argument("files", nargs="*", type=Path, help="MovieLens-1M's ratings and users")
    parser.add_argument("--edges", type=int, default=10_000_000, help="to train on")
    arguments = parser.parse_args()
    what, edges = arguments.what, arguments.edges * 5 // 4
    if what == "large":
        return large(arguments.edges)
    if what == "cores":
        return cores(marketplace(arguments.edges))
    times = "Upload, s", "Training, s", "ALS, s", "Ratio"
    print_row("Graph", "Edges", *times, "Peak GB", "Oblivious", "Biased", "ALS")
    if what == "movielens":
        race("MovieLens-1M", movielens_1m(*arguments.files))
    elif what == "growth":
        for part in 100, 30, 10, 3, 1:
            race("Marketplace", marketplace(edges // part))
    elif what == "groups":
        race("Marketplace, 200 combinations", marketplace(edges, group_sizes=(2, 10, 10)))
        race("Marketplace, 200 groups", marketplace(edges, group_sizes=(200,)))
    else:
        race("Social network", social_network(edges))
        race("Social network, 200 combinations", social_network(edges, group_sizes=(2, 10, 10)))
    return None


if __name__ == "__main__":
    main()
