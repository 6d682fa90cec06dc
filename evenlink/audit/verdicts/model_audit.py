"""A model under audit: the lists that it serves, and refits that held-out edges can test."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce

from evenlink.audit.lists.evidence import Evidence
from evenlink.audit.lists.given import given_holdout
from evenlink.audit.lists.sample import Listed, ListSample
from evenlink.audit.lists.scorers import Scorer
from evenlink.audit.lists.withholding import Withholding
from evenlink.audit.measures import measure_named
from evenlink.audit.measures.held_out.averaging import averaged
from evenlink.audit.measures.held_out.evaluation import Evaluation, Measured
from evenlink.audit.options import AuditOptions
from evenlink.audit.results import Fairness
from evenlink.audit.verdicts.assessment import assess, verdict_on
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import parts_of
from evenlink.graph.graph import Graph
from evenlink.graph.holdout import FOLDS, Holdout, SplitBy, best_split, split
from evenlink.graph.intersections import labels_by_attribute
from evenlink.graph.live import LiveGraph
from evenlink.model.method import Training
from evenlink.model.model import Model
from evenlink.model.policy import Policy
from evenlink.options import Scoring
from evenlink.progress import Progress, no_progress
from evenlink.serving import Surface
from evenlink.training import fit, trainable

REFITTED_EDGES = 1_000_000
"""Each split costs a training, so unasked ones stop once their graphs have this many edges."""

ByAttribute = dict[str, Evidence]


def used_attributes(model: Model, scoring: Scoring, known: list[str]) -> set[str]:
    """The attributes whose labels can shape the lists. `known` are those of the graph."""
    used = set(parts_of(scoring.balance, known)) if scoring.balance else set()
    options = model.options
    if options.is_fair or options.aims.has_targets or scoring.bias or scoring.prior == "parity":
        used.update(model.graph.attribute_names)
    return used


def pooled(evidence: ByAttribute, further: ByAttribute) -> ByAttribute:
    """The same evidence, with the quality that a further split found added to its own."""
    found = {}
    for name, each in evidence.items():
        more = further[name].quality
        quality = each.quality.joined(more) if each.quality and more else more
        found[name] = replace(each, quality=quality)
    return found


def combined(splits: Sequence[Measured]) -> Measured:
    """The lists of the first split, with the accuracy, quality and scores of all."""
    system = averaged([each.system for each in splits])
    return Measured(system, reduce(pooled, (each.evidence for each in splits)))


def on_served_lists(tested: Measured, served: Listed) -> Measured:
    """A refit stands in for a system only where held-out edges are needed."""
    system = tested.system.model_copy(update={"coverage": served.coverage})
    return Measured(system, pooled(served.evidence, tested.evidence))


class ModelAudit:
    """The work that an audit and a gate share."""

    def __init__(
        self,
        model: Model,
        rules: LiveGraph,
        options: AuditOptions,
        surface: Surface | None = None,
        policy: Policy | None = None,
    ) -> None:
        """`rules` is the graph as it is now. The lists are made as on the `surface`.

        The `options` must be under the `policy` already.
        """
        self.policy = policy
        self.model = model
        self.surface = surface
        self._filter = surface.options.filter if surface else None
        self.options = options
        self._has_repeats = options.list_repeats != "exclude"
        self._rules = rules
        self.graph = rules.snapshot() if options.mode == "splits" else _relabelled(model, rules)
        """The graph over which the model is judged."""
        self.splits = 0
        """How many have been used so far."""
        self.history_splits: dict[str, int] = {}
        """As in `Scope`."""

    @cached_property
    def first_split(self) -> Holdout:
        """Further ones are of its kind."""
        rng = self.options.random_stream("split")
        if self.options.split is None or self.options.split == "time":
            holdout = best_split(self.graph, rng, self._has_repeats)
            try:
                trainable(holdout.train, self._options_for(holdout.train))
            except InvalidInput:
                # The groups that the model is fair about may only come after the cut.
                return split(self.graph, rng)
            return holdout
        return split(self.graph, rng, by=self.options.split)

    @cached_property
    def sample(self) -> ListSample:
        """The nodes of the whole graph whose lists are judged."""
        return ListSample(self._rules.rules_over(self.graph), self.options, filter=self._filter)

    @cached_property
    def scorer(self) -> Scorer:
        """The model itself, with no refit."""
        return self._scorer_of(self.model, self.sample.live)

    @cached_property
    def served(self) -> Listed:
        """What the model itself shows."""
        return self.sample.ask(self.scorer)

    def as_served(self, tested: Measured, system: Callable[[Scorer], Scorer]) -> Measured:
        """With the lists that it shows on the whole graph. `system` makes it from the model."""
        if self.options.mode != "splits":
            return tested  # Nothing was fitted again.
        scorer = system(self.scorer)
        served = self.served if scorer is self.scorer else self.sample.ask(scorer)
        return on_served_lists(tested, served)

    def tested(
        self,
        number: int,
        progress: Progress = no_progress,
        withheld: ByAttribute | None = None,
        by: SplitBy | None = None,
    ) -> tuple[Evaluation, Scorer]:
        """A holdout, and a model that has not seen its edges: a refit, or the model itself.

        The refit is denied half of the labels of the `withheld` attributes, and the evaluation
        then has only those labels. `by` asks for another kind of split than the first.
        """
        holdout = self._holdout(number, by)
        audited = None
        if withheld:
            rng = self.options.random_stream("withholding")
            withholding = Withholding.of(withheld, self.graph, rng)
            holdout = replace(holdout, train=withholding.from_graph(holdout.train))
            audited = withholding.groupings
        evaluation = Evaluation(holdout, self._rules, self.options, number, audited, self._filter)
        model = self.model
        if withheld or self.options.mode == "splits":
            options = self._options_for(holdout.train)
            model = fit(holdout.train, options, progress=progress, report=False)
        return evaluation, self._scorer_of(model, evaluation.live)

    def verdicts(
        self,
        evidence: ByAttribute,
        of_scores: Mapping[str, Fairness] | None = None,
        progress: Progress = no_progress,
    ) -> dict[str, Fairness]:
        """Judge the served lists, with further splits and withheld labels where they are needed.

        `evidence` has the quality of the splits used so far, if there were any.
        """
        evidence = self._with_enough_splits(evidence, self.splits, progress)
        scarce = {name: each for name, each in self.scarce(evidence).items() if not each.known}
        if scarce:
            progress("judging on withheld labels", 0.5)
        withheld = self._withheld_evidence(scarce)
        of_scores = of_scores or {}
        return {
            name: verdict_on(
                each, of_scores.get(name), had_labels=name in scarce, withheld=withheld.get(name)
            )
            for name, each in evidence.items()
        }

    def scarce(self, evidence: ByAttribute) -> ByAttribute:
        """The attributes of which few nodes have a value, and whose labels shape the lists."""
        known = self.graph.attribute_names
        used = used_attributes(self.model, self.options.scoring, known)
        if self.surface:
            used.update(name for _, name in self.scorer.values_used(self.sample.side))
        return {
            name: each
            for name, each in evidence.items()
            if each.few_labels and used.intersection(parts_of(name, known))
        }

    def _options_for(self, train: Graph) -> Training:
        """A refit gets the attributes that the model had, and shares for the groups it can see."""
        names = self.model.graph.attribute_names
        targets = self.model.options.targets
        if targets and isinstance(targets.shares, dict):
            targets = targets.with_only_groups(labels_by_attribute(train.without_isolated(), names))
        changed: dict[str, object] = {"attributes": names, "targets": targets}
        if self.policy and not self.policy.estimate_groups:
            # Today's policy forbids estimates to a refit too, whatever the model was trained under.
            trained = self.model.options.policy or Policy()
            changed["policy"] = trained.model_copy(update={"estimate_groups": False})
        return self.model.options.model_copy(update=changed)

    def _scorer_of(self, model: Model, graph: LiveGraph) -> Scorer:
        shares = self.policy.shares if self.policy else None
        options = self.options
        return Scorer.of(model, graph, options.scoring, self.surface, shares, options.list_repeats)

    def _holdout(self, number: int, by: SplitBy | None) -> Holdout:
        if self.options.test_edges is not None:
            return given_holdout(self.options.test_edges, self.graph, self._has_repeats)
        if by is None and number == 0:
            self.splits = max(self.splits, 1)
            return self.first_split
        own = by or self.first_split.by
        cycle, fold = divmod(number, FOLDS) if own == "random" else (0, number)
        holdout = split(self.graph, self.options.random_stream("split", cycle), by=own, fold=fold)
        if by is None:
            self.splits = max(self.splits, number + 1)
        return holdout

    def _evidence_on_split(
        self, number: int, withheld: ByAttribute | None, by: SplitBy | None = None
    ) -> ByAttribute:
        evaluation, scorer = self.tested(number, withheld=withheld, by=by)
        return evaluation.lists(scorer).evidence

    def _withheld_evidence(self, scarce: ByAttribute) -> ByAttribute:
        try:
            first = self._evidence_on_split(0, scarce) if scarce else {}
        except InvalidInput:
            return {}  # The remaining labels, or edges, are too few to train on. Nothing can pass.
        for name, each in first.items():
            quality = each.quality if scarce[name].quality else None
            first[name] = replace(each, all_labels=scarce[name].grouping, quality=quality)
        return self._with_enough_splits(first, 1, no_progress, scarce)

    def _with_enough_splits(
        self, found: ByAttribute, used: int, progress: Progress, withheld: ByAttribute | None = None
    ) -> ByAttribute:
        """Pool the splits that were asked for, or else further ones until quality is decided."""
        if self.options.mode != "splits" or not any(each.quality for each in found.values()):
            return found
        asked = self.options.splits
        most = asked or min(REFITTED_EDGES // self.graph.edge_count, FOLDS)
        is_default_cut = self.first_split.by == "time" and not self.options.split
        if asked or not is_default_cut:
            found, _ = self._pooled(found, range(used, most), progress, withheld)
        if not is_default_cut:
            return found
        # Earlier cuts would test much the same nodes again, whereas each node has a history.
        undecided = {
            name: replace(each, quality=None)
            for name, each in found.items()
            if _awaits_held_out_edges(each)
        }
        if not undecided:
            return found
        by_history, count = self._pooled(undecided, range(most), progress, withheld, "history")
        if not count:
            return found
        if not withheld:
            self.history_splits = dict.fromkeys(by_history, count)
        return found | by_history

    def _pooled(
        self,
        found: ByAttribute,
        numbers: range,
        progress: Progress,
        withheld: ByAttribute | None,
        by: SplitBy | None = None,
    ) -> tuple[ByAttribute, int]:
        """With the quality on as many of these splits as it takes, and how many that were."""
        for count, number in enumerate(numbers):
            may_stop = number > 0 and not self.options.splits
            if may_stop and not any(map(_awaits_held_out_edges, found.values())):
                return found, count
            progress("testing a further split", number / max(numbers.stop, FOLDS) / 2)
            try:
                found = pooled(found, self._evidence_on_split(number, withheld, by))
            except InvalidInput:
                return found, count  # The splits have gone back to the graph's first events.
        return found, len(numbers)


def _awaits_held_out_edges(evidence: Evidence) -> bool:
    """Whether more of them could still decide a measure."""
    fairness = assess(evidence)
    return any(
        measure_named(name).needs_held_out_edges and name in fairness.rests_on
        for name, verdict in fairness.verdicts.items()
        if verdict == "insufficient_data"
    )


def _relabelled(model: Model, now: LiveGraph) -> Graph:
    """The edges that the model saw, with today's attributes."""
    graph = model.graph
    for side, name in zip(now.sides, graph.side_names, strict=True):
        graph = graph.with_attributes(side.node_table(), name, public=side.attributes)
    return graph
