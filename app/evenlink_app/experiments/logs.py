"""Write and read the files of an experiment."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import pyarrow as pa
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from evenlink.compute import threads
from evenlink.errors import NotFound
from evenlink_app.backends import Backends
from evenlink_app.experiments.files import LISTS, LOGS, OUTCOMES, Holds
from evenlink_app.impressions.files import ROWS_IN_A_FILE, SCHEMA
from evenlink_app.records.bundles import Bundle
from evenlink_app.records.erased import Erased, being_erased
from evenlink_app.records.experiments import find_experiment, sides_of
from evenlink_app.records.paths import read_latest
from evenlink_app.records.writers import Writer
from evenlink_app.tables.base import Json
from evenlink_app.tables.experiments import ExperimentLogRecord, ExperimentRecord, OutcomesRecord
from evenlink_app.tables.graphs import GraphRecord

MOST_PLACES = ROWS_IN_A_FILE
"""Evenness and uptake need only a sample, so files past this many of the latest places go."""
_SCHEMAS: dict[Holds, pa.Schema] = {"lists": LISTS, "places": SCHEMA, "outcomes": OUTCOMES}


def facts_of(graph: GraphRecord, experiment: ExperimentRecord, holds: Holds) -> Json:
    arms = [arm["name"] for arm in experiment.arms]
    sides = sides_of(graph, experiment)
    return {"holds": holds, "experiment": experiment.id, "arms": arms, "sides": sides}


@contextmanager
def committing_logs(
    writer: Writer, experiment: ExperimentRecord, tables: Mapping[Holds, pa.Table]
) -> Iterator[Session]:
    """Writes the tables, and gives the transaction that adds their files, with the graph locked.

    Raises `NotFound` if the experiment has expired or was deleted.
    """
    files = [
        ExperimentLogRecord(
            graph_id=writer.graph.id,
            graph_revision=writer.graph.revision,
            path=writer.write(LOGS, table),
            facts=facts_of(writer.graph, experiment, holds),
            experiment=experiment.id,
            rows=len(table),
        )
        for holds, table in tables.items()
        if len(table)
    ]
    with writer.publishing() as (session, graph):
        if find_experiment(session, graph, experiment.id).expired:
            raise NotFound("the experiment has expired")
        yield session
        session.add_all(files)


def stored_logs(session: Session, experiment: str, holds: Holds) -> Sequence[ExperimentLogRecord]:
    """Newest first."""
    query = select(ExperimentLogRecord).filter_by(experiment=experiment)
    of_kind = query.where(ExperimentLogRecord.facts["holds"].as_string() == holds)
    return session.scalars(of_kind.order_by(ExperimentLogRecord.id.desc())).all()


def read_logs(backends: Backends, graph: GraphRecord, experiment: str, holds: Holds) -> pa.Table:
    """The rows of the files that were stored at one moment, less the nodes being erased."""
    done: dict[str, pa.Table] = {}

    def read_all() -> pa.Table:
        with backends.db.read() as session:
            files = list(map(Bundle.of, stored_logs(session, experiment, holds)))
            erased = Erased(being_erased(session, graph))

        def read_one(number: int, _: int) -> None:
            if (file := files[number]).path not in done:
                done[file.path] = LOGS.read_without(backends.storage, file, erased)

        threads.each(read_one, threads.spans(len(files), 1))
        return joined_logs(holds, [done[file.path] for file in files])

    return read_latest(read_all)


def joined_logs(holds: Holds, parts: Sequence[pa.Table]) -> pa.Table:
    return pa.concat_tables([_SCHEMAS[holds].empty_table(), *parts], promote_options="default")


def remove_logs(session: Session, experiment: ExperimentRecord) -> list[str]:
    """The graph's row must be locked. Gives the files' paths, to discard after the commit."""
    session.execute(delete(OutcomesRecord).filter_by(experiment=experiment.id))
    files = delete(ExperimentLogRecord).filter_by(experiment=experiment.id)
    return list(session.scalars(files.returning(ExperimentLogRecord.path)))
