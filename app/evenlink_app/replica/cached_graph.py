"""One graph in an API process's memory, with the models that have been loaded for it."""

import time
from typing import NamedTuple

from sqlalchemy import select

from evenlink.errors import NotFound
from evenlink.graph.live import Change, LiveGraph
from evenlink.options import Scoring
from evenlink.serving import Recommender
from evenlink_app.backends import Backends
from evenlink_app.errors import Corrupt, Unavailable
from evenlink_app.logs import log
from evenlink_app.records.contents import Contents
from evenlink_app.records.models import live_settings, load_model
from evenlink_app.records.surfaces import surfaces_of
from evenlink_app.replica.cached_surface import CachedSurface
from evenlink_app.sharing import shared
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.models import ModelRecord
from evenlink_app.tables.surfaces import SurfaceRecord

# A damaged model is read in full at each try, so the tries are far apart.
_RETRY_SECONDS = 5


class Live(NamedTuple):
    """What a request gets unless it chooses otherwise."""

    model: str | None
    scoring: Scoring
    live_prices: bool = True
    """For the built-in surfaces."""


class Loaded(NamedTuple):
    """A model in memory. Its path changes when an erasure rewrites it."""

    path: str
    recommender: Recommender


class CachedGraph:
    """Requests read `contents`, `live`, `loaded` and `surfaces` with no lock.

    So the last three are replaced whole, never edited. Call the methods only with the graph's
    lock held, as it is inside `Replica.locked` and `Replica.current`.
    """

    def __init__(self, backends: Backends, contents: Contents) -> None:
        self._backends = backends
        self.contents = contents
        self.live = Live(None, Scoring())
        """It lags the database only while the new live model cannot be loaded."""
        self.retry_at: float | None = None
        """While it lags: when to try that model again, on the monotonic clock."""
        self.loaded: dict[str, Loaded] = {}
        """By the model's id, oldest first."""
        self.paths: dict[str, str] = {}
        """Where each of the graph's models is stored."""
        self.surfaces: dict[str, CachedSurface] = {}
        """By name, with those that are built in."""
        self.used_at = time.monotonic()

    def is_at(self, record: GraphRecord) -> bool:
        """Whether it has taken in everything up to this state of the graph's row."""
        known = self.contents.record
        return (known.id, known.version) == (record.id, record.version)

    def apply(self, changes: list[Change]) -> None:
        """Brings the graph, and each loaded model's view of it, up to date."""
        touched = self.contents.graph.apply(changes)
        for each in self.loaded.values():
            each.recommender.follow(touched)

    def recommender(self, model: str) -> Recommender:
        """For the model with this id, which is loaded if it is not in memory."""
        if not (path := self.paths.get(model)):
            raise NotFound(f"{model!r} is not among the models of this graph", "model")
        if not (loaded := self.loaded.get(model)) or loaded.path != path:
            stored = shared(load_model(self._backends, path))
            loaded = Loaded(path, Recommender(stored, self.contents.graph))
            self.loaded = self._with_room_for(model) | {model: loaded}
        return loaded.recommender

    def has_live_prices(self, surface: CachedSurface) -> bool:
        """The live settings can turn them off for the built-in surfaces."""
        return surface.options.live_prices and bool(self.live.live_prices or surface.id)

    def served(self) -> Recommender | LiveGraph:
        """The live model, which is loaded if need be, or the graph if it has none."""
        return self.recommender(self.live.model) if self.live.model else self.contents.graph

    def follow_models(self, record: GraphRecord, former: "CachedGraph | None") -> None:
        """Takes in which models and surfaces the graph has, and which model is live.

        `former` served the graph until now: this very object, or the one that a reload replaces. If
        it had its live model in memory, the new one is loaded here, before any request needs it.
        Should that fail, the old one goes on serving.
        """
        query = select(ModelRecord.id, ModelRecord.path).filter_by(graph_id=record.id)
        with self._backends.db.read() as session:
            self.paths = dict(session.execute(query).all())
            surfaces = surfaces_of(session, record)
        live = Live(record.live_model, *live_settings(record.live_scoring))
        self.retry_at = None
        if former and live.model and (serving := former.live.model) and serving in former.loaded:
            try:
                self._take_over(former, live.model, self.paths.get(live.model))
                self.recommender(live.model)
            except (Corrupt, Unavailable, NotFound) as error:
                log("the live model cannot be loaded", error, graph=record.name, model=live.model)
                live = former.live
                self._take_over(former, serving, former.loaded[serving].path)
                self.retry_at = time.monotonic() + _RETRY_SECONDS
        self.live = live
        self.loaded = {
            id: each
            for id, each in self.loaded.items()
            if id == live.model or self.paths.get(id) == each.path
        }
        self._follow_surfaces(surfaces, former.surfaces if former else {})

    def _follow_surfaces(self, rows: list[SurfaceRecord], before: dict[str, CachedSurface]) -> None:
        loaded = self.loaded.get(self.live.model or "")
        served = loaded.recommender if loaded else self.contents.graph
        surfaces = {
            row.name: before[row.name].following(row, served)
            if row.name in before
            else CachedSurface(row)
            for row in rows
        }
        for name, surface in surfaces.items():
            # So that even the first list after a restart keeps to its cap.
            if surface.showings and name not in before:
                surface.showings.follow(self._backends.db)
        self.surfaces = surfaces

    def _take_over(self, former: "CachedGraph", model: str, path: str | None) -> None:
        """After a reload of the graph, uses a model that is in memory rather than read it again."""
        if former is not self and (old := former.loaded.get(model)) and old.path == path:
            recommender = Recommender(old.recommender.model, self.contents.graph)
            self.loaded = {model: Loaded(old.path, recommender)}

    def _with_room_for(self, model: str) -> dict[str, Loaded]:
        """The loaded models, less the oldest ones that would not fit beside this and the live."""
        others = [id for id in self.loaded if id not in (model, self.live.model)]
        excess = len(others) + 2 - self._backends.settings.max_cached_models
        dropped = others[: max(excess, 0)]
        return {id: each for id, each in self.loaded.items() if id not in dropped}
