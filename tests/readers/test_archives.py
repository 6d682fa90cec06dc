import bz2
import errno
import gzip
import io
import tarfile
import tempfile
import threading
import zipfile
from pathlib import Path

import pytest

from evenlink.errors import InvalidInput, TooLarge

CSV = b"source,target\n" + b"".join(b"%d,%d\n" % (i, i + 1) for i in range(300))
EDGES = [(str(i), str(i + 1)) for i in range(300)]


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


PACKERS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "zip": lambda data: zipped({"g/": b"", "g/e.csv": data, "__MACOSX/g/._e.csv": b"x"}),
    "tar+bzip2": lambda data: bz2.compress(
        tarred({"g/README.g": b"x", "g/meta.g": b"x", "g/out.g": data})
    ),
}


@pytest.mark.parametrize("kind", PACKERS)
def test_a_packed_file_reads_as_the_plain_one(pairs, edge_file, kind):
    assert pairs(PACKERS[kind](CSV)) == EDGES
    assert edge_file(PACKERS[kind](CSV)).reading.compression == kind


@pytest.mark.parametrize("kind", PACKERS)
def test_a_cut_archive_is_refused(pairs, kind):
    packed = PACKERS[kind](CSV)
    for size in len(packed) // 2, len(packed) - 4:
        with pytest.raises(InvalidInput, match="cut short"):
            pairs(packed[:size])


@pytest.mark.parametrize("kind", PACKERS)
def test_the_limit_counts_unpacked_bytes_and_nothing_is_left(pairs, kind, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with pytest.raises(TooLarge):
        pairs(PACKERS[kind](b"1,2\n" * 100_000), max_bytes=100_000)
    assert not list(scratch.iterdir())


def test_one_of_several_files_is_picked_with_member(pairs):
    packed = zipped({"ml/u.user": b"1|f\n", "ml/u.data": CSV})
    with pytest.raises(InvalidInput, match=r"ml/u\.data") as refusal:
        pairs(packed)
    assert refusal.value.field == "member"
    assert pairs(packed, member="u.data") == pairs(packed, member="ml/u.data") == EDGES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(b""), "empty"),
        (zipped({}), "no data file"),
        (zipped({"e.csv": CSV}, zipfile.ZIP_BZIP2), "rare kind"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(CSV)))), "within archives"),
    ],
    ids=["empty gzip", "empty zip", "method", "nested"],
)
def test_other_archives_are_refused(pairs, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        pairs(content)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_the_parts_of_a_spark_folder_are_one_table(pairs, refusal, pack):
    parts = {
        "e/_SUCCESS": b"",
        "e/day=1/part-00000.csv.gz": gzip.compress(b"source,target\n1,2\n"),
        "e/day=1/part-00001.csv.gz": gzip.compress(b""),
        "e/day=2/part-00000.csv.gz": gzip.compress(b"target,source\n4,3\n"),
    }
    assert pairs(pack(parts)) == [("1", "2"), ("3", "4")]
    two_tables = pack(parts | {"users/part-00000.csv": b"id,sex\n1,f\n"})
    assert refusal(pairs, two_tables).field == "member"
    assert len(pairs(two_tables, member="e/")) == 2
    other = pack(parts | {"e/part-00002.csv.gz": gzip.compress(b"from,to\n1,2\n")})
    assert "other columns" in str(refusal(pairs, other))


def test_a_full_temporary_folder_is_not_blamed_on_the_file(pairs, monkeypatch):
    real_open = Path.open

    def open_on_a_full_disk(path, mode="r", **options):
        if mode == "wb" and path.name != "upload":
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_open(path, mode, **options)

    monkeypatch.setattr(Path, "open", open_on_a_full_disk)
    with pytest.raises(TooLarge, match="temporary folder is full"):
        pairs(gzip.compress(CSV))


@pytest.mark.parametrize("earlier_parts", [{}, {"e/part-00000.csv": b"source,target\n1,2\n"}])
def test_a_refusal_leaves_no_thread_to_the_garbage_collector(pairs, refusal, earlier_parts):
    """Ending one from there can deadlock the process."""
    faulty = b"source,target\n" + b"a,b\n,c\n" * 3000
    before = set(threading.enumerate())
    error = refusal(pairs, zipped(earlier_parts | {"e/part-00001.csv": faulty}))
    assert error.field == "skip_incomplete" and set(threading.enumerate()) <= before
