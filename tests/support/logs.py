"""Logs of events whose trends and habits are known."""

import numpy as np

from tests.support.graphs import from_events

DAY = 86_400
START = 1_600_000_000


def fashions(seed=0, people=300, items=240, events=9000, days=120):
    """(person, item, time) rows. An item is in fashion for about ten days after it appears."""
    rng = np.random.default_rng(seed)
    births = np.linspace(-10, days, items)
    times = np.sort(rng.uniform(0, days, events))
    ages = times[:, None] - births
    odds = np.where(ages > 0, np.exp(-ages.clip(0) / 10) + 0.002, 0) * rng.lognormal(0, 1, items)
    chosen = (np.log(odds + 1e-30) + rng.gumbel(size=odds.shape)).argmax(axis=1)
    owners = rng.integers(people, size=events)
    return [
        (f"u{u}", f"i{v}", START + DAY * t) for u, v, t in zip(owners, chosen, times, strict=True)
    ]


def habits(seed=0, people=150, items=120, days=240):
    """Everyone comes about every other day, for some staples that are due and one other item."""
    rng = np.random.default_rng(seed)
    rows = []
    for person in range(people):
        staples = rng.choice(items, 12, replace=False)
        gaps = rng.uniform(3, 60, len(staples))
        due = rng.uniform(0, gaps)
        for day in np.sort(rng.uniform(0, days, days // 2)):
            basket = [
                *staples[due <= day],
                *rng.integers(items, 20 * items, int(rng.random() < 0.3)),
            ]
            due = np.where(due <= day, day + gaps, due)
            rows += [(f"u{person}", f"i{item}", START + DAY * day) for item in basket]
    return rows


def graph_of(rows, kind="bipartite", before=np.inf):
    """The graph of the rows before a day of the log."""
    rows = [(*row, np.nan) for row in rows if row[2] < START + DAY * before]
    return from_events(rows, kind)


def ndcg(lists, rows, since, until, known=None):
    """Of `{owner: ids}` on the rows between two days, less the pairs that are `known`."""
    wanted = {}
    for owner, item, time in rows:
        if since <= (time - START) / DAY < until and (owner, item) not in (known or ()):
            wanted.setdefault(owner, set()).add(item)
    gains = 1 / np.log2(np.arange(10) + 2)
    return np.mean(
        [
            gains[: len(ids)]
            @ [id in wanted[owner] for id in ids]
            / gains[: len(wanted[owner])].sum()
            for owner, ids in lists.items()
            if owner in wanted
        ]
    )
