"""From a command's words to options, and from its files to a graph."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from evenlink import Graph
from evenlink.errors import EvenlinkError, InvalidInput
from evenlink.graph.attributes import NodeTable
from evenlink.graph.catalog import Catalog
from evenlink.graph.graph import SideName
from evenlink.graph.ids import Ids
from evenlink.graph.matching import choose_side, require_matches
from evenlink.model.policy import Policy
from evenlink.readers import (
    AttributeOptions,
    CatalogOptions,
    EdgeOptions,
    read_attributes,
    read_catalog,
)
from evenlink.targets.checks import check_policy

_LISTS = {"attributes", "systems", "fields"}

Parsed = TypeVar("Parsed")


class _OnSide(BaseModel):
    side: SideName | None = None
    confirm: bool = False


class _Attributes(AttributeOptions, _OnSide):
    pass


class _Catalog(CatalogOptions, _OnSide):
    pass


def parse_options(words: Sequence[str], validate: Callable[[dict[str, Any]], Parsed]) -> Parsed:
    """Options from words such as `k=10`, `fields=title,year` and `targets={"segregation":0.2}`."""
    given: dict[str, Any] = {}
    for word in words:
        name, has_value, value = word.partition("=")
        if not has_value:
            raise InvalidInput(f"{word!r} is no option: write NAME=VALUE")
        try:
            is_json = value.startswith(("{", "["))
            given[name] = (
                json.loads(value) if is_json else value.split(",") if name in _LISTS else value
            )
        except ValueError as error:
            raise InvalidInput(f"`{name}` is not valid JSON: {error}") from error
    return _validated(validate, given)


def _validated(validate: Callable[[Any], Parsed], given: Any) -> Parsed:
    try:
        return validate(given)
    except ValidationError as error:
        causes = (": ".join([*map(str, each["loc"][:1]), each["msg"]]) for each in error.errors())
        raise InvalidInput("; ".join(causes)) from error


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Put the file's name before a refusal."""
    try:
        yield
    except EvenlinkError as error:
        raise InvalidInput(f"{path}: {error}") from error


def read_policy(arguments: Namespace) -> Policy | None:
    if not arguments.policy:
        return None
    with naming(arguments.policy):
        return _validated(Policy.model_validate_json, arguments.policy.read_bytes())


def read_graph(arguments: Namespace, known: Graph | None, policy: Policy | None) -> Graph:
    """The graph of the files. `known` is a saved model's, whose edges serve if none are given."""
    if known and arguments.kind not in (None, known.kind):
        raise InvalidInput(f"the model is {known.kind}: leave `--kind` out")
    if arguments.edges:
        path, *words = arguments.edges
        kind = known.kind if known else arguments.kind or "unipartite"
        with naming(path):
            options = parse_options(words, EdgeOptions.model_validate)
            graph = Graph.from_edges(path, kind, **dict(options))
    elif known:
        graph = known
    else:
        raise InvalidInput("give `--edges`, or a saved `--model`")
    public = policy.public if policy else []
    filled = set()
    for path, *words in arguments.attributes:
        with naming(path):
            grouping = parse_options(words, _Attributes.model_validate)
            groups = read_attributes(path, grouping)
            table = NodeTable.of(groups.attributes.ids, groups.attributes.labels)
            side = _side(graph, table.ids, grouping, groups.side, "user")
        if side in filled:
            raise InvalidInput(
                "two files hold the attributes of one side: join them, or set `side`"
            )
        filled.add(side)
        graph = graph.with_attributes(table, side, public=public)
    for path, *words in arguments.catalog:
        with naming(path):
            typing = parse_options(words, _Catalog.model_validate)
            found = read_catalog(path, typing)
            catalog = Catalog.of(found.ids, found.properties)
            side = _side(graph, catalog.ids, typing, found.side, "item")
        graph = graph.with_catalog(catalog, side, public=public)
    if policy and arguments.policy:
        check_policy(policy, graph)
    return graph


def _side(
    graph: Graph, ids: Ids, options: _OnSide, titled: SideName | None, usual: SideName
) -> SideName | None:
    """Whose file it is, by the rules of an upload."""
    linked = [side.ids for side in graph.sides]
    side = choose_side(linked, ids, options.side, titled, usual)
    require_matches(linked[side], ids, options.confirm)
    return graph.side_names[side]
