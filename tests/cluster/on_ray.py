"""Tests on two Ray nodes. `test_engines.py` runs them, in this order, on a network of their own."""

import numpy as np
import pytest

from benchmarks.harness import upload
from evenlink import Graph, Recommender, fit
from evenlink.compute import engines, spilling
from evenlink.compute.ray_cluster import ClusterError
from evenlink.errors import InvalidInput
from evenlink.generators import marketplace, social_network
from evenlink.methods.debayes.fit import embed
from evenlink.model.packing import pack_model
from evenlink.priors import fit_prior
from evenlink.serving import ListRequest, Lists
from evenlink.serving.bulk import stream_lists
from tests.cluster.test_sharded_tables import with_times
from tests.support import steps
from tests.support.ray_nodes import Nodes, attempts_to_leave, hosts, kill
from tests.support.service import Service, until


@pytest.fixture(scope="module")
def nodes():
    with Nodes() as nodes:
        yield nodes


@pytest.fixture
def engine(nodes):
    with engines.using_ray(nodes.address, least_edges=0):
        yield engines.engine_for(0)
    until(lambda: not any(map(hosts, nodes.workers)), 60)


def embedding(graph, progress=lambda done: None):
    return np.concatenate(embed(graph, fit_prior(graph, 2), 32, 0, progress, effort=0.3))


@pytest.mark.parametrize("address", ["127.0.0.1:1", "127.0.0.1", "auto"])
def test_a_cluster_that_is_not_there_is_named(address):
    with engines.using_ray(address, 0), pytest.raises(ClusterError, match=f"cluster at {address} "):
        list(engines.engine_for(0).map(steps.scaled, [1], 2))


def test_steps_run_on_both_nodes_and_shards_stay_where_they_are(nodes, engine):
    assert list(engine.map(steps.scaled, iter(range(25)), 2)) == list(range(0, 50, 2))
    placed = engine.place(steps.scaled, range(10), 3)
    found = placed.map(steps.where, None)
    assert placed.map(steps.where, None) == found
    shards, processes = zip(*found, strict=True)
    assert shards == tuple(range(0, 30, 3))
    assert [processes.count(host.pid) for node in nodes.workers for host in hosts(node)] == [5, 5]

    with pytest.raises(InvalidInput, match="piece 0") as caught:
        list(engine.map(steps.refuse, range(3), None))
    assert caught.value.field == "pieces"


def test_a_piece_whose_process_dies_is_done_again_but_not_for_ever(engine, tmp_path):
    marker = tmp_path / "died"
    assert list(engine.map(steps.die_once, range(12), marker)) == list(range(12))
    assert marker.exists()
    with pytest.raises(ClusterError, match="no working node"):
        list(engine.map(steps.die, range(2), None))


def test_models_and_lists_are_those_of_threads_bit_for_bit(nodes, monkeypatch):
    monkeypatch.setattr(spilling, "LEAST_BYTES", 100_000)

    def results(graph):
        model = fit(graph, report=False)
        packed = pack_model(model)
        everyone = np.arange(len(graph.sides[0]))
        batches = stream_lists(Recommender(model), 0, everyone, ListRequest())
        lists = Lists.joined([each for _, each in batches])
        return packed.facts, dict(packed.arrays), tuple(lists)

    people = social_network(50_000)
    follows = Graph.from_indices(people.sides, *people.edges(), directed=True)
    graphs = with_times(marketplace(100_000, group_sizes=(2, 3))), people, follows
    expected = list(map(results, graphs))
    with engines.using_ray(nodes.address, least_edges=0):
        found = list(map(results, graphs))
        assert all(map(hosts, nodes.workers))
    until(lambda: not any(map(hosts, nodes.workers)))
    np.testing.assert_equal(found, expected)


def test_a_worker_spreads_large_jobs_and_leaves_no_id_behind(nodes, tmp_path):
    graph = marketplace(engines.LARGE_EDGES)
    with Service(tmp_path, EVENLINK_RAY_ADDRESS=nodes.address) as service:
        remote, _ = upload(service, graph)
        job = remote.start("models")
        until(lambda: all(map(hosts, nodes.workers)), 300)
        until(lambda: service.job(job, 5)["finished_at"], 600)
        assert service.job(job)["status"] == "succeeded"
        until(lambda: not any(map(hosts, nodes.workers)))
        job = remote.start("exports", k=2, exclude=graph.sides[1].ids.names[:1])
        until(lambda: all(map(hosts, nodes.workers)), 300)
        until(lambda: service.job(job, 5)["finished_at"], 600)
        assert service.job(job)["status"] == "succeeded"
        assert len(remote.top(graph.sides[0].ids.names[0])) == 10
        until(lambda: not any(map(hosts, nodes.workers)))
    assert not any(b"user-0" in content or b"item-0" in content for content in nodes.stored())


def test_a_lost_process_and_then_a_lost_node_change_nothing(nodes):
    graph = social_network(200_000)
    expected = embedding(graph)
    losses = {2: lambda: hosts(nodes.workers[0])[0].kill(), 5: lambda: kill(nodes.workers[1])}
    sweeps = []

    def progress(done):
        sweeps.append(done)
        losses.pop(len(sweeps), lambda: None)()

    with engines.using_ray(nodes.address, least_edges=0):
        found = embedding(graph, progress)
    assert not losses
    assert np.array_equal(found, expected)


def test_nothing_tried_to_reach_another_machine(nodes):
    assert attempts_to_leave() == 0
