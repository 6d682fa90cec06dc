"""Fit a surface's prices to everyone's lists, for an export with options of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from evenlink.arrays import Ints
from evenlink.compute import threads
from evenlink.serving.adjustments import Adjuster
from evenlink.serving.live_model import LiveModel
from evenlink.serving.live_prices.account import LISTS_PER_STEP, Account
from evenlink.serving.live_prices.gap_controller import KEPT_LISTS, NodePrices
from evenlink.serving.live_prices.gap_pricing import GapPricing
from evenlink.serving.live_prices.ledger import Ledger, adjuster
from evenlink.serving.live_prices.pricing import Pricing
from evenlink.serving.model_sources import block_size, for_nodes
from evenlink.serving.pipeline import Served, serve
from evenlink.serving.request import ListRequest
from evenlink.serving.surface import Surface

_MOST_LISTS = 8000
"""As in training: with more lists than this, prices are fitted on a sample."""
_LISTS_PER_ROUND = 3000
"""The loop settles within half as many, and the prices of the second half are averaged."""
_MOST_ROUNDS = 3
_GAP_LISTS = 4 * KEPT_LISTS
"""The list gap's prices are more, and settle more slowly."""


def with_fitted_prices(
    surface: Surface, side: int, nodes: Ints, request: ListRequest
) -> ListRequest:
    """The request, with prices under which these nodes' lists meet the targets or come nearest.

    All lists get the same prices. If the trained ones will do, those are kept. The surface must
    be new, and have a model.
    """
    live = surface.live
    if not live or request.scoring.bias or not len(nodes):
        return request
    rng = np.random.default_rng(0)
    sample = _sample(nodes, rng)
    if gaps := surface.gaps.get(side):
        request = gaps.priced(request, _gap_prices(live, gaps, sample, request))
    if not (pricings := surface.pricings("lists", side)):
        return request
    fit = _Fit(live, side, request, pricings)
    best = [Account.empty(each.labels.listed) for each in pricings]
    least = fit.shortfall(best, sample)
    for _ in range(_MOST_ROUNDS):
        if least <= 0:
            break
        accounts = fit.mean_prices(
            np.resize(rng.permutation(sample), max(len(sample), _LISTS_PER_ROUND))
        )
        if (shortfall := fit.shortfall(accounts, sample)) < least:
            best, least = accounts, shortfall
    return fit.priced(adjuster(pricings, best))


def with_gap_prices(surface: Surface, side: int, request: ListRequest) -> ListRequest:
    """The request, with the list gap's prices as they settle if everyone asks for such a list.

    The surface must be new.
    """
    if not (surface.live and (gaps := surface.gaps.get(side))):
        return request
    sample = _sample(np.flatnonzero(surface.graph.sides[side].degrees), np.random.default_rng(0))
    return gaps.priced(request, _gap_prices(surface.live, gaps, sample, request))


def _sample(nodes: Ints, rng: np.random.Generator) -> Ints:
    return rng.permutation(nodes)[:_MOST_LISTS].astype(np.int32)


def _gap_prices(
    live: LiveModel, gaps: GapPricing, sample: Ints, request: ListRequest
) -> NodePrices | None:
    """The mean prices of the loop's second half, if the trained ones miss the list gap."""

    def blocks(lists: int) -> list[Ints]:
        owners = np.resize(sample, lists)
        spans = threads.spans(lists, block_size(live, gaps.side))
        return [owners[start:stop] for start, stop in spans]

    def lists_for(owners: Ints) -> list[Served]:
        priced = gaps.priced(request)
        return [serve(source, priced) for _, source in for_nodes(live, gaps.side, owners, request)]

    for served in chain.from_iterable(threads.stream(lists_for, blocks(KEPT_LISTS))):
        gaps.count(served, moves=False)
    reached = gaps.reached().values()
    if not any(each.met is False and each.shortfall("list_gap") > 0 for each in reached):
        return None
    seen = []
    for owners in blocks(_GAP_LISTS):
        for served in lists_for(owners):
            gaps.count(served, moves=True)
        seen.append(gaps.prices)
    return NodePrices.mean(seen[len(seen) // 2 :])


class _Fit:
    def __init__(
        self, live: LiveModel, side: int, request: ListRequest, pricings: Sequence[Pricing]
    ) -> None:
        self._live = live
        self._side = side
        self._request = request
        self._pricings = pricings
        self._ledger = Ledger()
        self._block_size = min(block_size(live, side), LISTS_PER_STEP)

    def priced(self, prices: Adjuster) -> ListRequest:
        return self._request._replace(adjusters=[*self._request.adjusters, prices])

    def shortfall(self, accounts: list[Account], nodes: Ints) -> float:
        """By how much the worst target is missed, in these nodes' lists under fixed prices."""
        prices = adjuster(self._pricings, accounts)
        sums = [Account.empty(each.labels.listed) for each in self._pricings]
        spans = threads.spans(len(nodes), block_size(self._live, self._side))
        for block in threads.stream(
            lambda span: [*self._serve(nodes[slice(*span)], prices)], spans
        ):
            for served in block:
                for pricing, account in zip(self._pricings, sums, strict=True):
                    pricing.count(account, served, pricing.due(served))
        reached = (each.reached(own) for each, own in zip(self._pricings, sums, strict=True))
        shortfalls = (each.shortfall(name) for found in reached for name, each in found.items())
        return max(shortfalls, default=0)

    def mean_prices(self, nodes: Ints) -> list[Account]:
        """Go on with the loop over these nodes, and give its mean prices in the second half."""
        ledger, pricings = self._ledger, self._pricings
        seen = []
        for start, stop in threads.spans(len(nodes), self._block_size):
            seen.append(ledger.accounts("lists", pricings))
            for served in self._serve(nodes[start:stop], adjuster(pricings, seen[-1])):
                ledger.count("lists", pricings, served, moves=True)
        return [
            replace(
                own[-1],
                exposure=np.mean([each.exposure for each in own], axis=0),
                segregation=np.mean([each.segregation for each in own], axis=0),
            )
            for own in zip(*seen[len(seen) // 2 :], strict=True)
        ]

    def _serve(self, nodes: Ints, prices: Adjuster) -> Iterator[Served]:
        request = self.priced(prices)
        for _, source in for_nodes(self._live, self._side, nodes, request):
            yield serve(source, request)
