"""Measure a model and its baselines on one holdout."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from evenlink.audit.lists.baselines import baseline
from evenlink.audit.lists.scorers import ModelScorer
from evenlink.audit.measures.held_out.evaluation import Evaluation, Measured
from evenlink.audit.options import SystemName
from evenlink.audit.results import Density, Space, System
from evenlink.audit.statistics.densities import densities
from evenlink.audit.statistics.probes import representation_bias
from evenlink.graph.attributes import Attribute
from evenlink.model.alignment import aligned
from evenlink.model.components.distance import Distance
from evenlink.model.model import Model
from evenlink.options import Scoring
from evenlink.progress import Progress, step_of
from evenlink.serving import Recommender

_RB_FIELDS = ("rb_linear", "rb_svm", "rb_linear_aligned", "rb_svm_aligned")


@dataclass
class Comparison:
    """What one holdout shows."""

    systems: dict[SystemName, Measured] = field(default_factory=dict)
    densities: dict[str, list[Density]] = field(default_factory=dict)


def compare(
    evaluation: Evaluation,
    model: Model,
    names: Sequence[SystemName],
    scoring: Scoring,
    progress: Progress,
) -> Comparison:
    """`model` must not have seen the held-out edges. `names` start with `model`."""
    found = Comparison()
    own = Recommender(model, evaluation.live)
    for number, name in enumerate(names):
        step = step_of(progress, number / len(names), (number + 1) / len(names))
        step(f"measuring {name}", 0)
        if name == "model":
            measured = evaluation.measure(ModelScorer(own, scoring))
            step("probing the embedding", 0.6)
            for space in "raw", "aligned":
                _probe(evaluation, model, space, measured.system, found.densities)
        elif name == "biased":
            measured = evaluation.measure(ModelScorer(own, Scoring(prior="biased")))
            _copy_probes(found.systems["model"].system, measured.system)
        else:
            training = step_of(step, 0, 0.5, f"{name}: ")
            other = baseline(name, model, evaluation.rng("baseline"), training)
            measured = evaluation.measure(
                ModelScorer(Recommender(other, evaluation.live), Scoring())
            )
            if name in ("cne", "plain"):
                _probe(evaluation, other, name, measured.system, found.densities)
        found.systems[name] = measured
    return found


def _probe(
    evaluation: Evaluation,
    model: Model,
    space: Space,
    system: System,
    drawn: dict[str, list[Density]],
) -> None:
    """Fill in the system's RB, and add the space's densities to `drawn`."""
    if model.find(Distance) is None:
        return
    suffix = "_aligned" if space == "aligned" else ""
    for side, attributes in _by_side(evaluation).items():
        z = aligned(model, side) if space == "aligned" else model.vectors(side)
        read = representation_bias(z, attributes, evaluation.rng("probes"))
        for name, attribute in attributes.items():
            setattr(system.attributes[name], f"rb_linear{suffix}", read[name].linear)
            setattr(system.attributes[name], f"rb_svm{suffix}", read[name].svm)
            drawn.setdefault(name, []).extend(densities(z, attribute, space))


def _copy_probes(source: System, target: System) -> None:
    """Another prior leaves the embedding as it is."""
    for name, fairness in source.attributes.items():
        for measure in _RB_FIELDS:
            setattr(target.attributes[name], measure, fairness.measure(measure))


def _by_side(evaluation: Evaluation) -> dict[int, dict[str, Attribute]]:
    """An attribute is probed on the listing side, or failing that on the listed one."""
    sides: defaultdict[int, dict[str, Attribute]] = defaultdict(dict)
    for name, grouping in evaluation.groupings.items():
        side = evaluation.side
        attribute = grouping.listing
        if not attribute.divides:
            side = evaluation.sample.listed_side
            attribute = grouping.listed
        linked = len(evaluation.graph.sides[side])
        sides[side][name] = Attribute(attribute.labels, attribute.codes[:linked])
    return sides
