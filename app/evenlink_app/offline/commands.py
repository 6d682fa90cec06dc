"""The arguments of `evenlink audit` and `evenlink recommend`."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

_FILE: dict[str, Any] = {"nargs": "+", "metavar": ("FILE", "NAME=VALUE")}
_OPTIONS: dict[str, Any] = {
    "nargs": "+",
    "metavar": "NAME=VALUE",
    "action": "extend",
    "default": [],
}


def add_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    """`command` takes a name, what to run and a line of help, and gives the command's parser."""
    audit = command("audit", _audit, "audit a model or a log of what was shown, from files")
    audit.epilog = "Exits with 0 if it finds no disparity, 3 for one, and 4 if it cannot tell."
    recommend = command("recommend", _recommend, "write everyone's lists, from files")
    recommend.epilog = "Exits with 3, and writes no lists, if the model misses a named target."
    for each in audit, recommend:
        _add_inputs(each.add_argument)

    add = audit.add_argument
    add("--impressions", **_FILE, help="audit this log, and no model")
    add("--set", **_OPTIONS, help="options of the audit, such as k=20 or attributes=gender,age")
    add(
        "--surface",
        nargs="+",
        metavar=("SURFACE", "NAME=VALUE"),
        action="append",
        default=[],
        help="a surface's options, such as its filter",
    )
    add("--report", type=Path, metavar="FILE", help="write the report, as HTML")
    add("--json", type=Path, metavar="FILE", help="write every figure, as JSON")

    add = recommend.add_argument
    add("--set", **_OPTIONS, help="options of the lists: k, side, balance, filter, fields, ...")
    add("--nodes", nargs="+", metavar="ID", help="only the lists of these")
    add("--output", type=Path, metavar="FILE", help="a .csv, .jsonl or .parquet file to write")


def _add_inputs(add: Callable[..., object]) -> None:
    add("--edges", **_FILE, help="the edges, and options of an upload such as min_weight=4")
    add(
        "--kind",
        choices=["unipartite", "bipartite", "directed"],
        help="bipartite is for users and items, directed for follows",
    )
    add("--attributes", **_FILE, action="append", default=[], help="one side's attributes")
    add("--catalog", **_FILE, action="append", default=[], help="one side's properties")
    add("--policy", type=Path, metavar="FILE", help="what even means, as JSON")
    add("--train", **_OPTIONS, help="options of the model, such as method=debayes")
    add("--model", type=Path, metavar="FILE", help="use this saved model, and train none")
    add("--save", type=Path, metavar="FILE", help="save the model")


# The library takes a while to import, which `--help` should not wait for.
def _audit(_: object, arguments: argparse.Namespace) -> None:
    from evenlink_app.offline.running import run_audit

    sys.exit(run_audit(arguments))


def _recommend(_: object, arguments: argparse.Namespace) -> None:
    from evenlink_app.offline.running import run_recommend

    sys.exit(run_recommend(arguments))
