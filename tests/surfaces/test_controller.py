"""Live prices in simulation: they settle, do not swing, and recover."""

import numpy as np
import pytest

from evenlink.serving.live_prices.ledger import Book
from tests.surfaces.simulation import Site


def reached(process):
    return process.targets()["maker"]["exposure_ratio"]


@pytest.mark.parametrize("groups", [2, 5, 18, 50])
def test_any_number_of_groups_is_even_from_a_cold_start(groups):
    rng = np.random.default_rng(groups)
    site = Site(rng.integers(30, 90, groups) * max(10 // groups, 1), np.linspace(-1, 1, groups))
    site.run(process := site.process(), 10_000)
    assert site.ratio(0, 50) < 0.5 and site.ratio() > 0.9
    assert reached(process).reached > 0.89
    assert reached(process).reached == pytest.approx(site.ratio(-8000), abs=0.06)


def test_the_lists_that_it_took_to_settle_are_made_up_for():
    site = Site([400, 200], [2.5, 0])
    site.run(site.process(), 2000)
    assert site.ratio(0, 50) < 0.2 and site.ratio() > 0.9


@pytest.mark.parametrize("favour", [-2, 2])
def test_a_group_of_one_percent(favour):
    site = Site([1500, 1470, 30], [0, 0.5, favour])
    site.run(site.process(), 10_000)
    assert site.ratio() > 0.9 and site.worst_stretch(2000, 2000) > 0.8


def test_no_more_is_done_than_the_target_asks():
    site = Site([400, 200], [1, 0], targets={"exposure_ratio": 0.7})
    site.run(site.process(), 5000)
    assert 0.7 < site.ratio(2000) < 0.78


@pytest.mark.parametrize("taste", [0.2, 1, 3])
def test_it_does_not_swing_however_sharply_lists_answer(taste):
    site = Site([300, 300], [1.5, 0], taste)
    site.run(site.process(), 5000)
    assert site.ratio() > 0.9 and site.worst_stretch(2500, 50) > 0.45


def test_identical_lists_are_even_as_a_whole():
    site = Site([300, 200, 100], [1, 0, -1], taste=0)
    site.run(site.process(), 5000)
    assert site.ratio() > 0.9 and site.worst_stretch(2000, 1000) > 0.8


def test_it_follows_a_sudden_change():
    site = Site([300, 300], [2, 0])
    site.run(process := site.process(), 3000)
    site.favour = np.array([0, 2.0])
    site.run(process, 4000)
    assert site.ratio(3000, 3050) < 0.2
    assert site.ratio(3000, 5000) > 0.88 and site.worst_stretch(4500, 500) > 0.8


def test_a_target_that_cannot_be_met_harms_no_other_group_and_leaves_no_long_debt():
    site = Site([200, 200, 200], [1.5, 0, -100])
    site.run(process := site.process(), 10_000)
    first, second, unreachable = np.sum(site.given[5000:], axis=0)
    assert reached(process).met is False and unreachable == 0
    assert 0.88 < second / first < 1 / 0.88
    site.favour[2] = 0
    site.run(process, 20_000)
    assert site.worst_stretch(12_500, 1000) > 0.8 and reached(process).met


@pytest.mark.parametrize("lists_between_shares", [1, 20, 45, 60, 500])
def test_eight_processes_whose_counts_come_late(lists_between_shares):
    """From ten lists an hour, when each is shared before the next, to thousands a second."""
    site = Site([300, 200, 100], [2, 0, 1])
    processes = [site.process() for _ in range(8)]
    total = 3000 if lists_between_shares == 1 else 12_000
    while len(site.given) < total:
        for process in processes:
            for start in range(0, lists_between_shares, 50):
                site.serve(process, min(lists_between_shares - start, 50))
        for process in processes:
            site.share(process)
        for process in processes:
            process.ledger.follow(site.stored)
    assert site.stored.lists == len(site.given)
    assert site.ratio() > 0.88 and site.worst_stretch(total * 2 // 3, 1000) > 0.75


def test_processes_that_never_see_fifty_lists_still_move_prices():
    site = Site([300, 300], [2, 0])
    for _ in range(200):
        site.serve(process := site.process(), 10)
        site.share(process)
    assert site.ratio(1000) > 0.8


def test_a_share_that_fails_loses_no_count():
    site = Site([300, 300], [2, 0])
    site.run(process := site.process(), 100)
    site.serve(process, 7)
    before = process.ledger.state()

    def fail(merge):
        merge(site.stored)
        site.serve(process, 3)
        raise ConnectionError

    with pytest.raises(ConnectionError):
        process.ledger.share(fail)
    site.share(process)
    (then,), (now,) = Book.from_state(before).accounts.values(), site.stored.accounts.values()
    assert (site.stored.lists, now.settled, now.pending_lists) == (110, 100, 10)
    assert now.exposure[0, 0] == pytest.approx(then.exposure[0, 0]) != 0
