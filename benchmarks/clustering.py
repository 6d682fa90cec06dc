"""Redraw the experiments of Kleindessner et al. (2019), or time fair clustering beside plain.

python -m benchmarks.clustering recovery
python -m benchmarks.clustering schools FOLDER
python -m benchmarks.clustering speed [--public FOLDER]
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import spectral_clustering
from sklearn.metrics import confusion_matrix

from benchmarks.datasets import PUPILS, SCHOOLS, dblp, gowalla, movielens_1m, read_school
from benchmarks.harness import print_row, running, timed, upload
from evenlink import Graph, Spectral, fit
from evenlink.generators import block_model
from evenlink.methods.spectral import report
from tests.support.service import Service

VARIANTS = {
    "fair, normalised": ({"fair": True, "normalized": True}, "C0o-"),
    "fair, unnormalised": ({"fair": True, "normalized": False}, "C0s--"),
    "plain, normalised": ({"fair": False, "normalized": True}, "C1o-"),
    "plain, unnormalised": ({"fair": False, "normalized": False}, "C1s--"),
}
SEEDS = range(5)


def gowalla_in_halves(folder: Path) -> Graph:
    """Its users have no attribute, so they are split by their ids."""
    graph = gowalla(folder).train
    return graph.with_attributes({"half": {u: "ab"[int(u) % 2] for u in graph.sides[0].ids.names}})


REAL_GRAPHS = {
    "DBLP": dblp,
    "MovieLens-1M": lambda at: movielens_1m(at / "ml-1m/pairs.csv.gz", at / "ml-1m/users.dat"),
    "Gowalla": gowalla_in_halves,
}


def error(truth: np.ndarray, found: np.ndarray) -> float:
    """The share of nodes in the wrong cluster, under the best matching of clusters."""
    table = confusion_matrix(truth, found)
    return 1 - table[linear_sum_assignment(table, maximize=True)].sum() / len(truth)


def recovery(images: Path) -> None:
    """The error against the number of nodes, with the chances of an edge held fixed."""
    sizes = [250, 500, 1000, 2000, 4000]
    figure = Figure((9, 3.4), layout="constrained")
    for axes, (k, groups) in zip(figure.subplots(1, 2, sharey=True), [(2, 2), (5, 5)], strict=True):
        graphs = [[block_model(n, k, groups, n / 10, seed) for seed in SEEDS] for n in sizes]
        title = f"{k} clusters, {groups} groups"
        print(f"{title}: error at {sizes} nodes")
        for name, (variant, style) in VARIANTS.items():
            options = Spectral(clusters=k, regularization=0, min_balance=None, **variant)
            errors = [
                np.mean([error(truth, *fit(g, options).clustering.assignments) for g, truth in row])
                for row in graphs
            ]
            print(f"  {name:20}", *(f"{each:.3f}" for each in errors))
            axes.plot(sizes, errors, style, label=name, markersize=4)
        axes.set(title=title, xlabel="nodes", ylabel="share of nodes misplaced", xscale="log")
        axes.set_xticks(sizes, map(str, sizes))
        axes.minorticks_off()
        axes.label_outer()
    save(figure, images / "clustering-recovery.png")


def schools(folder: Path, images: Path) -> None:
    """Mean balance and RatioCut against the number of clusters."""
    counts = range(2, 16)
    figure = Figure((9, 6), layout="constrained")
    columns = figure.subplots(2, 2, sharex=True).T
    for (top, bottom), (title, file) in zip(columns, SCHOOLS.items(), strict=True):
        graph = read_school(folder, file)
        print(f"{title}, {graph.node_count} nodes and {graph.edge_count} edges: means over k")
        for name, (variant, style) in VARIANTS.items():
            found = np.zeros((len(counts), len(SEEDS), 2))
            for i, seed in np.ndindex(found.shape[:2]):
                options = Spectral(
                    clusters=counts[i], regularization=0, min_balance=None, seed=seed, **variant
                )
                result = report(fit(graph, options))
                found[i, seed] = result.balance["gender"].mean, result.ratio_cut
            balance, cut = found.mean(axis=1).T
            print(f"  {name:20} balance {balance.mean():.3f}, RatioCut {cut.mean():.2f}")
            top.plot(counts, balance, style, label=name, markersize=4)
            bottom.plot(counts, cut, style, markersize=4)
        top.axhline(result.balance["gender"].graph, color="grey", ls=":", label="whole graph")
        top.set(title=title, ylabel="mean balance", ylim=(0, 1))
        bottom.set(xlabel="clusters", ylabel="RatioCut")
    save(figure, images / "clustering-schools.png")


def speed(nodes: int, repeats: int, public: Path | None) -> None:
    """A whole job, from its request to its success, over scikit-learn's plain clustering."""
    print_row("Graph", "Nodes", "Job, s", "scikit-learn, s", "Ratio", "Job", "scikit-learn")
    with running() as service:
        graph, truth = block_model(nodes, clusters=4, groups=4, degree=50, odds=(16, 9, 8, 1))
        race(
            service, "Block model", graph, lambda found: f"error {error(truth, found):.2%}", repeats
        )
        for name, read in REAL_GRAPHS.items() if public else ():
            real = read(public)
            race(service, name, real, lambda found: f"largest {largest(found):.0%}", repeats)


def race(
    service: Service, name: str, graph: Graph, judge: Callable[[np.ndarray], str], repeats: int
) -> None:
    """Prints the median times for four clusters, and what `judge` says of each one's clusters."""
    remote, _ = upload(service, graph)
    matrix = sparse.csr_matrix(graph.matrix(np.float64))
    if graph.kind == "bipartite":
        matrix = sparse.bmat([[None, matrix], [matrix.T, None]], "csr")
    peer = partial(spectral_clustering, matrix, n_clusters=4, eigen_solver="lobpcg", random_state=0)
    times = []
    for _ in range(repeats):
        model, ours = timed(lambda: remote.train("fair_sc", clusters=4))
        plain, theirs = timed(peer)
        times.append((ours, theirs))
    ours, theirs = np.median(times, axis=0)
    rows = remote.rows(f"models/{model}/assignments")
    cluster = {(row["side"], row["node"]): row["cluster"] for row in rows}
    sides = zip(graph.side_names, graph.sides, strict=True)
    fair = np.array([cluster[side, node] for side, own in sides for node in own.ids.names])
    figures = f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}"
    print_row(name, f"{graph.node_count:,}", *figures, judge(fair), judge(plain))


def largest(found: np.ndarray) -> float:
    """The share of the nodes in the largest cluster. Near 1, only fringes were cut off."""
    return np.bincount(found).max() / len(found)


def save(figure: Figure, path: Path) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
    print(f"wrote {path}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.clustering")
    modes = parser.add_subparsers(required=True)
    commands = {
        run: modes.add_parser(run.__name__, help=run.__doc__) for run in (recovery, schools, speed)
    }
    for run, command in commands.items():
        command.set_defaults(run=run)
    for run in recovery, schools:
        commands[run].add_argument("--images", type=Path, default=Path("docs/images"))
    files = [PUPILS, *SCHOOLS.values()]
    commands[schools].add_argument("folder", type=Path, help=f"holds {', '.join(files)}")
    commands[speed].add_argument("--nodes", type=int, default=250_000)
    commands[speed].add_argument("--repeats", type=int, default=3)
    commands[speed].add_argument("--public", type=Path, help="the folder of benchmarks.datasets")
    arguments = vars(parser.parse_args())
    if (folder := arguments.get("folder")) and not all((folder / f).is_file() for f in files):
        parser.error(f"{folder} must hold SocioPatterns' {', '.join(files)}")
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
