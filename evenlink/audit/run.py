"""An audit in each of its modes, and its result."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

import pyarrow as pa

from evenlink.audit.lists.groups import Grouping
from evenlink.audit.lists.impressions import Impressions, NoImpressions
from evenlink.audit.lists.outside import OutsideLists, as_table, given_lists, shown_lists
from evenlink.audit.lists.surfaces import UNNAMED, logs_by_surface
from evenlink.audit.measures.held_out.comparison import Comparison, system_names, system_scorer
from evenlink.audit.measures.held_out.evaluation import Evaluation, Measured
from evenlink.audit.measures.uptake import add_uptake
from evenlink.audit.options import AuditOptions, Criteria, SystemName
from evenlink.audit.remedies.cures import model_remedies
from evenlink.audit.remedies.surfaces import LiveSetup, surface_remedies
from evenlink.audit.remedies.trainings import Retraining
from evenlink.audit.remedies.trials import Trials
from evenlink.audit.report.findings import findings
from evenlink.audit.report.group_table import group_table
from evenlink.audit.report.policy_findings import policy_findings
from evenlink.audit.report.render import render_report
from evenlink.audit.results import (
    AuditData,
    Fairness,
    Measure,
    Resolved,
    Scope,
    SideVerdict,
    Skipped,
    SurfaceVerdict,
    System,
    Trial,
)
from evenlink.audit.validation import check_settings, on_each_side
from evenlink.audit.verdicts.assessment import leave_out_quality, verdict_on, worst, worst_first
from evenlink.audit.verdicts.intersections import uneven_intersections
from evenlink.audit.verdicts.model_audit import ModelAudit, combined
from evenlink.audit.verdicts.surfaces import confidence_for_each, deciding_first
from evenlink.compute import threads
from evenlink.errors import InvalidInput, NotFound
from evenlink.graph.attributes import parts_of
from evenlink.graph.graph import Graph, side_number
from evenlink.graph.live import LiveGraph
from evenlink.methods import spectral
from evenlink.model.model import Model
from evenlink.model.policy import Policy
from evenlink.progress import Progress, no_progress, step_of
from evenlink.readers import ImpressionLog
from evenlink.readers.formats import Source
from evenlink.serving import Surface, SurfaceOptions
from evenlink.targets.checks import check_policy
from evenlink.training import starting_policy

Surfaces = Mapping[str, Surface]


class Audit(AuditData):
    """A verdict, the findings in plain sentences, and every figure behind them.

    Example:
        >>> from evenlink.generators import social_network
        >>> graph = social_network(2000)
        >>> people = graph.sides[0].ids.names
        >>> found = audit(None, graph, AuditOptions(lists={each: people[:3] for each in people}))
        >>> found.group_table()["group"].to_pylist()
        ['a', 'b']
        >>> "<svg" in found.report({"Graph": "friends"})
        True
    """

    def report(self, provenance: Mapping[str, str] | None = None) -> str:
        """One page of HTML that needs nothing else, and prints.

        Args:
            provenance: What was audited, as a text for each label, such as `{"Graph": "shop"}`.
        """
        return render_report(self, provenance or {})

    def group_table(self) -> pa.Table:
        """A row for each group of each attribute, as the judged system treats it."""
        return group_table(self)

    def _repr_html_(self) -> str:
        """In a notebook: the report in a frame, so that its styles and the page's stay apart."""
        return (
            '<iframe title="Fairness audit" sandbox style="width:100%;height:720px;border:0" '
            f'srcdoc="{escape(self.report())}"></iframe>'
        )


def audit(
    model: Model | None,
    graph: Graph | LiveGraph | None = None,
    options: AuditOptions | None = None,
    *,
    impressions: Source | ImpressionLog | Impressions | None = None,
    item_impressions: Source | ImpressionLog | None = None,
    policy: Policy | None = None,
    surfaces: Surfaces | None = None,
    live_setup: LiveSetup | None = None,
    progress: Progress = no_progress,
) -> Audit:
    """Judge a model, or with no model `options.lists` or `impressions`.

    The same inputs give the same audit on any number of threads.

    Args:
        model: What to judge, or None for another recommender's lists.
        graph: The graph as it is now. By default the one that the model saw.
        options: What to measure, and where a disparity begins.
        impressions: What was shown, as a frame that is read like an uploaded log, or as index
            arrays. Every row is judged: `options.impressions` only records their window. With a
            column `surface`, each surface is judged apart.
        item_impressions: What items were shown, to be judged beside the users' `impressions`.
        policy: What the options start from. By default, the one that the model was trained under.
            Unless it states shares, they are the model's.
        surfaces: By name. Impressions are due by the filters of theirs, and a model is judged with
            the options and present prices of the one that `options.surface` names.
        live_setup: For the remedies of impressions that those surfaces served. By default it is
            their own model, with standard scoring.
        progress: Is told each step, and the share of the work that is done.

    Example:
        >>> from evenlink.generators import social_network
        >>> graph = social_network(2000)
        >>> people = graph.sides[0].ids.names
        >>> same_for_all = {person: people[:1] for person in people}
        >>> audit(None, graph, AuditOptions(lists=same_for_all)).verdict
        'disparity'
    """
    options = options or AuditOptions()
    if impressions is not None and options.impressions is None:
        options = AuditOptions(**options.model_dump(exclude_unset=True) | {"impressions": {}})
    if options.impressions is not None and impressions is None:
        raise InvalidInput("an audit of impressions needs their rows: give them", "impressions")
    if graph is None:
        if model is None:
            raise InvalidInput("an audit needs a model, or a graph and `lists`", "model")
        graph = model.graph
    live = LiveGraph(graph) if isinstance(graph, Graph) else graph
    surfaces = surfaces or {}
    if surface := surfaces.get(options.surface or ""):
        options = options.on(surface.options)
    elif options.surface and impressions is None:
        raise NotFound(f"there is no surface named {options.surface!r} in `surfaces`", "surface")
    trained = model.options if model else None
    given = policy
    policy = starting_policy(given or (trained.policy if trained else None), live, trained)
    if given and given.shares not in (None, policy.shares):
        check_policy(given, live)  # It names a group that the graph lacks.
    overrides = options.overriding(policy)
    sides = on_each_side(options, live, policy)
    for each in sides:
        check_settings(each, live, model)
    sides = [each.under(policy, live) for each in sides]
    options = sides[0]
    side = side_number(live.kind, options.side)
    with threads.using():
        if impressions is not None:
            progress("measuring impressions", 0.0)
            logs = [(options, as_table(impressions, live, side))]
            if item_impressions is not None:
                if len(sides) == 1:
                    raise InvalidInput("`item_impressions` need a policy with both `sides`", "side")
                logs.append((sides[1], as_table(item_impressions, live, 1)))
            found = _of_impressions(live, logs, surfaces, live_setup, policy)
        elif model is None or options.mode == "lists":
            progress("measuring lists", 0.0)
            filter = surface.options.filter if surface else None
            found = _of_outside(given_lists(live, options, side, filter), options, side)
        else:
            subjects = [ModelAudit(model, live, each, surface, policy) for each in sides]
            found = _of_worse_side(subjects, progress)
    found.overrides = overrides
    found.findings = [*findings(found), *policy_findings(found)]
    return found


def _of_worse_side(subjects: Sequence[ModelAudit], progress: Progress) -> Audit:
    count = len(subjects)
    audits = [
        _of_model(subject, step_of(progress, number / count, (number + 1) / count))
        for number, subject in enumerate(subjects)
    ]
    found, *others = sorted(audits, key=lambda each: worst_first(each.verdict))
    for other in others:
        assert other.options.side
        attributes = {name: each.evenness() for name, each in other.judged.attributes.items()}
        found.other_side = SideVerdict(
            side=other.options.side, verdict=other.verdict, attributes=attributes
        )
        found.scope.unaudited_direction = False
    return found


def _of_model(subject: ModelAudit, progress: Progress) -> Audit:
    model = subject.model
    options = subject.options
    retraining = Retraining(
        model.options, subject.graph, subject.policy or Policy(), options.shares
    )
    trials = None
    if "biased" in system_names(options, model):
        progress("looking for remedies", 0.0)
        trials = Trials(subject, retraining)
    count = options.splits or 1
    comparisons: list[Comparison] = []
    for number in range(count):
        step = step_of(step_of(progress, 0.1, 0.7), number / count, (number + 1) / count)
        try:
            evaluation, tested = subject.tested(number, step_of(step, 0, 0.3))
        except InvalidInput:
            if not comparisons:
                raise
            break  # The splits have gone back to the graph's first events.
        comparisons.append(Comparison(evaluation, tested, step_of(step, 0.3, 0.85)))
        if trials:
            step("trying other settings", 0.85)
            trials.test(evaluation, tested)

    progress("measuring the served lists", 0.7)
    measured = {name: _as_served(subject, name, comparisons) for name in comparisons[0].systems}
    tried = list(trials.results(measured)) if trials else []
    judged, evidence = measured.pop("model")
    judged.attributes |= subject.verdicts(evidence, judged.attributes, step_of(progress, 0.85, 1))
    baselines = list(threads.stream(_baseline, measured.items()))
    systems: dict[str, System] = {"model": judged} | dict(zip(measured, baselines, strict=True))
    if subject.splits > len(comparisons) or subject.history_splits:
        others: list[System | Trial] = [*baselines, *tried]
        for each in (own for other in others for own in other.attributes.values()):
            leave_out_quality(each)
    scope = _model_scope(subject, evaluation)
    chosen: dict[str, Any] = {"k": options.list_length}
    if options.blend is None:
        chosen["prior"] = options.prior_name
    if options.test_edges is None:
        chosen |= {"splits": subject.splits, "split": subject.first_split.by}
    else:
        chosen["test_edges"] = len(options.test_edges)
        if unused := len(options.test_edges) - scope.held_out_edges:
            scope.skipped["test_edges"] = unused
    found = _unexplained(systems, scope, options, subject.graph, evaluation.side, chosen)
    found.intersections = uneven_intersections(evidence, judged.attributes)
    found.trials = [each for each in tried if each.train is None]
    found.trainings = [each for each in tried if each.train is not None]
    found.densities = comparisons[0].densities
    # The training measured its targets and their cost under standard scoring alone.
    found.targets = None if options.reads_attributes else model.report
    found.remedies = model_remedies(found, subject, retraining)
    if model.clustering:
        found.clusters = {"model": spectral.report(model), "plain": spectral.plain_report(model)}
    return found


def _as_served(
    subject: ModelAudit, name: SystemName, comparisons: Sequence[Comparison]
) -> Measured:
    tested = combined([each.systems[name] for each in comparisons])
    rng = subject.options.random_stream("baseline")
    return subject.as_served(tested, lambda own: system_scorer(name, own, subject.graph, rng))


def _baseline(named: tuple[SystemName, Measured]) -> System:
    name, (system, evidence) = named
    for attribute, each in evidence.items():
        of_scores = system.attributes[attribute]
        system.attributes[attribute] = verdict_on(each, of_scores, had_labels=name == "biased")
    return system


def _model_scope(subject: ModelAudit, evaluation: Evaluation) -> Scope:
    model = subject.model
    sample = evaluation.sample
    scope = _scope(subject.graph, sample.groupings, sample.owner_count, len(sample.shown.nodes()))
    scope.method = model.options.method
    scope.fair = model.options.is_fair
    scope.reads_groups = subject.options.reads_attributes or model.options.groups_at_serving
    scope.held_out_edges = len(evaluation.holdout.keys)
    if subject.options.mode == "splits":
        scope.window = subject.first_split.window
        scope.history_splits = subject.history_splits
    scope.scored_pairs = evaluation.grid.pair_count if sample.groupings else 0
    protected = set(model.graph.attribute_names if model.options.is_fair else ())
    known = subject.graph.attribute_names
    scope.unprotected = [
        name for name in sample.groupings if set(parts_of(name, known)) - protected
    ]
    if surface := subject.surface:
        scope.surface_rules = list(_rules_of(surface.options))
        if surface.options.live_prices and not subject.options.bias:
            scope.priced_by = surface.ledger.lists
    return scope


def _rules_of(surface: SurfaceOptions) -> Iterator[str]:
    if surface.filter and surface.filter.root:
        yield f"a filter on {', '.join(surface.filter.root)}"
    if surface.diversify:
        yield f"at most {surface.max_per_value} for each {surface.diversify}"
    for name, count in ("pin", len(surface.pins)), ("boost", len(surface.boosts)):
        if count:
            yield f"{count} {name}{'s' * (count > 1)}"


def _of_impressions(
    graph: LiveGraph,
    sides: Sequence[tuple[AuditOptions, pa.Table]],
    surfaces: Surfaces,
    live_setup: LiveSetup | None,
    policy: Policy,
) -> Audit:
    """Each surface is judged apart. The audit is the deciding one's, with the counts of all."""
    live = graph.rules_over(graph.snapshot())
    filled = [number for number, (_, log) in enumerate(sides) if len(log)] or [0]
    options_of = {}
    logs = []
    for number, (options, log) in enumerate(sides):
        # One side may have shown nothing, as one surface may.
        for each in logs_by_surface(log, options.surface) if number in filled else ():
            logs.append(each._replace(title=each.title + " (for items)" * number))
            options_of[logs[-1].title] = options
    confidence = confidence_for_each(options.confidence, len(logs))
    audits: dict[str, Audit] = {}
    verdicts = {}
    owners = []
    skipped: Counter[Skipped] = Counter()
    for title, name, rows in logs:
        options = options_of[title].model_copy(update={"confidence": confidence})
        side = side_number(graph.kind, options.side)
        filter = surfaces[name].options.filter if name and name in surfaces else None
        try:
            lists = shown_lists(graph, live, options, side, rows, filter)
        except NoImpressions as error:
            if not audits and title == logs[-1].title:
                raise
            skipped["places_past_k" if error.field == "k" else "places"] += len(rows)
            verdicts[title] = SurfaceVerdict(
                verdict="insufficient_data", lists=0, owners=0, attributes={}
            )
            continue
        own = audits[title] = _of_outside(lists, options, side)
        verdicts[title] = SurfaceVerdict(
            verdict=own.verdict,
            lists=own.scope.lists,
            owners=len(lists.usable.places.owners),
            attributes=own.judged.attributes,
        )
        owners.append(lists.owner_ids)
        skipped.update(own.scope.skipped)
    if [*verdicts] == [UNNAMED]:
        return audits[UNNAMED]
    verdicts = deciding_first(verdicts)
    deciding = next(iter(verdicts))
    found = audits[deciding]
    found.surfaces = verdicts
    longest = max(each.options.list_length for each in audits.values())
    found.options = found.options.model_copy(update={"k": longest})
    scope = found.scope
    scope.surface = deciding
    scope.unaudited_direction &= len(sides) == 1
    scope.lists = sum(each.lists for each in verdicts.values())
    scope.listing_nodes = len(pa.chunked_array(owners).unique())
    scope.skipped = dict(skipped)
    scope.unrecorded = sorted({name for each in audits.values() for name in each.scope.unrecorded})
    by_title = {each.title: each for each in logs}
    for each in map(by_title.__getitem__, verdicts):
        # A surface that has served nothing only gives its filter to another recommender's log.
        if (surface := surfaces.get(each.surface or "")) and surface.ledger.lists:
            scope.own_surfaces[each.title] = each.surface or each.title
            found.remedies += surface_remedies(found, each, surface, live_setup, policy)
    return found


def _of_outside(lists: OutsideLists, options: AuditOptions, side: int) -> Audit:
    places, taken_up, skipped = lists.usable
    gathered = {
        name: lists.evidence(grouping, options)
        for name, grouping in lists.groupings.items()
        if grouping.divides
    }
    by_attribute = {name: evidence for name, (evidence, _) in gathered.items()}

    def judge(name: str) -> Fairness:
        if not (evidence := by_attribute.get(name)):
            return Fairness()
        fairness = verdict_on(evidence, had_labels=gathered[name][1])
        fairness.had_labels = lists.is_all_own and evidence.few_labels and not fairness.withheld
        if taken_up is not None:
            add_uptake(fairness, evidence, taken_up)
        return fairness

    judged = threads.stream(judge, lists.groupings)
    system = System(
        coverage=Measure.of(lists.coverage, lists.coverage, lists.coverage),
        attributes=dict(zip(lists.groupings, judged, strict=True)),
    )
    owners = int(lists.population.owners.sum())
    scope = _scope(lists.graph, lists.groupings, owners, int(places.lists.sum()))
    scope.skipped = {name: count for name, count in skipped.items() if count}
    if allowed := lists.population.allowed:
        scope.unrecorded = [name for name, each in lists.groupings.items() if allowed.lacks(each)]
    chosen = {
        "k": options.k or int(places.ranks.max(initial=0)) + 1,
        "lists": options.lists and len(options.lists),
        "impressions": options.impressions,
    }
    found = _unexplained({"lists": system}, scope, options, lists.graph, side, chosen)
    found.intersections = uneven_intersections(by_attribute, system.attributes)
    return found


def _scope(graph: Graph, audited: Mapping[str, Grouping], owners: int, lists: int) -> Scope:
    owners_have_groups = any(each.listing.divides for each in audited.values())
    return Scope(
        kind=graph.kind,
        nodes=graph.node_count,
        edges=graph.edge_count,
        unaudited_direction=owners_have_groups and graph.kind == "bipartite",
        listing_nodes=owners,
        lists=lists,
        possible_pairs=graph.possible_pairs,
    )


def _unexplained(
    systems: dict[str, System],
    scope: Scope,
    options: AuditOptions,
    graph: Graph,
    side: int,
    chosen: Mapping[str, Any],
) -> Audit:
    """An audit that lacks only remedies and findings. `chosen` fills in default options."""
    attributes = next(iter(systems.values())).attributes
    scope.surface = options.surface
    resolved = options.model_dump(include=set(Criteria.model_fields)) | {
        "mode": options.mode,
        "side": graph.side_names[side],
        "systems": list(systems),
        "attributes": list(attributes) or None,
        **chosen,
    }
    return Audit(
        verdict=worst(each.verdict for each in attributes.values()),
        findings=[],
        systems=systems,
        options=Resolved(**resolved),
        scope=scope,
    )
