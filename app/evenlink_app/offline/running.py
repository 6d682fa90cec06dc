"""Train, audit and list. Results go to standard output, and all else to standard error."""

import sys
from argparse import Namespace
from contextlib import nullcontext
from itertools import chain
from typing import Any, cast

from pydantic import Field

from evenlink import (
    Graph,
    Model,
    Policy,
    Recommender,
    Scoring,
    Surface,
    SurfaceOptions,
    fit,
    writers,
)
from evenlink.audit import AuditOptions, Verdict, audit
from evenlink.errors import InvalidInput
from evenlink.graph.graph import SideName, side_number
from evenlink.graph.live import LiveGraph
from evenlink.model.method import parse_training
from evenlink.readers import ImpressionOptions, read_impressions
from evenlink.saving import load, save
from evenlink.serving.frames import list_batches
from evenlink.serving.request import Repeating
from evenlink_app.offline.inputs import naming, parse_options, read_graph, read_policy

# 1 and 2 are what Python gives for an error and for wrong arguments.
STATUSES: dict[Verdict, int] = {"no_disparity_found": 0, "disparity": 3, "insufficient_data": 4}
MISSED_TARGET = 3


class _ListOptions(Scoring):
    k: int = Field(10, ge=1, le=1000)
    side: SideName | None = None
    filter: dict[str, Any] | None = None
    fields: tuple[str, ...] = ()
    repeats: Repeating = "exclude"


def run_audit(arguments: Namespace) -> int:
    """Print the verdict and the findings, and give the exit status."""
    _check_outputs(arguments, "save", "report", "json")
    options = parse_options(arguments.set, AuditOptions.model_validate)
    if options.impressions is not None:
        raise InvalidInput(
            "every row of `--impressions` is judged: put only the window in the file"
        )
    rules = {
        name: parse_options(words, SurfaceOptions.model_validate)
        for name, *words in arguments.surface
    }
    policy = read_policy(arguments)
    model = log = None
    if arguments.impressions:
        if arguments.model or arguments.train or arguments.save:
            raise InvalidInput("`--impressions` need no model: leave out its options")
        graph = read_graph(arguments, None, policy)
        path, *words = arguments.impressions
        with naming(path):
            log = read_impressions(path, parse_options(words, ImpressionOptions.model_validate))
    else:
        model, graph = _model_and_graph(arguments, policy)
    live = LiveGraph(graph)
    surfaces = {name: Surface(live, own, policy=policy) for name, own in rules.items()}
    found = audit(model, live, options, impressions=log, policy=policy, surfaces=surfaces)
    if arguments.report:
        arguments.report.write_text(found.report(), encoding="utf-8")
    if arguments.json:
        arguments.json.write_text(found.model_dump_json(), encoding="utf-8")
    print(found.verdict, *found.findings, sep="\n")
    return STATUSES[found.verdict]


def run_recommend(arguments: Namespace) -> int:
    """Write the lists, and give the exit status."""
    _check_outputs(arguments, "save", "output")
    format = arguments.output.suffix[1:].lower() if arguments.output else "csv"
    if format not in writers.MEDIA_TYPES:
        raise InvalidInput("`--output` must end in .csv, .jsonl or .parquet")
    options = parse_options(arguments.set, _ListOptions.model_validate)
    if arguments.model and arguments.policy:
        raise InvalidInput(
            "a saved model lists by the policy of its training: leave `--policy` out"
        )
    model, graph = _model_and_graph(arguments, read_policy(arguments))
    _report_targets(model)
    if model.missed_targets():
        return MISSED_TARGET
    recommender = Recommender(model, LiveGraph(graph))
    side = side_number(graph.kind, options.side)
    batches = list_batches(
        recommender,
        side,
        arguments.nodes,
        options.k,
        options,
        options.filter,
        options.fields,
        options.repeats,
    )
    first = next(batches)  # Whatever can be refused is, before the file is opened.
    with (
        arguments.output.open("wb") if arguments.output else nullcontext(sys.stdout.buffer) as file
    ):
        file.writelines(
            writers.write(chain([first], batches), first.schema, cast(writers.Format, format))
        )
    return 0


def _check_outputs(arguments: Namespace, *names: str) -> None:
    """Before the training, whose result would be lost."""
    for path in filter(None, (getattr(arguments, name) for name in names)):
        if path.is_dir() or not path.parent.is_dir():
            raise InvalidInput(f"{path} cannot be written: name a file in a folder that exists")


def _model_and_graph(arguments: Namespace, policy: Policy | None) -> tuple[Model, Graph]:
    if arguments.model and arguments.train:
        raise InvalidInput("give either `--model` or `--train`")
    training = parse_options(arguments.train, parse_training)
    saved = load(arguments.model) if arguments.model else None
    kept = policy or (saved.options.policy if saved else None)
    graph = read_graph(arguments, saved.graph if saved else None, kept)
    _say(f"{graph.node_count:,} nodes, {graph.edge_count:,} edges")
    model = saved or fit(graph, training, policy=policy)
    if arguments.save:
        save(model, arguments.save)
    return model, graph


def _report_targets(model: Model) -> None:
    """Say which targets the model missed."""
    for attribute, outcomes in model.report.targets.items() if model.report else ():
        for name, outcome in outcomes.items():
            if not outcome.met:
                _say(outcome.as_missed(name, attribute))


def _say(text: str) -> None:
    print(f"evenlink: {text}", file=sys.stderr)
