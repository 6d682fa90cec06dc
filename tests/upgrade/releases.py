"""Unpack what each release stored."""

import json
import subprocess
import tarfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests.support.stack import Stack, bucket_of, server_programs, stored_objects
from tests.upgrade.answers import ADMIN_KEY

FIRST = "d1c3e0a"
SECOND = "6ebd7d0"


def stored_by(*releases):
    """Runs a test on each kind of installation that these releases left."""
    marks = {"embedded": [], "postgres": [pytest.mark.servers]}
    cases = [pytest.param(each, kind, marks=marks[kind]) for each in releases for kind in marks]
    return pytest.mark.parametrize(("release", "kind"), cases)


def unpack(release, kind, folder):
    """Gives what the release said."""
    with tarfile.open(Path(__file__).parent / release / f"{kind}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "recorded.json").read_text())


def restore(folder, settings):
    """The dump goes into PostgreSQL, and its files into S3."""
    command = [server_programs() / "pg_restore", "-d", settings["EVENLINK_DATABASE_URL"]]
    subprocess.run([*command, folder / "evenlink.dump"], check=True)
    for path in filter(Path.is_file, (folder / "files").rglob("*")):
        bucket_of(settings).put(str(path.relative_to(folder / "files")), path)


def is_in_files(text, settings):
    return any(text in content for content in stored_objects(settings).values())


@contextmanager
def left_by(release, kind, folder):
    """The settings of an installation as the release left it, and what the release said."""
    recorded = unpack(release, kind, folder)
    settings = {"EVENLINK_DATA_DIR": str(folder / "data"), "EVENLINK_ADMIN_KEY": ADMIN_KEY}
    with ExitStack() as running:
        if kind == "postgres":
            settings |= running.enter_context(Stack()).fresh_settings()
            restore(folder, settings)
        yield settings, recorded


def old_database(settings):
    """An engine, for a test to change what the release left before it is upgraded."""
    url = settings.get("EVENLINK_DATABASE_URL", "").replace("postgresql:", "postgresql+psycopg:")
    url = url or f"sqlite:///{settings['EVENLINK_DATA_DIR']}/evenlink.db"
    return sa.create_engine(url, poolclass=sa.NullPool)
