"""The files of version 0.1.0 are converted once, whatever happens meanwhile."""

import json
from contextlib import ExitStack
from unittest import mock

import pytest
import sqlalchemy as sa

from evenlink.errors import Conflict
from evenlink_app.errors import Corrupt
from evenlink_app.jobs.sweep_upkeep import sweep
from evenlink_app.records.bundles import stored_bundles
from evenlink_app.tables.graphs import GraphRecord
from tests.support.service import Command, backends_of
from tests.support.stack import stored_objects
from tests.support.stepper import Stepper
from tests.upgrade.releases import FIRST, is_in_files, left_by, old_database, stored_by

pytestmark = stored_by(FIRST)


@pytest.fixture
def settings(release, kind, tmp_path):
    with left_by(release, kind, tmp_path) as (settings, _):
        yield settings


@pytest.fixture
def backends(settings):
    with backends_of(settings) as backends:
        yield backends


def damaged(backends):
    """Reads every bundle that a row points to. Gives the paths of those that cannot be read."""
    with backends.db.read() as session:
        graphs = session.scalars(sa.select(GraphRecord)).all()
        bundles = [each for graph in graphs for each in stored_bundles(session, graph)]
    assert len(bundles) > 40
    paths = []
    for kind, bundle in bundles:
        try:
            content = kind.read(backends.storage, bundle)
            if kind.name == "export":
                assert list(content)
        except Corrupt:
            paths.append(bundle.path)
    return paths


def formats(settings):
    objects = stored_objects(settings).items()
    return {json.loads(text)["format"] for path, text in objects if path.endswith("manifest.json")}


def schema_version(settings):
    with old_database(settings).connect() as connection:
        return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))


def test_a_crash_leaves_the_old_data_whole_and_the_next_start_finishes(settings, backends):
    before = stored_objects(settings)
    store = type(backends.storage.objects)
    put, puts_left = store.put, iter(range(200))

    def put_then_crash(self, path, content):
        if next(puts_left, None) is None:
            put(self, path, content[: len(content) // 2])
            raise KeyboardInterrupt
        put(self, path, content)

    with mock.patch.object(store, "put", put_then_crash), pytest.raises(KeyboardInterrupt):
        backends.db.migrate()
    assert schema_version(settings) == "0001"
    assert before.items() < stored_objects(settings).items()

    backends.db.migrate()
    sweep(backends, grace=-(10**9))
    assert damaged(backends) == [] and formats(settings) == {2}


@pytest.mark.slow
def test_processes_that_start_together_all_succeed(settings, backends, tmp_path):
    old_bundles = sum(path.endswith("manifest.json") for path in stored_objects(settings))
    with ExitStack() as running:
        commands = [Command(tmp_path / str(n), "migrate", fresh=True, **settings) for n in range(3)]
        for command in map(running.enter_context, commands):
            assert command.process.wait(180) == 0, command.log.read_text()
    assert damaged(backends) == []
    assert sum(p.endswith("manifest.json") for p in stored_objects(settings)) == 2 * old_bundles


def test_a_damaged_model_is_not_made_to_look_sound_and_stops_nothing_else(settings, backends):
    place = next(path for path in stored_objects(settings) if path.endswith("side0_z.npy"))
    content = backends.storage.objects.get(place)
    backends.storage.objects.put(place, content[:-4] + b"harm")
    backends.db.migrate()
    assert damaged(backends) == [place.rpartition("/")[0]]


def test_a_start_with_the_wrong_store_upgrades_nothing(settings, tmp_path):
    wrong = settings | {"EVENLINK_STORAGE_URL": f"file://{tmp_path}/empty"}
    with backends_of(wrong) as backends, pytest.raises(Conflict, match="EVENLINK_STORAGE_URL"):
        backends.db.migrate()
    assert schema_version(settings) == "0001"


def test_an_erasure_that_was_given_up_reaches_the_old_files_and_their_copies(
    settings, backends, monkeypatch
):
    monkeypatch.setattr("evenlink_app.privacy.erasure_job._FOLLOWING_SECONDS", 0)
    give_up = "UPDATE jobs SET status = 'failed', params = NULL WHERE kind = 'erase'"
    with old_database(settings).begin() as connection:
        assert connection.execute(sa.text(f"{give_up} AND finished_at IS NULL")).rowcount == 2
    backends.db.migrate()
    assert is_in_files(b"erased-after", settings) and not is_in_files(b"erased-before", settings)
    stepper = Stepper(backends)
    for _ in range(2):
        stepper.finish(erasures=True)
    assert stepper.claim(erasures=True) is None
    assert not is_in_files(b"erased-", settings) and damaged(backends) == []
