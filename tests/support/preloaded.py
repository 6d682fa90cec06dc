"""What the process that commands are forked from loads, once."""

import alembic.command  # noqa: F401

from evenlink_app import cli, forking

forking.load(cli._FOR_API)
