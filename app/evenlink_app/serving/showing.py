"""Serve a request's lists on its surface, and give each as JSON."""

import secrets
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

from evenlink.audit.lists.allowances import Narrowing
from evenlink.serving.answers import Answer
from evenlink.serving.live_prices.goals import Use
from evenlink.serving.values_used import as_text
from evenlink_app.experiments.recording import ARM_RECORDER, NO_ARM
from evenlink_app.impressions.files import ANONYMOUS
from evenlink_app.impressions.recording import RECORDER, ShownList
from evenlink_app.replica.cached_experiment import CachedArm
from evenlink_app.serving.choosing import Chosen, resolve
from evenlink_app.serving.schemas import ShowingOptions

Json = dict[str, Any]


class Lister:
    """One request for lists, for similar nodes or for a reranking, or its part for one arm.

    A list under other than the live settings is someone's trial. It gets the prices of the
    training and, like a preview, counts nowhere.
    """

    def __init__(
        self,
        chosen: Chosen,
        options: ShowingOptions,
        use: Use,
        is_trial: bool,
        arm: CachedArm | None = None,
    ) -> None:
        self._experiment = chosen.experiment_for(options, is_trial)
        self._arm = arm
        self.is_outside = bool(arm and not arm.surface)
        """Whether the caller makes these lists itself."""
        self.chosen = chosen = chosen.in_arm(arm) if arm else chosen
        self._options = options
        self._use = use
        self._because = getattr(options, "because", False)
        self._counts = not (is_trial or options.preview)
        resolved = resolve(chosen.surface, options, chosen.live.scoring, use)
        self.side, self.request, self.fields, self.unknown = resolved
        live_prices = chosen.has_live_prices and not is_trial
        self.server = chosen.surface.server(counts=self._counts, live_prices=live_prices)

    @classmethod
    def of_person(
        cls, chosen: Chosen, options: ShowingOptions, use: Use, is_trial: bool, node: str | None
    ) -> "Lister":
        """For the person's arm, if they have one. A guest without an id has none."""
        experiment = chosen.experiment_for(options, is_trial)
        arm = experiment.arm_of(node) if experiment and node else None
        return cls(chosen, options, use, is_trial, arm)

    @classmethod
    def of_people(
        cls, chosen: Chosen, options: ShowingOptions, is_trial: bool, nodes: Sequence[str]
    ) -> Iterator[tuple["Lister", Sequence[int]]]:
        """At least one, and one for each arm that these are in, with its people's places."""
        if not (nodes and (experiment := chosen.experiment_for(options, is_trial))):
            yield cls(chosen, options, "lists", is_trial), range(len(nodes))
            return
        places = defaultdict(list)
        for place, node in enumerate(nodes):
            places[experiment.arm_of(node)].append(place)
        for arm, own in places.items():
            yield cls(chosen, options, "lists", is_trial, arm), own

    def shown(self, answer: Answer | None, owner: str | None = None) -> Json:
        """The `items`, `request`, `next` and perhaps `arm` of a list that `server` made.

        In an experiment, the `owner` is counted even if there is no list, as in an outside arm.
        """
        request = secrets.token_hex(8)
        # An impression is of a node on the other side, which a similar node need not be.
        kept = None if self._use == "similar" else answer
        if kept and self._counts and (graph := RECORDER.sampled(self.chosen.graph.name)):
            RECORDER.add(graph, self._as_recorded(kept, request, self.chosen.surface_name))
        if self._experiment and self._counts:
            self._count_in(self._experiment.id, kept, request, owner)
        if answer:
            shown = {"items": self._items(answer), "request": request, "next": answer.next_cursor()}
        else:
            shown = {"items": [], "request": request if self.is_outside else None, "next": None}
        if self._arm:
            shown["arm"] = self._arm.name
        return shown

    def _count_in(
        self, experiment: str, answer: Answer | None, request: str, owner: str | None
    ) -> None:
        graph = self.chosen.graph
        if not (self._arm and owner):
            ARM_RECORDER.add(graph, experiment, (request, ANONYMOUS, NO_ARM, time.time(), 0))
            return
        # It is read now, since a moment later the list may have changed it.
        people = self.chosen.surface.graph.sides[self.side]
        activity = people.degrees.item(index) if (index := people.index(owner)) >= 0 else 0
        row = request, owner, self._arm.number, time.time(), activity
        ARM_RECORDER.add(graph, experiment, row)
        if answer:
            brought = map(vars(self._options).get, ("items", "candidates", "exclude"))
            ids = max(len(answer.names), 1) + sum(map(len, filter(None, brought)))
            as_recorded = partial(self._as_recorded, answer, request, self._arm.name)
            ARM_RECORDER.sample(experiment, ids, as_recorded)

    def _as_recorded(self, answer: Answer, request: str, surface: str) -> ShownList:
        used = self.chosen.surface.values_used(self._use, self.side, self.request.scoring)
        return ShownList(
            side=self.side,
            surface=surface,
            narrowing=self._narrowing_of(answer),
            request=request,
            node=answer.owner,
            targets=answer.names,
            first_rank=answer.served.first_rank,
            time=time.time(),
            values_used=as_text(used),
        )

    def _narrowing_of(self, answer: Answer) -> Narrowing:
        """A list of repeats alone is due by its owner's own neighbours."""
        if self._use != "lists" or self.request.repeats != "only":
            return self._narrowing
        name = answer.served.source.pool.name
        return Narrowing(candidates=[*map(name, answer.served.allowed.nonzero()[0].tolist())])

    @cached_property
    def _narrowing(self) -> Narrowing:
        filters = self.request.filters
        # pydantic is slow to say that a model lacks a field.
        options = vars(self._options)
        if self._use == "rerank":
            items = [item.node for item in options["items"]]
            return Narrowing(filters, items, is_rerank=True)
        return Narrowing(filters, options.get("candidates"), options.get("exclude", ()))

    def _items(self, answer: Answer) -> list[Json]:
        items = self._described(answer, answer.nodes, answer.names)
        if self._use != "similar":
            for item, score in zip(items, answer.scores, strict=True):
                item["score"] = score
        if self._because:
            name = answer.served.source.pool.name
            for item, reasons in zip(items, answer.because(), strict=True):
                item["because"] = self._described(answer, reasons, list(map(name, reasons)))
            if answer.served.source.owners.graph.kind == "directed":
                for item, is_follower in zip(items, answer.are_followers(), strict=True):
                    item["is_follower"] = is_follower
        return items

    def _described(self, answer: Answer, nodes: list[int], names: list[str]) -> list[Json]:
        items: list[Json] = [{"node": name} for name in names]
        if self.fields:
            for item, node in zip(items, nodes, strict=True):
                item["properties"] = answer.served.source.pool.properties(node, self.fields)
        return items
