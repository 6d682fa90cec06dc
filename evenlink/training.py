"""Train a model on a graph."""

import numpy as np

from evenlink import priors
from evenlink.calibration import calibrated
from evenlink.compute import threads as compute
from evenlink.errors import InvalidInput
from evenlink.graph.graph import Graph
from evenlink.graph.holdout import TooFewEdges, best_split
from evenlink.graph.intersections import labels_by_attribute, with_groups
from evenlink.graph.live import LiveGraph
from evenlink.methods.hybrid.method import Hybrid
from evenlink.model.component import Component
from evenlink.model.estimated_groups import with_values_withheld
from evenlink.model.method import Training, Validation
from evenlink.model.model import Model
from evenlink.model.policy import Policy
from evenlink.model.targets import Targets
from evenlink.progress import Progress, no_progress, step_of
from evenlink.serving.indexing import indexed
from evenlink.targets import meet_targets
from evenlink.targets.checks import check_named, check_policy, check_shares


def starting_policy(
    policy: Policy | None, graph: Graph | LiveGraph, live: Training | None
) -> Policy:
    """What audits and gates start from, where `live` are the live model's options.

    That is the policy, with the live model's shares unless it states some. Groups that the graph
    has lost are left out.
    """
    found = policy or Policy()
    labels = labels_by_attribute(graph, found.covered(graph.attribute_names))
    if live and found.shares is None:
        shares = live.aims.under(policy).shares
        if isinstance(shares, dict):
            shares = {name: own for name, own in shares.items() if name in labels}
        if shares not in ("members", {}):
            found = found.with_shares(shares)
    return found.with_only_groups(labels)


def under_policy(
    options: Training, graph: Graph, policy: Policy | None, live: Training | None
) -> Training:
    """What a request for a training comes to, where `live` are the live model's options.

    Shares that are taken over from those become its own, so that they outlast a new policy too.
    """
    options = options.model_copy(update={"policy": policy})
    shares = starting_policy(policy, graph, live).shares
    is_stated = (policy and policy.shares) or (options.targets and options.targets.stated_shares)
    if isinstance(shares, dict):
        shares = {name: shares[name] for name in options.attributes_of(graph) if name in shares}
    if is_stated or not shares or not options.is_fair:
        return options
    own = Targets(shares=shares) if options.targets is None else options.targets.sharing(shares)
    return options.model_copy(update={"targets": own})


def trainable(graph: Graph, options: Training) -> Graph:
    """The graph as a model with these options sees it. Raises `InvalidInput` if none can be."""
    if not graph.edge_count:
        raise InvalidInput("the graph has no edges to learn from: add some")
    graph = with_groups(graph, options.attributes_of(graph)).without_isolated()
    attributes = [each for side in graph.sides for each in side.attributes.values()]
    if options.is_fair and not any(each.divides for each in attributes):
        raise InvalidInput(
            f"{options.method} needs attributes to be fair about, and none has two groups among "
            f"the nodes with an edge: upload some, or {options.plain_remedy}",
            "attributes",
        )
    if options.aims.has_targets and not attributes:
        raise InvalidInput("`targets` need attributes, and this model would use none", "targets")
    if options.targets:
        check_shares(options.targets.shares, graph)
    priors.check_size(graph)
    options.check(graph)
    return graph


def fit(
    graph: Graph,
    options: Training | None = None,
    *,
    policy: Policy | None = None,
    threads: int | None = None,
    progress: Progress = no_progress,
    report: bool = True,
) -> Model:
    """Train a model. The same graph and options give the same one on any number of threads.

    Args:
        graph: The edges, and the attributes to be fair about.
        options: The method and its options: `Hybrid()`, the default, `Embedding` or `Spectral`.
        policy: What even means for the graph. The options override it. The model keeps it, and
            its surfaces and audits start from it.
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
    if policy:
        check_policy(policy, graph)
    if policy := policy or options.policy:
        # An erasure could not find a group in a model that has none of its members.
        present = policy.with_only_groups(labels_by_attribute(graph, policy.named))
        options = options.model_copy(update={"policy": present})
    graph = trainable(graph, options)
    if report:
        check_named(options.aims, graph)
    # The attributes are stored by name, since "all of them" may later mean others.
    options = options.model_copy(update={"attributes": graph.attribute_names})
    with compute.using(threads):
        seen, estimates = graph, list[Component]()
        if options.aims.has_targets:
            may_estimate = options.aims.policy.estimate_groups
            seen, estimates = with_values_withheld(graph, options.seed, estimates=may_estimate)
        fitted = options.fit(seen, step_of(progress, 0, 0.8))
        model = Model(options, graph, [*fitted.components, *estimates])
        if options.aims.has_targets:
            progress("evening the lists", 0.8)
            validation = fitted.validation or (_validation(seen, options) if report else None)
            if validation:
                validation = validation._replace(components=[*validation.components, *estimates])
            model = meet_targets(model, validation, report=report)
            del validation
        del fitted
        progress("calibrating", 0.9)
        return indexed(calibrated(model))


def _validation(graph: Graph, options: Training) -> Validation | None:
    """Train again without some edges, for a method that holds out none by itself."""
    try:
        holdout = best_split(graph, np.random.default_rng(options.seed))
    except TooFewEdges:
        return None
    return Validation(holdout, options.fit(holdout.train, no_progress).components)
