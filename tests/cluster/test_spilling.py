"""Large arrays in files."""

import errno
import mmap
import os
import tempfile

import numpy as np
import pytest

from evenlink import fit, load, save
from evenlink.compute import spilling
from evenlink.errors import EvenlinkError
from evenlink.generators import marketplace
from evenlink.graph.live import LiveGraph
from evenlink.methods.hybrid.tables import co_occurrences
from evenlink.model.packing import pack_model
from tests.cluster.test_sharded_tables import with_times


def is_in_a_file(array):
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)


def test_only_large_arrays_go_to_files_and_those_have_no_name(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    count = spilling.LEAST_BYTES // 4
    with spilling.to_files():
        large, small = spilling.zeros((count, 1), np.int32), spilling.zeros(count - 1, np.int32)
    arrays = large, small, spilling.zeros(count, np.int32)
    assert list(map(is_in_a_file, arrays)) == [True, False, False]
    assert all(each.ctypes.data % 64 == 0 and not each.any() for each in arrays)
    assert not list(tmp_path.iterdir())


def test_a_full_disk_is_named(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", refuse)
    with spilling.to_files(), pytest.raises(EvenlinkError, match=r"no room for 40 MB.*TMPDIR"):
        spilling.zeros(10**7, np.float32)


def test_a_changed_graph_its_tables_and_its_vectors_stay_in_files(tmp_path, monkeypatch):
    monkeypatch.setattr(spilling, "LEAST_BYTES", 1000)
    live = LiveGraph(with_times(marketplace(20_000)))
    live.apply(live.added([("a newcomer", live.sides[1].name(0), {"time": 0.5})]))
    expected = fit(live.snapshot(), report=False)
    with spilling.to_files():
        model = fit(live.snapshot(), report=False)
        save(model, tmp_path / "model")
        loaded = load(tmp_path / "model")
        assert is_in_a_file(co_occurrences(model.graph, 0).values)
    np.testing.assert_equal(pack_model(model).arrays, pack_model(expected).arrays)
    for each in model, loaded:
        sides = each.graph.sides
        arrays = [array for side in sides for array in (side.indices, side.times)]
        assert all(map(is_in_a_file, [*arrays, each.vectors(0)]))
