"""Bundles in a folder and on S3, and what the store's faults become."""

import io
import os
import time
import tracemalloc
from unittest import mock

import numpy as np
import pytest

from evenlink.graph.packing import Packed
from evenlink_app.errors import Corrupt, Unavailable
from evenlink_app.settings import Settings
from evenlink_app.storage import Storage, StoreRefused
from tests.support.s3 import mock_s3

ARRAYS = {
    "large": np.arange(3000, dtype=np.float32).reshape(100, 30),
    "strided": np.arange(600).reshape(20, 30)[:, ::2],
    "columns_first": np.asfortranarray(np.arange(6.0).reshape(2, 3)),
    "empty": np.zeros((0, 4), np.int16),
    "mask": np.array([True, False]),
}


def storage_with(settings):
    with mock.patch.dict(os.environ, settings):
        return Storage(Settings())


@pytest.fixture
def s3():
    with mock_s3() as server:
        server.storage = storage_with(server.settings)
        yield server


@pytest.fixture(params=["folder", "s3"])
def storage(request, tmp_path, monkeypatch):
    monkeypatch.setattr("evenlink.bundles.PIECE_BYTES", 4096)
    if request.param == "s3":
        return request.getfixturevalue("s3").storage
    return storage_with({"EVENLINK_STORAGE_URL": f"file://{tmp_path}"})


def test_arrays_come_back_as_they_were(storage):
    storage.write_packed("g/b", Packed(ARRAYS, {"fact": 1}))
    packed = storage.read_packed("g/b")
    assert packed.facts == {"fact": 1} and list(packed.arrays) == list(ARRAYS)
    for name, array in packed.arrays.items():
        np.testing.assert_array_equal(array, ARRAYS[name], strict=True)
        assert array.flags.writeable and array.flags.c_contiguous
    joined = np.load(io.BytesIO(storage.read_file("g/b", "large.npy")))
    np.testing.assert_array_equal(joined, ARRAYS["large"])
    assert storage.children("g") == ["g/b"]
    storage.delete("g/b")
    assert storage.children("g") == []
    with pytest.raises(Corrupt, match="is missing"):
        storage.read_packed("g/b")


@pytest.mark.parametrize("harm", [bytes(4096), b"short", bytes(5000)], ids=len)
@pytest.mark.parametrize("name", ["large.npy.1", "manifest.json"])
def test_harm_to_any_piece_is_found(storage, name, harm):
    storage.write_packed("g/b", Packed(ARRAYS))
    storage.objects.put(f"g/b/{name}", harm)
    with pytest.raises(Corrupt, match=name):
        storage.read_packed("g/b")


def test_a_large_array_is_not_copied(tmp_path, monkeypatch):
    monkeypatch.setattr("evenlink.bundles.PIECE_BYTES", 2**18)
    storage = storage_with({"EVENLINK_STORAGE_URL": f"file://{tmp_path}"})
    array = np.arange(2**20)
    tracemalloc.start()
    try:
        storage.write_packed("b", Packed({"array": array}))
        writing = tracemalloc.get_traced_memory()[1]
        storage.read_packed("b")
        reading = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert writing < 0.2 * array.nbytes and array.nbytes <= reading < 1.2 * array.nbytes


def test_no_upload_has_parts_that_a_kill_could_leave(s3):
    s3.storage.write("b", [("large", bytes(2**24 + 2**23))])
    assert {method for method, _ in s3.requests} == {"PUT"}
    assert len(s3.storage.read_file("b", "large")) == 2**24 + 2**23


def test_slow_down_is_waited_out(s3):
    calm_at = time.monotonic() + 1.5
    s3.fault = lambda _: (503, "SlowDown") if time.monotonic() < calm_at else None
    s3.storage.write("b", [("file", b"content")])
    assert list(s3.storage.read("b")) == [("file", b"content")]


def test_a_store_that_stays_busy_is_away_and_does_not_refuse(s3, monkeypatch):
    monkeypatch.setattr("evenlink_app.storage.stores._RETRY_SECONDS", 0.1)
    s3.fault = lambda _: (503, "SlowDown")
    with pytest.raises(Unavailable, match="SlowDown") as raised:
        storage_with(s3.settings).check()
    assert not isinstance(raised.value, StoreRefused)


@pytest.mark.parametrize(
    "fault", [(403, "AccessDenied"), (404, "NoSuchBucket"), (400, "ExpiredToken")], ids=str
)
def test_a_refusal_names_its_cause(s3, fault):
    s3.fault = lambda _: fault
    storage = s3.storage
    for call in storage.read, storage.children, storage.delete, lambda p: storage.write(p, []):
        with pytest.raises(StoreRefused, match=fault[1]):
            call("b")


@pytest.mark.parametrize("method", ["PUT", "GET", "POST"])
def test_the_check_needs_every_right(s3, method):
    s3.storage.check()
    assert not s3.objects
    s3.fault = lambda asked: (403, "AccessDenied") if asked == method else None
    with pytest.raises(StoreRefused):
        s3.storage.check()


def test_a_plain_endpoint_must_be_allowed(s3):
    with pytest.raises(StoreRefused, match="AWS_ALLOW_HTTP"):
        storage_with(s3.settings | {"AWS_ALLOW_HTTP": ""})
