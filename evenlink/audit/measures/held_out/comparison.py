"""Measure a model and its baselines on one holdout."""

from collections import defaultdict
from typing import Any

import numpy as np

from evenlink.audit.lists.scorers import Scorer
from evenlink.audit.measures.held_out.evaluation import Evaluation, Measured
from evenlink.audit.options import Criteria, SystemName
from evenlink.audit.results import Density, Space, System
from evenlink.audit.statistics.densities import densities
from evenlink.audit.statistics.probes import representation_bias
from evenlink.graph.attributes import Attribute
from evenlink.graph.graph import Graph
from evenlink.methods import baselines
from evenlink.model.alignment import aligned
from evenlink.model.components.distance import Distance
from evenlink.model.method import parse_training
from evenlink.model.model import Model
from evenlink.options import Scoring
from evenlink.progress import Progress, no_progress, step_of
from evenlink.training import fit

_BASELINES: list[SystemName] = ["biased", "plain", "cne", "popularity", "random"]
_UNFAIR_OPTIONS: dict[str, dict[str, Any]] = {
    "plain": {"method": "hybrid", "fair": False},
    "cne": {"method": "cne", "attributes": []},
}
_RB_FIELDS = ("rb_linear", "rb_svm", "rb_linear_aligned", "rb_svm_aligned")


class Comparison:
    """What one holdout shows of a model, and of the systems that the criteria set it against."""

    def __init__(self, evaluation: Evaluation, scorer: Scorer, progress: Progress) -> None:
        """The scorer's model must not have seen the held-out edges."""
        self._evaluation = evaluation
        self._own = scorer
        self._model = scorer.recommender.model
        self.densities: dict[str, list[Density]] = {}
        self.systems: dict[SystemName, Measured] = {}
        names = system_names(evaluation.criteria, self._model)
        for number, name in enumerate(names):
            step = step_of(progress, number / len(names), (number + 1) / len(names))
            step(f"measuring {name}", 0)
            self.systems[name] = self._measure(name, step)

    def _measure(self, name: SystemName, progress: Progress) -> Measured:
        evaluation = self._evaluation
        step = step_of(progress, 0, 0.5, f"{name}: ")
        scorer = system_scorer(name, self._own, self._model.graph, evaluation.rng("baseline"), step)
        if scorer is self._own and name != "model":
            system, evidence = self.systems["model"]
            return Measured(system.model_copy(deep=True), evidence)
        measured = evaluation.measure(scorer)
        if name == "model":
            progress("probing the embedding", 0.6)
            self._probe(self._model, "raw", measured.system)
            self._probe(self._model, "aligned", measured.system)
        elif name == "biased":
            # Another prior leaves the embedding as it is.
            for attribute, probed in self.systems["model"].system.attributes.items():
                for field in _RB_FIELDS:
                    setattr(measured.system.attributes[attribute], field, probed.measure(field))
        elif name in ("cne", "plain"):
            self._probe(scorer.recommender.model, name, measured.system)
        return measured

    def _probe(self, model: Model, space: Space, system: System) -> None:
        """Fill in the system's RB, and keep the space's densities."""
        if model.find(Distance) is None:
            return
        suffix = "_aligned" if space == "aligned" else ""
        for side, attributes in _by_side(self._evaluation).items():
            vectors = aligned(model, side) if space == "aligned" else model.vectors(side)
            read = representation_bias(vectors, attributes, self._evaluation.rng("probes"))
            for name, attribute in attributes.items():
                setattr(system.attributes[name], f"rb_linear{suffix}", read[name].linear)
                setattr(system.attributes[name], f"rb_svm{suffix}", read[name].svm)
                self.densities.setdefault(name, []).extend(densities(vectors, attribute, space))


def system_scorer(
    name: SystemName,
    own: Scorer,
    graph: Graph,
    rng: np.random.Generator,
    progress: Progress = no_progress,
) -> Scorer:
    """The system of that name, or `own` if that is the same. A baseline learns from `graph`."""
    model = own.recommender.model
    if name == "model" or _is_same(name, own):
        return own
    if name == "biased":
        return own.under(Scoring(prior="biased"))
    if name == "popularity":
        return own.of_baseline(baselines.popularity(graph.without_isolated()))
    if name == "random":
        return own.of_baseline(baselines.random(graph.without_isolated(), rng))
    options = model.options.plain()
    if name != _own_baseline(model):
        options = parse_training(_UNFAIR_OPTIONS[name] | {"seed": model.options.seed})
    if options:
        model = fit(graph, options, progress=progress, report=False)
    return own.of_baseline(model)


def _is_same(name: SystemName, own: Scorer) -> bool:
    """A model without attributes has only one prior, and may be its own baseline."""
    model = own.recommender.model
    if model.graph.attribute_names or own.scoring.balance or own.surface:
        return False
    return name == "biased" or (name == _own_baseline(model) and not model.options.plain())


def system_names(criteria: Criteria, model: Model) -> list[SystemName]:
    """`model` comes first. By default a hybrid is set against `plain`, and others against CNE."""
    unasked = "cne" if _own_baseline(model) == "plain" else "plain"
    asked = criteria.systems or [name for name in _BASELINES if name != unasked]
    return ["model", *(name for name in _BASELINES if name in asked)]


def _own_baseline(model: Model) -> SystemName:
    return "cne" if (model.options.plain() or model.options).method == "cne" else "plain"


def _by_side(evaluation: Evaluation) -> dict[int, dict[str, Attribute]]:
    """An attribute is probed on the listing side, or failing that on the listed one."""
    sides: defaultdict[int, dict[str, Attribute]] = defaultdict(dict)
    for name, grouping in evaluation.groupings.items():
        side = evaluation.side
        attribute = grouping.listing
        if not attribute.divides:
            side = evaluation.sample.listed_side
            attribute = grouping.listed
        # A model has a vector for each node with an edge.
        linked = np.flatnonzero(evaluation.graph.sides[side].total_degrees)
        sides[side][name] = Attribute(attribute.labels, attribute.codes[linked])
    return sides
