"""Lists as a cluster makes them, on an engine that only pretends to be remote."""

import numpy as np
import pytest

from evenlink import Recommender, Scoring, fit
from evenlink.compute import engines
from evenlink.compute.ray_host import Parcel
from evenlink.generators import marketplace, social_network
from evenlink.graph.live import Change
from evenlink.serving import ListRequest, Lists, bulk
from evenlink.serving.bulk import lists_of


class Request(Scoring):
    exclude: str


class ByParcel(engines.ThreadEngine):
    remote = True

    def __init__(self):
        self.sent = b""

    def map(self, step, pieces, shared):
        return super().map(step, map(self.send, pieces), self.send(shared))

    def send(self, value):
        parcel = Parcel.of(value)
        self.sent += b"".join([parcel.pickled, *map(bytes, parcel.buffers)])
        return parcel.open()


@pytest.fixture(scope="module", params=[marketplace, social_network])
def recommender(request):
    graph = request.param(3000)
    first, last = graph.sides[0].ids.names, graph.sides[-1].ids.names
    colours = {name: f"colour-{i % 7}" for i, name in enumerate(last)}
    recommender = Recommender(fit(graph.with_catalog({"colour": colours}), report=False))
    recommender.change(
        [
            Change.of("edge", "new-placed", last[3]),
            Change.of("edge", "new-lost", "new-other"),
            Change.of("block", first[0], recommender.recommend(first[0])[0][0]),
        ]
    )
    return recommender


@pytest.mark.parametrize("case", ["plain", "balanced", "capped", "nobody allowed"])
def test_they_are_the_lists_that_are_served_and_no_id_is_sent(monkeypatch, recommender, case):
    graph = recommender.graph
    side = graph.other_side(0) if case == "balanced" else 0
    settings = {
        "plain": ListRequest(5, Request(exclude="new-placed"), offset=2),
        "balanced": ListRequest(5, Scoring(balance="group")),
        "capped": ListRequest(5, at_most=("colour", 1)),
        "nobody allowed": ListRequest(5, allowed=np.zeros(0, bool)),
    }[case]
    engine = ByParcel()
    monkeypatch.setattr(engines, "engine_for", lambda edges: engine)
    monkeypatch.setattr(bulk, "_BLOCKS_PER_PIECE", 1 if case == "plain" else 2)
    everyone = np.flatnonzero(graph.sides[side].degrees)

    nodes, lists = zip(*bulk.stream_lists(recommender, side, everyone, settings), strict=True)
    assert np.array_equal(np.concatenate(nodes), everyone)
    expected = lists_of(recommender, side, everyone, settings)
    for found, served in zip(Lists.joined(list(lists)), expected, strict=True):
        assert np.array_equal(found, served)
    assert engine.sent
    assert not any(
        text in engine.sent for text in (b"user-", b"item-", b"person-", b"new-", b"colour-")
    )
