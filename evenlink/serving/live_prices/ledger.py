"""The loop of one surface: adjust lists by its prices, count them, and move the prices."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from evenlink.arrays import Floats
from evenlink.serving.adjustments import Adjuster, Adjustment
from evenlink.serving.live_prices.account import LISTS_PER_STEP, Account
from evenlink.serving.live_prices.goals import Use
from evenlink.serving.live_prices.pricing import Pricing
from evenlink.serving.pipeline import Served
from evenlink.serving.pool import SentPool
from evenlink.serving.source import Source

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

    def without_pending(self) -> "Book":
        """Once another book has taken the pending lists over."""
        return Book(self.lists, {key: a.without_pending() for key, a in self.accounts.items()})


class Ledger:
    """A surface's book in one process, where any number of threads may use it.

    Each process moves prices by its own lists at once, so that late counts cannot make them swing.
    Now and then it merges its book with a stored one.
    """

    def __init__(self, state: State | None = None) -> None:
        self._base = Book()
        """The stored book, as this ledger last saw it."""
        self._book = Book.from_state(state)
        self._lock = threading.Lock()
        self._steps: dict[AccountKey, Callable[[Account], Account]] = {}
        """How to move the prices of each account that has counted since the last share."""
        self._kept_sizes: dict[Hashable, tuple[int, Any]] = {}

    @classmethod
    def following(cls, stored: Book) -> "Ledger":
        """For one of several processes that share this book."""
        ledger = cls()
        ledger.follow(stored)
        return ledger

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
            self._book = self._book.merged(self._base, stored.without_pending())
            self._base = stored

    def share(self, update: Callable[[Callable[[Book], Book]], Book]) -> None:
        """Merge with the stored book. Lists go on meanwhile, and a failure loses no count.

        `update` must store what its argument makes of the stored book, and give what it stored.
        """
        with self._lock:
            sent, self._book = self._book, self._book.without_pending()
            steps, self._steps = self._steps, {}

        def merge(stored: Book) -> Book:
            book = sent.merged(self._base, stored)
            # All processes together may have enough lists for a step, though none has alone.
            for key, step in steps.items():
                book.accounts[key] = step(book.accounts[key])
            return book

        taken_in = sent
        try:
            self._base = update(merge)
            taken_in = self._base.without_pending()
        finally:
            with self._lock:
                self._book = self._book.merged(sent, taken_in)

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
                step = partial(self._stepped, pricing, len(served.allowed), moves)
                self._book.accounts[_key(use, pricing)] = step(account)
                self._steps[_key(use, pricing)] = step

    def _stepped(self, pricing: Pricing, nodes: int, moves: bool, account: Account) -> Account:
        if account.pending_lists < LISTS_PER_STEP:
            return account
        large = self._kept(pricing, nodes, pricing.large_groups)
        account = account.with_labels(pricing.labels.listed)
        return pricing.stepped(account, large if moves else np.zeros_like(large))

    def _account(self, use: Use, pricing: Pricing) -> Account:
        account = self._book.accounts.get(_key(use, pricing)) or Account.empty()
        return account.with_labels(pricing.labels.listed)

    def _due(self, pricing: Pricing, served: Served) -> Floats:
        request = served.request
        due = partial(pricing.due, served)
        has_own_nodes = request.allowed is not None or request.repeats == "only"
        if has_own_nodes or isinstance(served.source.pool, SentPool):
            return due()
        conditions = ((name, of.key) for each in request.filters for name, of in each.root.items())
        return self._kept((pricing, tuple(conditions)), len(served.allowed), due)

    def _kept(self, key: Hashable, nodes: int, count: Callable[[], Kept]) -> Kept:
        """Counting a large side's groups takes longer than a list from an index."""
        until, kept = self._kept_sizes.get(key, (0, None))
        if kept is None or self.lists >= until:
            if len(self._kept_sizes) > _MOST_FILTERS_KEPT:
                self._kept_sizes = {}
            lists = max(nodes // _NODES_COUNTED_PER_LIST, _LEAST_LISTS_KEPT)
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


def _key(use: Use, pricing: Pricing) -> AccountKey:
    return AccountKey(use, pricing.goal.side, pricing.goal.attribute)
