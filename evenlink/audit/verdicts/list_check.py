"""The look at its own lists that every model carries."""

from evenlink.audit.lists.sample import ListSample
from evenlink.audit.lists.scorers import Scorer
from evenlink.audit.measures import measure_named
from evenlink.audit.options import Criteria
from evenlink.audit.results import Evenness, Measure
from evenlink.audit.verdicts.assessment import verdict_on, worst
from evenlink.audit.verdicts.model_audit import used_attributes
from evenlink.compute import threads
from evenlink.graph.graph import Graph
from evenlink.graph.intersections import with_groups
from evenlink.graph.live import LiveGraph
from evenlink.metrics import LARGE_GROUP
from evenlink.model.model import Model
from evenlink.model.policy import Policy
from evenlink.options import Scoring

# Every training pays for this check, so it takes fewer lists the larger the catalogue is.
_RANKED_PAIRS = 4_000_000
_LEAST_LISTS = 200
_MOST_LISTS = 2000


class ListCheck(Evenness):
    """From the model's top tens under the default settings, by the policy's limits.

    A measure with a target has the figure that the target reached. It has no measure that needs
    held-out edges, and it names no group.
    """

    lists: int
    """How many were judged."""


def check_lists(model: Model, trained_on: Graph | None = None) -> dict[str, ListCheck]:
    """For each of the model's attributes, on all or a sample of the lists that are shown.

    A model that was given none is checked by those of the graph that it was `trained_on`.
    """
    graph = model.graph
    aims = model.options.aims
    if trained_on and not graph.attribute_names:
        names = aims.policy.covered(trained_on.attribute_names)
        graph = with_groups(trained_on, names).without_isolated()
    if not graph.attribute_names:
        return {}
    size = min(max(_RANKED_PAIRS // len(graph.sides[-1]), _LEAST_LISTS), _MOST_LISTS)
    criteria = Criteria(max_lists=size, seed=model.options.seed)
    live = LiveGraph(graph)
    # The model's own attributes are checked, by the shares that it was fitted to.
    policy = Policy(sides=aims.policy.sides, limits=aims.policy.limits).with_shares(aims.shares)
    sample = ListSample(live, criteria.under(policy, live), quota=LARGE_GROUP)
    checks = {name: ListCheck(lists=0) for name in sample.attribute_names}
    with threads.using():
        evidence = sample.ask(Scorer.of(model, sample.live)).evidence
    used = used_attributes(model, Scoring(), model.graph.attribute_names)
    for name, each in evidence.items():
        found = verdict_on(each, had_labels=name in used).evenness()
        checks[name] = ListCheck(**dict(found), lists=len(each.places.owners))
        outcomes = model.report.targets.get(name, {}) if model.report else {}
        for measure, outcome in outcomes.items():
            if outcome.side == graph.side_names[sample.side] and outcome.reached is not None:
                _take_figure(checks[name], measure, outcome.reached)
    return checks


def _take_figure(check: ListCheck, name: str, reached: float) -> None:
    """A measure has one figure. The target's is kept, since it is from at least as many lists."""
    if not (own := check.measure(name)):
        return
    found = Measure.of(reached, own.low, own.high, least=min(own.low, reached, 0))
    setattr(check, name, found)
    if check.verdicts.get(name, "insufficient_data") != "insufficient_data":
        check.verdicts[name] = found.standing(measure_named(name).better, check.limits[name])
        check.verdict = worst(check.verdicts.values())
