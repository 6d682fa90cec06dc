"""False winners and power of experiments that are looked at daily for 60 days, by simulation."""

import argparse

import numpy as np

from benchmarks.harness import print_row
from tests.support.experiments import daily_analyses, verdicts_ever

_GROUPS = 20
_LIKE_ARMS = {
    "Events": {},
    "Events, with everyone there from the first day": {"arriving": False},
    "Lognormal values": {"weights": "lognormal"},
    "Pareto values": {"weights": "pareto"},
    "Lognormal values, a tenth in the new arm": {"weights": "lognormal", "share": 0.1},
    "Pareto values, a tenth in the new arm": {"weights": "pareto", "share": 0.1},
    "Pareto values, a tenth in the control": {"weights": "pareto", "share": 0.9},
}


def false_verdicts(runs: int, people: int) -> None:
    """The share of experiments that ever said `better` or `worse`, and that ever did of a group."""
    print_row("Like arms", "Better", "Worse", "A group better", "A group worse")
    for name, options in _LIKE_ARMS.items():
        ever = [
            verdicts_ever(daily_analyses(seed, people, groups=_GROUPS, **options))
            for seed in range(runs)
        ]
        shares = (
            np.mean([verdict in each[scope] for each in ever])
            for scope in (0, 1)
            for verdict in ("better", "worse")
        )
        print_row(name, *(f"{share:.1%}" for share in shares))


def power(runs: int, sizes: list[int]) -> None:
    """The share of experiments that said `better` within the 60 days."""
    lifts = 0.02, 0.05, 0.1
    print_row("People", *(f"{lift:.0%} more events" for lift in lifts))
    for people in sizes:
        shares = (np.mean([_wins(seed, people, lift) for seed in range(runs)]) for lift in lifts)
        print_row(f"{people:,}", *(f"{share:.0%}" for share in shares))


def _wins(seed: int, people: int, lift: float) -> bool:
    analyses = daily_analyses(seed, people, lift=lift)
    return any(each.arms["new"].verdict == "better" for each in analyses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="for each row of false verdicts")
    parser.add_argument("--people", type=int, default=20_000)
    parser.add_argument("--power-runs", type=int, default=50)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 50_000, 250_000])
    arguments = parser.parse_args()
    if arguments.runs:
        false_verdicts(arguments.runs, arguments.people)
    power(arguments.power_runs, arguments.sizes)


if __name__ == "__main__":
    main()
