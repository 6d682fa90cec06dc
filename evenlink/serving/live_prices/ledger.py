"""The loop of one surface: adjust lists by its prices, count them, and move the prices."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from evenlink.arrays import Floats
from evenlink.serving.adjustments import Adjuster, Adjustment
from evenlink.serving.live_prices.account import Account
from evenlink.serving.live_prices.goals import Use
from evenlink.serving.live_prices.pricing import Pricing
from evenlink.serving.pipeline import Served
from evenlink.serving.pool import SentPool
from evenlink.serving.source import Source

LISTS_PER_STEP = 50
"""Prices move after this many lists."""
_NODES_COUNTED_PER_LIST = 2000
"""Groups' sizes are kept for as many lists as make their counting cost this much for each."""
_LEAST_LISTS_KEPT = 20
_MOST_FILTERS_KEPT = 256

Kept = TypeVar("Kept")
State = dict[str, Any]
"""A ledger as JSON. It holds the labels of groups, and no node."""


class AccountKey(NamedTuple):
    """Which lists and which attribute an account is about."""

    use: Use
    side: int
    attribute: str


@dataclass
class Book:
    """A count of lists, and their accounts."""

    lists: int = 0
    accounts: dict[AccountKey, Account] = field(default_factory=dict)

    @classmethod
    def from_state(cls, state: State | None) -> "Book":
        """The reverse of `state`."""
        stored = state["accounts"] if state else []
        accounts = {AccountKey(*each["of"]): Account.from_json(each) for each in stored}
        return cls(state["lists"] if state else 0, accounts)

    def state(self) -> State:
        """As JSON."""
        accounts = [{"of": list(key)} | each.to_json() for key, each in self.accounts.items()]
        return {"lists": self.lists, "accounts": accounts}

    def merged(self, base: "Book", theirs: "Book") -> "Book":
        """This book and another's, where both went on from `base`."""
        empty = Account.empty()
        accounts = dict(theirs.accounts)
        for key, mine in self.accounts.items():
            accounts[key] = mine.merged(base.accounts.get(key, empty), accounts.get(key, empty))
        return Book(self.lists - base.lists + theirs.lists, accounts)

    def with_only(self, keeps: Callable[[AccountKey, str], bool]) -> "Book":
        """With only those groups of each account whose labels it `keeps`."""
        accounts = {
            key: account.with_labels(tuple(each for each in account.labels if keeps(key, each)))
            for key, account in self.accounts.items()
        }
        return Book(self.lists, {key: each for key, each in accounts.items() if each.labels})

    def with_pending(self, keeps: Callable[[Account], bool] = lambda _: False) -> "Book":
        """With the pending lists of only these accounts, by default of none."""
        accounts = self.accounts.items()
        return Book(
            self.lists, {key: a if keeps(a) else a.without_pending() for key, a in accounts}
        )


class Ledger:
    """A surface's book in one process, where any number of threads may use it.

    Each process moves prices by its own lists at once, so that late counts cannot make them swing.
    Now and then it merges its book with a stored one.
    """

    def __init__(self, state: State | None = None) -> None:
        self._base = Book.from_state(state)
        """The stored book, as this ledger last saw it."""
        self._book = self._base.with_pending()
        self._lock = threading.Lock()
        self._kept_sizes: dict[Hashable, tuple[int, Any]] = {}

    @property
    def lists(self) -> int:
        """How many lists have been counted."""
        return self._book.lists

    @property
    def stored_lists(self) -> int:
        """How many of those were in the stored book, when this ledger last saw it."""
        return self._base.lists

    def state(self) -> State:
        """Its counts and prices as JSON, from which a new ledger goes on."""
        with self._lock:
            return self._book.state()

    def uses(self) -> list[tuple[Use, int]]:
        """Each use and side that it has accounts for."""
        return sorted({(key.use, key.side) for key in list(self._book.accounts)})

    def follow(self, stored: Book) -> None:
        """Take in what other processes have stored."""
        with self._lock:
            self._book = self._book.merged(self._base, stored.with_pending())
            self._base = stored

    def share(self, update: Callable[[Callable[[Book], Book]], Book]) -> None:
        """Merge with the stored book. Lists go on meanwhile, and a failure loses no count.

        `update` must store what its argument makes of the stored book, and give what it stored.
        """
        with self._lock:
            sent = self._book
            self._book = sent.with_pending()
        kept = sent

        def merge(stored: Book) -> Book:
            nonlocal kept
            # Where all processes together have enough lists for a step, this one will take it.
            merged = sent.merged(self._base, stored)
            kept = merged.with_pending(_is_ready)
            return merged.with_pending(lambda account: not _is_ready(account))

        try:
            self._base = update(merge)
        except BaseException:
            kept = sent
            raise
        finally:
            with self._lock:
                self._book = self._book.merged(sent, kept)

    def accounts(self, use: Use, pricings: Sequence[Pricing]) -> list[Account]:
        """The present account for each of these."""
        return [self._account(use, pricing) for pricing in pricings]

    def count(self, use: Use, pricings: Sequence[Pricing], served: Served, moves: bool) -> None:
        """Count lists that were served. Prices answer to them only if it `moves`."""
        dues = [self._due(pricing, served) for pricing in pricings]
        with self._lock:
            self._book.lists += len(served.lists.nodes)
            for pricing, due in zip(pricings, dues, strict=True):
                account = self._account(use, pricing)
                pricing.count(account, served, due)
                if _is_ready(account):
                    large = self._kept(pricing, served, pricing.large_groups)
                    account = pricing.stepped(account, large if moves else np.zeros_like(large))
                self._book.accounts[_key(use, pricing)] = account

    def _account(self, use: Use, pricing: Pricing) -> Account:
        account = self._book.accounts.get(_key(use, pricing)) or Account.empty()
        return account.with_labels(pricing.labels.listed)

    def _due(self, pricing: Pricing, served: Served) -> Floats:
        request = served.request
        due = partial(pricing.due, served)
        if request.allowed is not None or isinstance(served.source.pool, SentPool):
            return due()
        conditions = ((name, of.key) for each in request.filters for name, of in each.root.items())
        return self._kept((pricing, tuple(conditions)), served, due)

    def _kept(self, key: Hashable, served: Served, count: Callable[[], Kept]) -> Kept:
        """Counting a large side's groups takes longer than a list from an index."""
        until, kept = self._kept_sizes.get(key, (0, None))
        if kept is None or self.lists >= until:
            if len(self._kept_sizes) > _MOST_FILTERS_KEPT:
                self._kept_sizes = {}
            lists = max(len(served.allowed) // _NODES_COUNTED_PER_LIST, _LEAST_LISTS_KEPT)
            kept = count()
            self._kept_sizes[key] = self.lists + lists, kept
        return cast(Kept, kept)


def adjuster(pricings: Sequence[Pricing], accounts: Sequence[Account]) -> Adjuster:
    """Gives lists the prices of these accounts."""

    def adjust(source: Source) -> Iterator[Adjustment]:
        for pricing, account in zip(pricings, accounts, strict=True):
            if adjustment := pricing.adjustment(account, source):
                yield adjustment

    return adjust


def _is_ready(account: Account) -> bool:
    return account.pending_lists >= LISTS_PER_STEP


def _key(use: Use, pricing: Pricing) -> AccountKey:
    return AccountKey(use, pricing.goal.side, pricing.goal.attribute)
