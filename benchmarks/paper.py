"""The DeBayes paper's experiment: `python -m benchmarks.paper FOLDER` prints its tables."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from benchmarks import datasets, peers
from evenlink import Embedding, Graph, fit
from evenlink.arrays import Floats, Ints, Mask
from evenlink.audit import AuditOptions, Measure, System
from evenlink.audit.lists.scorers import Scorer
from evenlink.audit.measures.held_out.comparison import Comparison
from evenlink.audit.measures.held_out.evaluation import Evaluation
from evenlink.audit.verdicts.assessment import assess
from evenlink.audit.wording import number
from evenlink.compute import threads
from evenlink.graph.holdout import split
from evenlink.graph.live import LiveGraph
from evenlink.progress import no_progress

GRAPHS = {"DBLP": datasets.dblp, "MovieLens-100k": datasets.movielens_100k}
SYSTEMS = {"model": "DeBayes", "biased": "DeBayes, biased prior", "cne": "CNE", "random": "Random"}
PENALTIES = {peers.ease: (3, 30, 100, 300, 1000), peers.als: (0.1, 1, 10, 30, 100)}
ACCURACY = {"auc": "AUC", "ndcg": "nDCG@10", "recall": "Recall@10", "coverage": "Coverage"}
FAIRNESS = {
    "dp": "DP",
    "eo": "EO",
    "arp": "ARP",
    "rb_linear": "RB, linear",
    "rb_svm": "RB, SVM",
    "exposure_ratio": "Exposure ratio",
    "segregation": "Segregation",
    "impact_ratio": "Impact ratio",
    "list_gap": "List gap",
    "quality_ratio": "Quality ratio",
}
Method = Callable[[Graph], Floats]


@dataclass(frozen=True)
class TableScorer(peers.Peer):
    """A peer with all that an audit asks of a recommender."""

    def score_table(self, sources: Ints, targets: Ints) -> Floats:
        return self.table[np.ix_(sources, targets)]

    def listable(self, side: int) -> Mask:
        return self.graph.sides[side].degrees > 0


def evaluation_of(graph: Graph, seed: int) -> Evaluation:
    holdout = split(graph, np.random.default_rng(seed))
    evaluation = Evaluation(
        holdout, LiveGraph(graph), AuditOptions(seed=seed, systems=list(SYSTEMS))
    )
    evaluation.scored_pairs = graph.possible_pairs
    return evaluation


def tuned(method: Callable[[Graph, float], Floats], graph: Graph) -> Method:
    """With the penalty that gives the best lists on a split of the first split's training edges."""
    evaluation = evaluation_of(evaluation_of(graph, 0).graph, 0)

    def ndcg(penalty: float) -> float:
        scorer = TableScorer.of(evaluation.graph, method(evaluation.graph, penalty))
        return evaluation.lists(scorer).system.ndcg.value

    best = max(PENALTIES[method], key=ndcg)
    print(f"Penalty for {method.__name__.upper()}: {best:g}\n")
    return partial(method, penalty=best)


def one_split(graph: Graph, seed: int, plain: dict[str, Method]) -> dict[str, System]:
    evaluation = evaluation_of(graph, seed)
    model = fit(evaluation.graph, Embedding())
    found = Comparison(evaluation, Scorer.of(model, evaluation.live), no_progress)
    measured = {SYSTEMS[name]: each for name, each in found.systems.items()}
    for name, method in plain.items():
        scorer = TableScorer.of(evaluation.graph, method(evaluation.graph))
        measured[name] = evaluation.measure(cast(Scorer, scorer))
        # Gaps in mean score have no meaning on a scale that is not a probability.
        for fairness in measured[name].system.attributes.values():
            fairness.dp = fairness.eo = None
    for system, evidence in measured.values():
        for name, each in evidence.items():
            system.attributes[name] = assess(each, system.attributes[name])
    return {name: each.system for name, each in measured.items()}


def print_table(title: str, columns: dict[str, str], rows: dict[str, Sequence[object]]) -> None:
    """`rows` holds each system's results, one for each split."""
    cells = {
        field: [_cell([getattr(each, field) for each in results]) for results in rows.values()]
        for field in columns
    }
    cells = {field: column for field, column in cells.items() if set(column) != {"–"}}
    lines = [[title, *map(columns.get, cells)], ["---"] * (len(cells) + 1)]
    for line in [*lines, *zip(rows, *cells.values(), strict=True)]:
        print("|", " | ".join(line), "|")
    print()


def _cell(measures: Sequence[Measure | None]) -> str:
    values = [each.value for each in measures if each]
    if not values:
        return "–"
    mean, deviation = np.mean(values), np.std(values)
    return f"{number(mean)} ± {f'{deviation:.3f}' if abs(mean) >= 0.01 else number(deviation)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds dblp/ and ml-100k/")
    parser.add_argument("--splits", type=int, default=10)
    arguments = parser.parse_args()
    for title, load in GRAPHS.items():
        graph = load(arguments.folder)
        print(f"## {title}\n\n{graph.node_count:,} nodes and {graph.edge_count:,} edges.\n")
        with threads.using():
            plain = {"EASE": tuned(peers.ease, graph), "ALS": tuned(peers.als, graph)}
            plain["Adamic–Adar"] = peers.adamic_adar
            splits = [one_split(graph, seed, plain) for seed in range(arguments.splits)]
        results = {name: [each[name] for each in splits] for name in splits[0]}
        print_table("Accuracy", ACCURACY, results)
        for name in graph.attribute_names:
            rows = {system: [s.attributes[name] for s in each] for system, each in results.items()}
            print_table(name.capitalize(), FAIRNESS, rows)


if __name__ == "__main__":
    main()
