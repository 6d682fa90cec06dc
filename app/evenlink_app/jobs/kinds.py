"""The kinds of job, and the upkeep that workers repeat. Each registers itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter

from evenlink.graph.graph import Kind
from evenlink_app.backends import Backends
from evenlink_app.discovery import load_kinds
from evenlink_app.jobs.attempt import Attempt
from evenlink_app.tables.base import Json

Keeps = Callable[[int, str], bool]
"""Takes a side and an id, and says whether that node may stay."""
RequestFilter = Callable[[Json, Kind, Keeps], Json]
"""Takes a stored request and the graph's kind, and gives the request with only the nodes kept."""
Run = Callable[[Attempt, Any], None]
Work = TypeVar("Work", bound=Callable[[Backends], None])


@dataclass(frozen=True)
class JobKind:
    name: str
    run: Run
    request: TypeAdapter[Any]
    keeping: RequestFilter | None


class Upkeep(NamedTuple):
    name: str
    work: Callable[[Backends], None]
    seconds: float


_KINDS: dict[str, JobKind] = {}
_UPKEEP: list[Upkeep] = []


def job_kind(
    name: str, request: Any = None, keeping: RequestFilter | None = None
) -> Callable[[Run], JobKind]:
    """Marks `run(attempt, request)` as a kind of job, in a module whose name ends in `job`.

    docs/development.md has an example.

    Args:
        name: The job's `kind` in the API.
        request: The type of what is submitted.
        keeping: Give it if a request can name nodes. Erasure takes them out of waiting jobs by it.
    """

    def register(run: Run) -> JobKind:
        _KINDS[name] = JobKind(name, run, TypeAdapter(request), keeping)
        return _KINDS[name]

    return register


def job_kinds() -> dict[str, JobKind]:
    load_kinds()
    return _KINDS


def every(seconds: float, name: str) -> Callable[[Work], Work]:
    """Marks `work(backends)` for every worker to repeat, in a module whose name ends in `upkeep`.

    Each has a thread of its own. Workers do it at the same time, so it must lock what it changes.
    `schedules/upkeep.py` is an example.

    Args:
        seconds: The time between two runs.
        name: What the logs call it.
    """

    def register(work: Work) -> Work:
        _UPKEEP.append(Upkeep(name, work, seconds))
        return work

    return register


def upkeep() -> list[Upkeep]:
    load_kinds()
    return _UPKEEP
