"""Train a model on a graph."""

import numpy as np

from evenlink import priors
from evenlink.calibration import calibrated
from evenlink.compute import threads as compute
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import require_attributes
from evenlink.graph.graph import Graph
from evenlink.graph.holdout import TooFewEdges, split
from evenlink.methods.hybrid.method import Hybrid
from evenlink.metrics import require_groups
from evenlink.model.method import Training, Validation
from evenlink.model.model import Model
from evenlink.progress import Progress, no_progress, step_of
from evenlink.serving.indexing import indexed
from evenlink.targets import meet_targets


def trainable(graph: Graph, options: Training) -> Graph:
    """The graph as a model with these options sees it. Raises `InvalidInput` if none can be."""
    if not graph.edge_count:
        raise InvalidInput("the graph has no edges to learn from: add some")
    graph = graph.with_only(options.attributes_of(graph)).without_isolated()
    attributes = [each for side in graph.sides for each in side.attributes.values()]
    if options.is_fair and not any(each.divides for each in attributes):
        raise InvalidInput(
            f"{options.method} needs attributes to be fair about, and none has two groups among "
            f"the nodes with an edge: upload some, or {options.plain_remedy}",
            "attributes",
        )
    if options.all_targets.limits and not attributes:
        raise InvalidInput("`targets` need attributes, and this model would use none", "targets")
    _check_shares(graph, options)
    priors.check_size(graph)
    options.check(graph)
    return graph


def fit(
    graph: Graph,
    options: Training | None = None,
    *,
    threads: int | None = None,
    progress: Progress = no_progress,
    report: bool = True,
) -> Model:
    """Train a model. The same graph and options give the same one on any number of threads.

    Args:
        graph: The edges, and the attributes to be fair about.
        options: The method and its options: `Hybrid()`, the default, `Embedding` or `Spectral`.
        threads: How many to use. By default, one for each core.
        progress: It is called with the name of a stage, and the share of the work that is done.
        report: Without it the model is the same, but does not say what its targets reached and
            cost.

    Raises:
        InvalidInput: The graph has no edge, or lacks what the options need.

    Example:
        >>> from evenlink import Hybrid, fit
        >>> from evenlink.generators import social_network
        >>> model = fit(social_network(2000), Hybrid(targets={"exposure_ratio": 0.95}))
        >>> model.report.targets["group"]["exposure_ratio"].met
        True
    """
    options = options or Hybrid()
    graph = trainable(graph, options)
    # The attributes are stored by name, since "all of them" may later mean others.
    options = options.model_copy(update={"attributes": graph.attribute_names})
    with compute.using(threads):
        fitted = options.fit(graph, step_of(progress, 0, 0.8))
        model = Model(options, graph, fitted.components)
        if options.all_targets.limits:
            progress("evening the lists", 0.8)
            validation = fitted.validation or (_validation(graph, options) if report else None)
            model = meet_targets(model, validation, report=report)
        del fitted
        progress("calibrating", 0.9)
        return indexed(calibrated(model))


def _validation(graph: Graph, options: Training) -> Validation | None:
    """Train again without some edges, for a method that holds out none by itself."""
    try:
        holdout = split(graph, np.random.default_rng(options.seed))
    except TooFewEdges:
        return None
    return Validation(holdout, options.fit(holdout.train, no_progress).components)


def _check_shares(graph: Graph, options: Training) -> None:
    shares = options.all_targets.shares
    if isinstance(shares, dict):
        require_attributes(shares, graph.attribute_names)
        for side in graph.sides:
            for name, attribute in side.attributes.items():
                require_groups(shares, name, attribute.labels)
