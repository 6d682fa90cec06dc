"""PostgreSQL as it is really run: pooled, failed over, set up wrongly, and vacuumed."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from sqlalchemy import event, make_url, select

from evenlink_app.errors import Unavailable
from evenlink_app.tables.graphs import GraphRecord
from tests.support.service import Service, answer, backends_of, refusal, until
from tests.support.stack import Stack, failure_of, server_programs
from tests.upgrade.releases import FIRST, unpack

pytestmark = pytest.mark.servers
URL = "EVENLINK_DATABASE_URL"


@pytest.fixture(scope="module")
def stack():
    with Stack("postgres") as running:
        yield running


@pytest.fixture
def settings(stack):
    return {URL: stack.fresh_settings()[URL]}


def sql(settings, statement):
    with psycopg.connect(settings[URL], autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def changed(settings, **parts):
    return {URL: make_url(settings[URL]).set(**parts).render_as_string(hide_password=False)}


@pytest.fixture
def backends(settings, tmp_path):
    own = {"EVENLINK_DATA_DIR": str(tmp_path), "EVENLINK_DATABASE_TIMEOUT_SECONDS": "1"}
    with backends_of(settings | own) as made:
        made.db.migrate()
        yield made


def test_behind_pgbouncer_in_transaction_mode(stack, settings, tmp_path, people, person):
    with stack.pooled(settings) as pooled, Service(tmp_path, **pooled) as service:
        remote = service.load(people)
        with ThreadPoolExecutor(8) as pool:
            posted = pool.map(lambda n: remote.post("edges", add=[[person, f"n{n}"]]), range(200))
            assert {response.status_code for response in posted} == {200}
        remote.train()
        remote.run("erasures", node="n0")
        assert sum(target.startswith("n") for edge in remote.edges() for target in edge) >= 199
        assert '"level":"error"' not in service.log.read_text()


def test_four_busy_api_processes_share_one_budget_of_connections(settings, tmp_path):
    name = make_url(settings[URL]).database
    count = f"SELECT count(*) FROM pg_stat_activity WHERE datname = '{name}'"
    with (
        Service(tmp_path, "--no-worker", "--processes", "4", **settings) as service,
        psycopg.connect(settings[URL], autocommit=True) as watcher,
        ThreadPoolExecutor(100) as callers,
    ):
        remote = service.upload([("a", "b")])
        with psycopg.connect(settings[URL]) as holder:
            # Each write waits for this lock, and keeps its connection meanwhile.
            holder.execute("SELECT 1 FROM graphs FOR UPDATE")
            responses = callers.map(lambda _: remote.delete("schedule"), range(100))
            counts = []
            for _ in range(30):
                time.sleep(0.1)
                counts.append(watcher.execute(count).fetchone()[0] - 2)
        assert 5 <= max(counts) <= 20
        assert {response.status_code for response in responses} == {204}


def test_a_read_only_server_is_named_and_left(settings, tmp_path, people, person):
    name = make_url(settings[URL]).database
    admin = changed(settings, database="postgres")
    with Service(tmp_path, "--no-worker", **settings) as service:
        remote = service.load(people)
        sql(admin, f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        sql(admin, f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname='{name}'")
        until(lambda: "read-only" in refusal(service.http.get("/readyz"), 503))
        assert "read-only" in refusal(remote.post("edges", add=[[person, "new"]]), 503)
        answer(remote.get())
        # Connections that are open stay read-only, as those to a former primary do.
        sql(admin, f"ALTER DATABASE {name} RESET default_transaction_read_only")
        until(lambda: remote.post("edges", add=[[person, "new"]]).is_success)


def test_a_wrong_password_or_database_is_named(settings, tmp_path):
    said = failure_of(tmp_path, "migrate", **changed(settings, password="hunter2"))
    assert "password authentication failed" in said and "hunter2" not in said
    said = failure_of(tmp_path, "migrate", **changed(settings, database="misspelt"))
    assert 'database "misspelt" does not exist' in said


def test_a_database_that_cannot_hold_ids_is_refused(stack, tmp_path):
    settings = stack.fresh_settings("ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
    assert "SQL_ASCII" in failure_of(tmp_path, "migrate", **{URL: settings[URL]})


def test_a_frozen_server_is_given_up_on_and_then_holds_one_thread(stack, backends):
    def query(_=None):
        start = time.monotonic()
        with pytest.raises(Unavailable, match="cannot be reached"), backends.db.read() as session:
            session.execute(select(GraphRecord))
        return time.monotonic() - start

    backends.db.check()
    with stack.frozen("postgres"), ThreadPoolExecutor(8) as pool:
        query()
        # Connecting is given 3 s, so only a thread that tried can have taken that long.
        assert sum(seconds >= 3 for seconds in pool.map(query, range(8))) <= 2
    backends.db.check()


def test_a_lock_is_not_waited_for_without_end(settings, backends):
    with psycopg.connect(settings[URL]) as other:
        other.execute("LOCK graphs")
        with pytest.raises(Unavailable, match="timeout"), backends.db.write() as session:
            session.execute(select(GraphRecord))
    backends.db.check()


def test_a_vacuum_that_is_skipped_is_no_success(settings, backends, tmp_path):
    backends.db.scrub()
    sql(settings, "CREATE ROLE guest LOGIN PASSWORD 'guest' IN ROLE pg_write_all_data")
    guest = changed(settings, username="guest", password="guest")
    with (
        backends_of(guest | {"EVENLINK_DATA_DIR": str(tmp_path)}) as theirs,
        pytest.raises(Unavailable, match="owner"),
    ):
        theirs.db.scrub()


def test_vacuum_starts_no_parallel_worker(settings, backends):
    """They need shared memory in proportion to the table, and a container has 64 MB."""
    name = make_url(settings[URL]).database
    sql(settings, f"ALTER DATABASE {name} SET min_parallel_index_scan_size = 0")
    sql(settings, "INSERT INTO events VALUES ('1', 'g', 'g', 0, 'key', 'action', '{}')")
    sql(settings, "DELETE FROM events")
    notices = []

    @event.listens_for(backends.db.engine, "before_cursor_execute", retval=True)
    def verbose(_, cursor, statement, parameters, *__):
        cursor.connection.add_notice_handler(lambda said: notices.append(said.message_primary))
        return statement.replace("VACUUM (", "VACUUM (VERBOSE, "), parameters

    backends.db.engine.dispose()
    backends.db.scrub()
    assert any("vacuum" in notice for notice in notices)
    assert not any("parallel" in notice for notice in notices)


def test_the_planner_keeps_nothing_that_a_cap_remembers(settings, tmp_path, people, person):
    with Service(tmp_path, "--no-worker", **settings) as api:
        remote = api.load(people)
        for name in "one", "two":
            answer(remote.put(f"surfaces/{name}", cap={"times": 1, "seconds": 3600}))
            answer(
                remote.post("rerank", surface=name, node=person, items=[{"node": 1, "score": 1}])
            )
        # An access request stores them at once.
        answer(remote.get("node", node=person))
    sql(settings, "ANALYZE")
    sampled = str(sql(settings, "SELECT attname FROM pg_stats WHERE tablename = 'showings'"))
    assert "position" in sampled and "lists" not in sampled


def test_the_planner_keeps_no_id(settings, tmp_path):
    """Not one that it sampled before the upgrade, and none after."""
    unpack(FIRST, "postgres", tmp_path)
    restore = [server_programs() / "pg_restore", "-d", settings[URL], tmp_path / "evenlink.dump"]
    subprocess.run(restore, check=True)
    sampled = "SELECT tablename, attname FROM pg_stats s WHERE s::text LIKE '%newcomer%'"
    sql(settings, "ANALYZE")
    assert sql(settings, sampled)
    with backends_of(settings | {"EVENLINK_DATA_DIR": str(tmp_path)}) as backends:
        backends.db.migrate()
    assert not sql(settings, sampled)
    sql(settings, "ANALYZE")
    assert not sql(settings, sampled)
