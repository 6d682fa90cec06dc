"""An audit's nDCG beside what the same model really gives in the weeks after it."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.coming_weeks import LOGS, ndcg, window
from benchmarks.harness import print_row
from evenlink import Graph, Hybrid, Recommender, fit
from evenlink.audit import AuditOptions, audit
from evenlink.audit.wording import interval
from evenlink.graph.live import LiveGraph
from evenlink.serving.request import Repeating


def compare(name: str, graph: Graph, moment: float, days: int) -> None:
    past = graph.before(moment)
    model = fit(past, Hybrid(fair=False))
    served = Recommender(model, LiveGraph(past))
    ways: tuple[Repeating, ...] = "exclude", "include"
    for repeats in ways[: 1 + graph.sides[0].has_repeats]:
        later = window(graph, moment, days, repeats == "include")
        nodes = np.flatnonzero(later.degrees(0))
        real = ndcg(later, nodes, served.lists(0, nodes, 10, repeats=repeats).nodes)
        found = audit(model, options=AuditOptions(systems=["model"], repeats=repeats)).judged.ndcg
        print_row(name, repeats, interval(found, 3) if found else "–", f"{real:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="laid out as benchmarks/datasets.py says")
    parser.add_argument("logs", nargs="*", help=f"by default all of: {'; '.join(LOGS)}")
    arguments = parser.parse_args()
    print_row("Log", "Repeats", "Audit", "The next window")
    for name in arguments.logs or LOGS:
        log = LOGS[name]
        graph = log.read(arguments.folder)
        times = graph.events().times
        moments = np.quantile(times, log.cuts) if log.cuts else [times.max() - log.days * 86_400]
        for moment in moments:
            compare(name, graph, moment, log.days)


if __name__ == "__main__":
    main()
