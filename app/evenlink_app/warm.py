"""Importing this loads all that a job or a request would otherwise wait for.

It must leave no thread and no connection behind, since neither survives a fork.
"""

from sqlalchemy.orm import configure_mappers

from evenlink.warming import warm_up
from evenlink_app.discovery import load_kinds, load_tables

load_tables()
load_kinds()
warm_up()
configure_mappers()
