"""Train the hybrid model: build its parts without some edges, weigh them on those, and rebuild."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from evenlink.arrays import Floats
from evenlink.compute import threads
from evenlink.graph.graph import Graph
from evenlink.methods.debayes.method import ConditionalEmbedding
from evenlink.methods.hybrid import tables
from evenlink.methods.hybrid.degree_terms import DegreeTerms
from evenlink.methods.hybrid.ease import Ease, most_linked
from evenlink.methods.hybrid.examples import examples
from evenlink.methods.hybrid.follow_backs import FollowBacks
from evenlink.methods.hybrid.mixing import Mixture, fit_mixture
from evenlink.methods.hybrid.neighbours import Channel, Neighbours
from evenlink.methods.hybrid.paths import Paths
from evenlink.methods.hybrid.properties import Properties
from evenlink.methods.hybrid.sharded_product import PathTable
from evenlink.methods.hybrid.trials import CutTrial, MixingTrial, trial_of
from evenlink.methods.hybrid.walks import Walks
from evenlink.model.component import Component, no_rows
from evenlink.model.components.priors import Priors
from evenlink.model.components.repeats import Repeats
from evenlink.model.components.trend import Trend
from evenlink.model.method import Fit, Training, Validation
from evenlink.model.model import Model
from evenlink.model.targets import DEFAULT_TARGETS
from evenlink.progress import Progress, step_of

Builder = Callable[[Graph], Paths]
"""Makes one path component, not yet weighed, from the edges of a graph."""

# All of these were set during development: see docs/accuracy.md. The weights that each training
# fits choose among the channels, so no one decay has to suit a graph.
_EFFORT = 0.6
"""The embedding is only one of the signals, so it gets this share of DeBayes' sweeps."""
_FADING = [Channel(decay=0.85), Channel(decay=0.6)]
_RECENT = [Channel(decay=0.3), Channel(decay=0.75)]
_LONG_HISTORY = 75
"""From this mean length on, plain co-occurrences added nothing to EASE on MovieLens or groceries.
Their time grows with its square."""


class Hybrid(Training):
    """DeBayes' priors and embedding, and signals from paths, weighed on held-out edges.

    Args:
        fair: False is the plain baseline, which uses no attribute and needs none.
        dimensions: The length of the vectors, from 1 to 256.
        **options: Those of `Training`, which every method has. Only this one has `targets` by
            default.

    Example:
        >>> from evenlink import Hybrid
        >>> Hybrid(targets={"segregation": 0.3, "list_gap": None}).aims.limits()
        {'exposure_ratio': 0.9, 'segregation': 0.3}
    """

    default_targets = DEFAULT_TARGETS
    lists_new_nodes = True

    method: Literal["hybrid"] = "hybrid"
    fair: bool = True
    """False is the plain baseline, which uses no attribute and needs none."""
    dimensions: int = Field(32, ge=1, le=256)

    @property
    def is_fair(self) -> bool:
        return self.fair

    def plain(self) -> Training | None:
        return Hybrid(fair=False, seed=self.seed, dimensions=self.dimensions) if self.fair else None

    def attributes_of(self, graph: Graph) -> list[str]:
        return super().attributes_of(graph) if self.fair else []

    def fit(self, graph: Graph, progress: Progress) -> Fit:
        rng = np.random.default_rng(self.seed)
        trial = trial_of(graph, rng)
        progress("fitting the priors", 0)
        tried = self._embedded(trial.train, step_of(progress, 0.05, 0.5))

        sides = range(len(graph.sides))
        builders = [_builders(graph, side) for side in sides]
        progress("finding paths", 0.5)
        paths = [[build(trial.train) for build in own] for own in builders]
        progress("weighing the signals", 0.65)
        weighing = [
            threads.begin(
                fit_mixture,
                examples(tried, side, paths[side], trial.batches(side, rng), trial.scale),
                [len(each.decays) for each in paths[side]],
                [each.request_cost for each in paths[side]],
                sum(isinstance(each, FollowBacks) for each in paths[side]),
                trial.absent_share(),
            )
            for side in sides
        ]
        whole = self._on_all_edges(tried, trial, step_of(progress, 0.75, 0.85))
        mixtures = [each.result() for each in weighing]
        validated = _mixed(tried, trial, mixtures, lambda side, number: paths[side][number])
        if trial.train is graph:
            return Fit(_with_properties(replace(tried, components=validated), rng))

        def final_path(side: int, number: int) -> Paths:
            return paths[side][number] if trial.holdout.sampled else builders[side][number](graph)

        progress("finding paths", 0.85)
        components = _mixed(whole, trial, mixtures, final_path)
        components = _with_properties(replace(whole, components=components), rng)
        if not len(trial.holdout.keys):
            # Only repeats were held out, which say nothing of what targets cost.
            return Fit(components)
        return Fit(components, Validation(trial.holdout, validated, tried.components))

    def _on_all_edges(self, tried: Model, trial: MixingTrial, progress: Progress) -> Model:
        """The priors and the embedding again, with the edges that were held out."""
        if trial.train is trial.whole:
            return tried
        if not trial.holdout.sampled:
            return self._embedded(trial.whole, progress, start=tried)
        # So few edges were held out that only the priors of their nodes would show it.
        priors = Priors.fit(trial.whole, self.prior_smoothing, tried.find(Priors))
        return Model(self, trial.whole, [priors, tried.embedding])

    def _embedded(self, graph: Graph, progress: Progress, start: Model | None = None) -> Model:
        """What DeBayes gives, or CNE if the model is plain."""
        priors = Priors.fit(graph, self.prior_smoothing, start.find(Priors) if start else None)
        embedding = ConditionalEmbedding.fit(
            graph,
            priors,
            self.dimensions,
            self.seed,
            progress,
            fair=self.fair,
            start=start.embedding if start else None,
            effort=_EFFORT,
        )
        return Model(self, graph, [priors, embedding])


def _builders(graph: Graph, side: int) -> list[Builder]:
    """The path components that are tried for the lists of one side, the cheapest first."""
    if side == 1:
        return [partial(Walks.of, side=1)]
    has_times = graph.sides[0].times is not None
    channels = _channels(graph)
    builders = [_neighbours("co_occurrences", partial(tables.co_occurrences, side=0), channels)]
    if graph.kind != "bipartite":
        builders.insert(0, _neighbours("shared_neighbours", tables.shared_neighbours, channels))
    if graph.is_directed:
        builders.insert(0, FollowBacks.of)
    if has_times:
        builders.append(_neighbours("transitions", partial(tables.transitions, side=0), _RECENT))
    if (nodes := most_linked(graph, 0)) is not None:
        decays = [1.0, _FADING[0].decay] if has_times else [1.0]
        builders.append(partial(Ease.fit, side=0, nodes=nodes, decays=decays))
        if graph.kind == "bipartite":
            # Between users and items, walks have nothing to add to EASE.
            is_bare = not has_times and graph.sides[0].weights is None
            is_dense = graph.edge_count >= _LONG_HISTORY * len(graph.sides[0])
            return builders[1:] if is_bare and is_dense else builders
    return [*builders, partial(Walks.of, side=0)]


def _channels(graph: Graph) -> list[Channel]:
    """The ways in which a table is summed: two always, and two more with times or weights."""
    more = _FADING if graph.sides[0].times is not None else []
    if graph.sides[0].weights is not None:
        more = [Channel(weighted=True), more[0] if more else Channel(squared=True, weighted=True)]
    return [Channel(), Channel(squared=True), *more]


def _neighbours(name: str, table: Callable[[Graph], PathTable], channels: list[Channel]) -> Builder:
    return lambda graph: Neighbours.of(graph, 0, name, table(graph), channels)


def _mixed(
    embedded: Model,
    trial: MixingTrial,
    mixtures: Sequence[Mixture],
    path: Callable[[int, int], Paths],
) -> list[Component]:
    """All components under the fitted weights. `path(side, number)` gives one that was kept."""
    priors = embedded.find(Priors)
    assert priors
    listing = [each.listing for each in mixtures]
    listed = [each.listed for each in mixtures]

    def weighed(side: int, number: int, response: tuple[Floats, Floats]) -> Paths:
        found = path(side, number).with_response(*response)
        if isinstance(found, FollowBacks):
            return replace(found, affinity=mixtures[side].affinity)
        return found

    components: list[Component] = [
        replace(priors, group_weights=[each.groups for each in mixtures]),
        replace(embedded.embedding, weights=[each.affinity for each in mixtures]),
        DegreeTerms.of(embedded.graph, priors, listing, listed),
        *(
            weighed(side, number, response)
            for side, mixture in enumerate(mixtures)
            for number, response in enumerate(mixture.responses)
            if response
        ),
    ]
    graph = embedded.graph
    if trial.scale is None:
        return components
    is_cut = isinstance(trial, CutTrial)
    if is_cut:
        components.append(Trend.of(graph, trial.scale, [each.trend for each in mixtures[::-1]]))
    return components + [
        Repeats(no_rows(graph), side, trial.scale, is_cut, *mixture.repeats)
        for side, mixture in enumerate(mixtures)
        if mixture.repeats
    ]


def _with_properties(model: Model, rng: np.random.Generator) -> list[Component]:
    fitted = (Properties.fit(model, side, rng) for side in range(len(model.graph.sides)))
    return [*model.components, *filter(None, fitted)]
