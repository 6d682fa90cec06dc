"""What prices cost, on edges that the same model was fitted without."""

from functools import cached_property

import numpy as np

from evenlink import metrics
from evenlink.arrays import Floats, Ints
from evenlink.model.method import Training, Validation
from evenlink.model.model import Model
from evenlink.model.prices import Prices
from evenlink.model.targets import Cost, GroupCost
from evenlink.options import Scoring
from evenlink.serving import Recommender
from evenlink.targets.shortlists import PLACES, Shortlists


class HeldOutLists:
    """The lists of some nodes of the first side, from the model without the held-out edges."""

    def __init__(
        self,
        options: Training,
        validation: Validation,
        likely: Floats | None,
        most_lists: int,
        rng: np.random.Generator,
    ) -> None:
        self._options = options
        self._validation = validation
        self._held = validation.holdout.degrees(0)
        self._nodes = np.sort(rng.permutation(np.flatnonzero(self._held))[:most_lists])
        self._recommender = Recommender(
            Model(options, validation.holdout.train, validation.components)
        )
        self.shortlists = Shortlists.of(self._recommender, 0, self._nodes, likely)

    def ndcg(self, prices: Prices) -> Floats:
        """The nDCG@10 of each list under these prices."""
        return self._ndcg(self.shortlists.top(prices))

    def is_below_floor(self, prices: Prices) -> bool:
        """Whether these prices make the lists two standard errors worse than the method's floor."""
        if self._floor is None:
            return False
        gains = self.ndcg(prices) - self._floor
        return bool(gains.mean() + 2 * gains.std() / np.sqrt(len(gains)) < 0)

    def summary(self, prices: Prices) -> tuple[Cost, dict[str, list[GroupCost]]]:
        """Against the biased prior with no prices: overall, and for each attribute's groups."""
        priced = self.ndcg(prices)
        biased = self._recommender.lists(0, self._nodes, PLACES, Scoring(prior="biased"))
        plain = self._ndcg(biased.nodes)
        groups: dict[str, list[GroupCost]] = {}
        for name, attribute in self._validation.holdout.train.sides[0].attributes.items():
            members = (attribute.group_of[self._nodes] == group for group in range(attribute.count))
            groups[name] = [
                GroupCost(
                    label=attribute.group_label(group),
                    lists=own.sum(),
                    ndcg=priced[own].mean(),
                    plain_ndcg=plain[own].mean(),
                )
                for group, own in enumerate(members)
                if own.sum() >= metrics.LEAST_SHOWN
            ]
        window = self._validation.holdout.window
        return Cost(ndcg=priced.mean(), plain_ndcg=plain.mean(), window=window), groups

    @cached_property
    def _floor(self) -> Floats | None:
        """The nDCG of each list under the simpler model that the method must not fall below."""
        holdout, _, floor = self._validation
        if floor is None:
            return None
        recommender = Recommender(Model(self._options, holdout.train, floor))
        return self._ndcg(recommender.lists(0, self._nodes, PLACES).nodes)

    def _ndcg(self, lists: Ints) -> Floats:
        holdout = self._validation.holdout
        # A node that only the catalogue has is no held-out edge's end.
        lists = np.where(lists < len(holdout.train.sides[-1]), lists, -1)
        return metrics.ndcg(holdout.hits(0, self._nodes, lists), self._held[self._nodes])
