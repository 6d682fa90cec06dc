"""One graph in an API process's memory, with the models that have been loaded for it."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from evenlink.errors import NotFound
from evenlink.graph.live import Change, LiveGraph
from evenlink.model.packing import unpack_model
from evenlink.model.policy import Policy
from evenlink.options import Scoring
from evenlink.serving import Recommender
from evenlink.sharing import shared
from evenlink_app.backends import Backends
from evenlink_app.errors import Corrupt, Unavailable
from evenlink_app.logs import log
from evenlink_app.records.contents import Contents
from evenlink_app.records.experiments import open_experiments
from evenlink_app.records.models import live_settings
from evenlink_app.records.policies import stated_policy
from evenlink_app.records.surfaces import BUILT_IN, shown_on, surfaces_of
from evenlink_app.replica.cached_experiment import CachedExperiment
from evenlink_app.replica.cached_surface import CachedSurface
from evenlink_app.tables.experiments import ExperimentRecord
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

    def moves_prices_on(self, surface: CachedSurface) -> bool:
        if not self.live_prices and shown_on(surface.name) in BUILT_IN.values():
            return False
        return surface.options.live_prices


class Loaded(NamedTuple):
    """A model in memory. Its path changes when an erasure rewrites it."""

    path: str
    recommender: Recommender


class CachedGraph:
    """Requests read `contents`, `live`, `loaded`, `surfaces` and `running` with no lock.

    So the last four are replaced whole, never edited. Call the methods only with the graph's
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
        """By name, with those that are built in, and those of arms."""
        self.running: dict[str, CachedExperiment] = {}
        """By the name of their surface."""
        self.experiments: Sequence[ExperimentRecord] = []
        """Those that take events as outcomes."""
        self._kept: set[str] = set()
        """The models that surfaces keep to. Like the live one, they stay in memory."""
        self.used_at = time.monotonic()

    @property
    def has_traffic(self) -> bool:
        """Whether it has served a list or a score, or has changes in its log."""
        record = self.contents.record
        has_lists = any(surface.ledger.lists for surface in self.surfaces.values())
        return has_lists or bool(self.loaded) or record.log_head > record.log_base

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
            graph = self.contents.graph
            stored = shared(unpack_model(self._backends.storage.read_packed(path), graph.base))
            loaded = Loaded(path, Recommender(stored, graph))
            self.loaded = self._with_room_for(model) | {model: loaded}
        return loaded.recommender

    def has_live_prices(self, surface: CachedSurface) -> bool:
        return self.live.moves_prices_on(surface)

    def served(self, model: str | None = None) -> Recommender | LiveGraph:
        """This model or the live one, which is loaded if need be, or the graph if it has none."""
        id = model or self.live.model
        return self.recommender(id) if id else self.contents.graph

    def follow_models(self, record: GraphRecord, former: "CachedGraph | None") -> None:
        """Takes in which models and surfaces the graph has, and which model is live.

        `former` served the graph until now: this very object, or the one that a reload replaces. If
        it had its live model in memory, the new one is loaded here, before any request needs it.
        Should that fail, the old one goes on serving.
        """
        query = select(ModelRecord.id, ModelRecord.path).filter_by(graph_id=record.id)
        with self._backends.db.read() as session:
            self.paths = dict(session.execute(query).all())
            surfaces = surfaces_of(session, record, arms=True)
            experiments = open_experiments(session, record)
        self._kept = {row.model for row in surfaces if row.model}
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
        if former and former.loaded:
            self._load_kept(former)
        self.loaded = {
            id: each
            for id, each in self.loaded.items()
            if id == live.model or self.paths.get(id) == each.path
        }
        self._follow_surfaces(surfaces, stated_policy(record), former.surfaces if former else {})
        self.experiments = experiments
        self.running = {
            each.surface: CachedExperiment(each, self.surfaces)
            for each in experiments
            if not each.stopped_at
        }

    def _load_kept(self, former: "CachedGraph") -> None:
        """One that fails is left to the requests that need it."""
        for model in self._kept:
            try:
                self._take_over(former, model, self.paths.get(model))
                self.recommender(model)
            except (Corrupt, Unavailable, NotFound) as error:
                name = self.contents.record.name
                log("a surface's model cannot be loaded", error, graph=name, model=model)

    def _follow_surfaces(
        self, rows: list[SurfaceRecord], policy: Policy | None, before: dict[str, CachedSurface]
    ) -> None:
        def served(row: SurfaceRecord) -> Recommender | LiveGraph:
            loaded = self.loaded.get(row.model or self.live.model or "")
            return loaded.recommender if loaded else self.contents.graph

        surfaces = {
            row.name: before[row.name].following(row, policy, served(row))
            if row.name in before
            else CachedSurface(row, policy)
            for row in rows
        }
        for name, surface in surfaces.items():
            # So that even the first list after a restart keeps to its cap.
            if surface.showings and name not in before:
                surface.showings.follow(self._backends.db)
        self.surfaces = surfaces

    def _take_over(self, former: "CachedGraph", model: str, path: str | None) -> None:
        """After a reload of the graph, uses a model that is in memory rather than read it again."""
        if model not in self.loaded and (old := former.loaded.get(model)) and old.path == path:
            recommender = Recommender(old.recommender.model, self.contents.graph)
            self.loaded = self.loaded | {model: Loaded(old.path, recommender)}

    def _with_room_for(self, model: str) -> dict[str, Loaded]:
        """The loaded models, less the oldest ones that would not fit beside those in use."""
        in_use = {model, self.live.model, *self._kept}
        others = [id for id in self.loaded if id not in in_use]
        excess = len(others) + max(len(in_use), 2) - self._backends.settings.max_cached_models
        dropped = others[: max(excess, 0)]
        return {id: each for id, each in self.loaded.items() if id not in dropped}
