"""Lists that are short or empty for one group."""

from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from evenlink import Graph
from evenlink.audit import AuditOptions, audit

USERS = [f"u{number:03}" for number in range(400)]
ITEMS = [f"i{number}" for number in range(10)]
IS_WOMAN = np.arange(len(USERS)) % 4 == 0


@cache
def shop():
    edges = [(user, ITEMS[number % 10]) for number, user in enumerate(USERS)]
    gender = dict(zip(USERS, np.where(IS_WOMAN, "f", "m").tolist(), strict=True))
    return Graph.from_edges(edges, "bipartite").with_attributes({"gender": gender})


def of_lists(lengths, users=range(400)):
    lists = {USERS[user]: ITEMS[: lengths[user]] for user in users}
    return audit(None, shop(), AuditOptions(lists=lists))


def of_impressions(users, lengths):
    rows = [
        {"request": str(request), "node": USERS[user], "items": ITEMS[:length]}
        for request, (user, length) in enumerate(zip(users, lengths, strict=True))
    ]
    return audit(None, shop(), impressions=pa.Table.from_pylist(rows))


def gender(found):
    return found.judged.attributes["gender"]


@pytest.mark.parametrize("judge", [of_lists, lambda lengths: of_impressions(range(400), lengths)])
def test_empty_lists_for_most_women_are_a_disparity(judge):
    lengths = np.where(IS_WOMAN & (np.arange(400) >= 80), 0, 3)
    found = judge(lengths)
    assert found.verdict == gender(found).verdicts["fullness_ratio"] == "disparity"
    assert gender(found).fullness_ratio.value == pytest.approx(0.2)
    assert [row.list_length.value for row in gender(found).groups] == pytest.approx([0.6, 3])
    assert found.scope.lists == 400 and not found.scope.skipped
    assert any("“f” get 0.6 entries" in finding for finding in found.findings)
    assert judge(np.full(400, 3)).verdict == "no_disparity_found"


def test_a_group_without_any_given_list_is_no_pass():
    men = np.flatnonzero(~IS_WOMAN)
    assert gender(of_lists(np.full(400, 3), men)).verdicts["fullness_ratio"] == "insufficient_data"


def test_someone_who_asks_very_often_counts_once():
    users = np.r_[np.arange(400), np.zeros(1000, int)]
    found = of_impressions(users, np.where(users == 0, 0, 3))
    assert gender(found).fullness_ratio.value == pytest.approx(0.99)


def test_the_interval_of_a_sample_holds_the_ratio_of_all_lists():
    rng = np.random.default_rng(0)
    held = []
    for share in np.tile([0.03, 0.2, 0.6], 20):
        lengths = np.where(IS_WOMAN & (rng.random(400) < share), 0, rng.integers(8, 11, 400))
        truth = lengths[IS_WOMAN].mean() / lengths[~IS_WOMAN].mean()
        found = gender(of_lists(lengths, rng.permutation(400)[:120])).fullness_ratio
        held.append(found.low <= min(truth, 1 / truth) <= found.high)
    assert np.mean(held) >= 0.95
