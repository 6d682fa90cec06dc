"""Fit a surface's prices to everyone's lists, for an export with options of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evenlink.arrays import Ints
from evenlink.compute import threads
from evenlink.serving.adjustments import Adjuster
from evenlink.serving.bulk import NONE_MADE, MadeLists, lists_of, places_of
from evenlink.serving.live_model import LiveModel
from evenlink.serving.live_prices.account import LISTS_PER_STEP, Account
from evenlink.serving.live_prices.gap_controller import KEPT_LISTS, NodePrices
from evenlink.serving.live_prices.gap_pricing import GapPricing
from evenlink.serving.live_prices.ledger import Ledger, adjuster
from evenlink.serving.live_prices.pricing import Pricing
from evenlink.serving.model_sources import block_size, for_nodes
from evenlink.serving.pipeline import Served, serve
from evenlink.serving.request import ListRequest
from evenlink.serving.selection import Lists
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
) -> tuple[ListRequest, MadeLists]:
    """The request, with prices under which these nodes' lists meet the targets or come nearest.

    All lists get the same prices. If the trained ones will do, those are kept. It also gives the
    sample's lists, if it made them under those prices. The surface must be new, and have a model.
    """
    live = surface.live
    if not live or request.scoring.bias or not len(nodes):
        return request, NONE_MADE
    rng = np.random.default_rng(0)
    sample = _sample(nodes, rng)
    made = NONE_MADE
    if gaps := surface.gaps.get(side):
        prices, made = _gap_prices(live, gaps, sample, request)
        request = gaps.priced(request, prices)
    if not (pricings := surface.pricings("lists", side)):
        return request, made
    fit = _Fit(live, side, request, pricings)
    best = [Account.empty(each.labels.listed) for each in pricings]
    least, made = fit.shortfall(best, sample)
    for _ in range(_MOST_ROUNDS):
        if least <= 0:
            break
        accounts = fit.mean_prices(
            np.resize(rng.permutation(sample), max(len(sample), _LISTS_PER_ROUND))
        )
        shortfall, tried = fit.shortfall(accounts, sample)
        if shortfall < least:
            best, least, made = accounts, shortfall, tried
    return fit.priced(adjuster(pricings, best)), made


def with_gap_prices(surface: Surface, side: int, request: ListRequest) -> ListRequest:
    """The request, with the list gap's prices as they settle if everyone asks for such a list.

    The surface must be new.
    """
    if not (surface.live and (gaps := surface.gaps.get(side))):
        return request
    sample = _sample(np.flatnonzero(surface.graph.sides[side].degrees), np.random.default_rng(0))
    return gaps.priced(request, _gap_prices(surface.live, gaps, sample, request)[0])


def _sample(nodes: Ints, rng: np.random.Generator) -> Ints:
    return rng.permutation(nodes)[:_MOST_LISTS].astype(np.int32)


def _gap_prices(
    live: LiveModel, gaps: GapPricing, sample: Ints, request: ListRequest
) -> tuple[NodePrices | None, MadeLists]:
    """The mean prices of the loop's second half, or else the lists if they meet the list gap."""
    owners = np.sort(sample[:KEPT_LISTS])
    made = MadeLists(owners, lists_of(live, gaps.side, owners, gaps.priced(request)))
    counted = np.resize(sample, KEPT_LISTS)
    gaps.count_lists(counted, made.lists.nodes[owners.searchsorted(counted)], moves=False)
    reached = gaps.reached().values()
    if not any(each.met is False and each.shortfall("list_gap") > 0 for each in reached):
        return None, made
    seen = []
    counted = np.resize(sample, _GAP_LISTS)
    for start, stop in threads.spans(_GAP_LISTS, block_size(live, gaps.side)):
        priced = gaps.priced(request)
        for _, source in for_nodes(live, gaps.side, counted[start:stop], request):
            gaps.count(serve(source, priced), moves=True)
        seen.append(gaps.prices)
    return NodePrices.mean(seen[len(seen) // 2 :]), NONE_MADE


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

    def shortfall(self, accounts: list[Account], nodes: Ints) -> tuple[float, MadeLists]:
        """By how much the worst target is missed under fixed prices, and these nodes' lists."""
        sums = [Account.empty(each.labels.listed) for each in self._pricings]
        request = self.priced(adjuster(self._pricings, accounts))
        owners = np.sort(nodes)
        lists = Lists.empty(len(owners), places_of(self._live, self._side, request))
        spans = threads.spans(len(owners), block_size(self._live, self._side))
        for block in threads.stream(
            lambda span: [*self._serve(owners[slice(*span)], request)], spans
        ):
            for served in block:
                lists.put(owners.searchsorted(served.source.owners.nodes), served.lists)
                for pricing, account in zip(self._pricings, sums, strict=True):
                    pricing.count(account, served, pricing.due(served))
        reached = (each.reached(own) for each, own in zip(self._pricings, sums, strict=True))
        shortfalls = (each.shortfall(name) for found in reached for name, each in found.items())
        return max(shortfalls, default=0), MadeLists(owners, lists)

    def mean_prices(self, nodes: Ints) -> list[Account]:
        """Go on with the loop over these nodes, and give its mean prices in the second half."""
        ledger, pricings = self._ledger, self._pricings
        seen = []
        for start, stop in threads.spans(len(nodes), self._block_size):
            seen.append(ledger.accounts("lists", pricings))
            request = self.priced(adjuster(pricings, seen[-1]))
            for served in self._serve(nodes[start:stop], request):
                ledger.count("lists", pricings, served, moves=True)
        return [
            replace(
                own[-1],
                exposure=np.mean([each.exposure for each in own], axis=0),
                segregation=np.mean([each.segregation for each in own], axis=0),
            )
            for own in zip(*seen[len(seen) // 2 :], strict=True)
        ]

    def _serve(self, nodes: Ints, request: ListRequest) -> Iterator[Served]:
        for _, source in for_nodes(self._live, self._side, nodes, request):
            yield serve(source, request)
