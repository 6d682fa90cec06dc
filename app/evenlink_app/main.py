"""The API, put together."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi_offline import FastAPIOffline

from evenlink_app.backends import Backends
from evenlink_app.discovery import modules
from evenlink_app.http import openapi, problems
from evenlink_app.http.observe import Observe
from evenlink_app.memory import give_back
from evenlink_app.records.keys import KeyRing
from evenlink_app.repeat import repeating
from evenlink_app.replica import Replica

_FOLLOW_SECONDS = 0.25
_GIVE_BACK_SECONDS = 1


def _routers() -> list[APIRouter]:
    """Routes are tried in order, so those for lists, which are the most frequent, come first."""
    found = dict.fromkeys(modules("serving/routes") + modules("*/*routes"))
    return [each for module in found for each in vars(module).values() if type(each) is APIRouter]


_ROUTERS = _routers()


def create_app(backends: Backends) -> FastAPI:
    """The database must have been migrated."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        replica = Replica(backends)
        key_ring = KeyRing(backends)
        with ExitStack() as threads:
            threads.enter_context(repeating("following graphs", replica.follow, _FOLLOW_SECONDS))
            threads.enter_context(repeating("following keys", key_ring.refresh, _FOLLOW_SECONDS))
            threads.enter_context(repeating("giving memory back", give_back, _GIVE_BACK_SECONDS))
            for module in modules("*/*routes"):
                if hasattr(module, "background"):
                    threads.enter_context(module.background(backends, replica))
            yield {"backends": backends, "replica": replica, "key_ring": key_ring}

    app: FastAPI = FastAPIOffline(
        title="evenlink",
        summary="Recommendations that are fair, and shown to be.",
        version=version("evenlink"),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        swagger_ui_parameters={"validatorUrl": None},
        routes=[route for each in _ROUTERS for route in each.routes],
    )
    app.add_middleware(Observe)
    problems.install(app)
    openapi.complete(app)
    return app
