"""Whom to follow: accuracy beside tuned peers, follow-backs, and what direction costs to train."""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks import datasets, peers
from benchmarks.harness import print_row
from evenlink import Embedding, Graph, Hybrid, Recommender, fit, metrics
from evenlink.arrays import Floats
from evenlink.generators import follower_network
from evenlink.graph.holdout import Holdout, split
from evenlink.model.method import Training
from evenlink.warming import warm_up

GRAPHS: dict[str, Callable[[Path], Graph]] = {
    "Blogs": lambda folder: datasets.blogs(folder, "directed"),
    "FriendshipNet": lambda folder: datasets.read_school(
        folder / "highschool", datasets.SCHOOLS["FriendshipNet"], "directed"
    ),
    "Generated": lambda _: follower_network(15_000, mutual=0.7),
}
PLAIN = Hybrid(fair=False)
_SPLITS = 3
_PEERS = (peers.ease, (3, 10, 30, 100, 300, 1000)), (peers.als, (0.3, 1, 3, 10, 30))
_BONUSES = 0, 0.03, 0.1, 0.2, 0.4, 1, 10
"""What a peer adds for a follower."""
_NEW_FOLLOWS = 100


def ndcg(holdout: Holdout, table: Floats) -> float:
    """Of the top tens by a table of all pairs' scores."""
    held = holdout.degrees(0)
    nodes = np.flatnonzero(held)
    lists = peers.Peer(holdout.train, table).lists(0, nodes, 10)
    return float(metrics.ndcg(holdout.hits(0, nodes, lists), held[nodes]).mean())


def scores(graph: Graph, options: Training) -> Floats:
    everyone = np.arange(len(graph.sides[0]))
    return Recommender(fit(graph, options, report=False)).score_table(0, everyone, everyone)


def tuned(
    holdout: Holdout, peer: Callable[[Graph, float], Floats], penalties: Sequence[float]
) -> list[float]:
    """A peer alone and with a bonus for followers, each at its best on a validation split."""
    validation = split(holdout.train, np.random.default_rng(99))
    followers = validation.train.matrix().T.toarray()
    found = {}
    for penalty in penalties:
        table = peer(validation.train, penalty)
        found |= {(penalty, b): ndcg(validation, table + b * followers) for b in _BONUSES}
    alone = max(((penalty, 0.0) for penalty in penalties), key=found.__getitem__)
    followers = holdout.train.matrix().T.toarray()
    return [
        ndcg(holdout, peer(holdout.train, penalty) + bonus * followers)
        for penalty, bonus in (alone, max(found, key=found.__getitem__))
    ]


def followed_back(graph: Graph) -> float:
    """The share of new follows between strangers that enter the top ten at once, by default."""
    served = Recommender(fit(graph, report=False))
    names = graph.sides[0].ids.names
    strangers = Holdout(graph.undirected, np.empty(0, np.int64))
    listed = []
    for u, v in zip(*strangers.non_edges(_NEW_FOLLOWS, np.random.default_rng(0)), strict=True):
        served.change([served.graph.pair("edge", names[u], names[v], True)])
        listed.append(names[u] in dict(served.recommend(names[v])))
        served.change([served.graph.pair("edge", names[u], names[v], False)])
    return float(np.mean(listed))


def accuracy(folder: Path) -> None:
    own = "Hybrid, plain", "Default", "Plain, without direction"
    others = "EASE", "with a bonus", "ALS", "with a bonus"
    print_row("Graph", "Follows returned", *own, *others, "New followers listed")
    for name, load in GRAPHS.items():
        graph = load(folder)
        rows = []
        for seed in range(_SPLITS):
            holdout = split(graph, np.random.default_rng(seed))
            train = holdout.train
            models = (train, PLAIN), (train, Hybrid()), (train.undirected, PLAIN)
            row = [ndcg(holdout, scores(*each)) for each in models]
            rows.append(row + [value for peer in _PEERS for value in tuned(holdout, *peer)])
        returned = 2 - 2 * graph.undirected.edge_count / graph.edge_count
        means = (f"{mean:.3f}" for mean in np.mean(rows, axis=0))
        print_row(name, f"{returned:.0%}", *means, f"{followed_back(graph):.0%}")


def training(ties: int) -> None:
    def seconds(graph: Graph, options: Training) -> float:
        start = time.process_time()
        fit(graph, options, threads=1)
        return time.process_time() - start

    print_row("Mutual ties", "Method", "CPU seconds", "Without direction", "Ratio")
    for mutual in 0.1, 0.7:
        graph = follower_network(ties, mutual=mutual)
        flat = Graph.from_indices(graph.sides, *graph.edges())
        for options in Hybrid(), Embedding():
            own, other = seconds(graph, options), seconds(flat, options)
            print_row(mutual, options.method, f"{own:.1f}", f"{other:.1f}", f"{own / other:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    folder = "laid out as benchmarks/datasets.py says"
    commands.add_parser("accuracy").add_argument("folder", type=Path, help=folder)
    commands.add_parser("training").add_argument("ties", type=int, nargs="?", default=1_000_000)
    arguments = parser.parse_args()
    warm_up()
    if arguments.command == "accuracy":
        accuracy(arguments.folder)
    else:
        training(arguments.ties)


if __name__ == "__main__":
    main()
