"""Which systems an audit sets a model against, and the models behind them."""

import numpy as np

from evenlink.audit.options import Criteria, SystemName
from evenlink.methods import baselines
from evenlink.model.method import parse_training
from evenlink.model.model import Model
from evenlink.progress import Progress
from evenlink.training import fit

_ORDER: list[SystemName] = ["biased", "plain", "cne", "popularity", "random"]
_UNFAIR: dict[str, dict[str, object]] = {
    "plain": {"method": "hybrid", "fair": False},
    "cne": {"method": "cne", "attributes": []},
}


def system_names(criteria: Criteria, model: Model) -> list[SystemName]:
    """`model` comes first. By default a hybrid is set against `plain`, and others against CNE."""
    unasked = "cne" if _own_baseline(model) == "plain" else "plain"
    asked = criteria.systems or [name for name in _ORDER if name != unasked]
    return ["model", *(name for name in _ORDER if name in asked)]


def baseline(name: SystemName, model: Model, rng: np.random.Generator, progress: Progress) -> Model:
    """The model of that system, from the edges that `model` learnt from."""
    if name == "popularity":
        return baselines.popularity(model.graph)
    if name == "random":
        return baselines.random(model.graph, rng)
    options = model.options.plain()
    if name != _own_baseline(model):
        options = parse_training(_UNFAIR[name] | {"seed": model.options.seed})
    return model if options is None else fit(model.graph, options, progress=progress, report=False)


def _own_baseline(model: Model) -> SystemName:
    return "cne" if (model.options.plain() or model.options).method == "cne" else "plain"
