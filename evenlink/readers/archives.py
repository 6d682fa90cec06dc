"""Unpack gzip, bzip2, zip and tar, counting the bytes as they come."""

import bz2
import errno
import gzip
import re
import tarfile
import zipfile
import zlib
from collections.abc import Generator, Iterator
from dataclasses import replace
from io import BufferedIOBase
from pathlib import PurePosixPath
from typing import IO

from evenlink.errors import InvalidInput, TooLarge
from evenlink.readers.upload import Upload
from evenlink.unnamed_files import scratch_file

MAX_LAYERS = 3  # Enough for a tar.gz inside a zip.
SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d(1AY&SY|\x17rE8P)",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "tar": rb"(?s).{257}ustar[ \0]+.{0,2}\0",
}
# What Finder and Spark add to a folder, and the notes that come with a published graph.
NOT_DATA = re.compile(r"(?i)(^|/)(__MACOSX/|(\.|_[a-z]|readme|licen[cs]e|meta\.)[^/]*$)")
# One of the files that Spark, Dask and Arrow split a table into, after the table's folder.
PART = re.compile(r"(^|/)([^/]+=[^/]*/)*part[-.][^/]+$")
WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}
DAMAGE = (EOFError, RuntimeError, zlib.error, zipfile.BadZipFile, tarfile.TarError)


def unpack(upload: Upload) -> Generator[Upload, None, None]:
    """The file inside any archives, or each part of one table. It lasts until the next is taken."""
    sizes = [0] * MAX_LAYERS

    def inside(outer: Upload, layers: list[str]) -> Iterator[Upload]:
        if not (kind := _kind(outer)):
            upload.reading.compression = "+".join(layers) or None
            # Spark writes a part even where it has no rows for it.
            if outer.path.stat().st_size:
                yield outer
            return
        if len(layers) == MAX_LAYERS:
            raise InvalidInput("the file is an archive within archives: send the file inside")
        for name, member in _members(outer, kind):
            with member, scratch_file() as path:
                with path.open("wb") as copy:
                    while piece := member.read(1 << 20):
                        sizes[len(layers)] += copy.write(piece)
                        upload.check_size(sizes[len(layers)])
                yield from inside(replace(outer, path=path, filename=name), [kind, *layers])

    upload.check_size(upload.path.stat().st_size)
    try:
        yield from inside(upload, [])
    except (*DAMAGE, OSError, OverflowError, ValueError) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise TooLarge("the temporary folder is full: send the file unpacked") from error
        if isinstance(error, InvalidInput):
            raise
        raise InvalidInput("the archive or workbook is cut short or damaged: resend it") from error


def _kind(upload: Upload) -> str | None:
    start = upload.start()
    kind = next((kind for kind, magic in SIGNATURES.items() if re.match(magic, start)), None)
    if kind == "zip":
        with zipfile.ZipFile(upload.path) as archive:
            if WORKBOOK_PARTS & set(archive.namelist()):
                upload.check_size(sum(part.file_size for part in archive.infolist()))
                return None
    return kind


def _members(upload: Upload, kind: str) -> Iterator[tuple[str, IO[bytes] | BufferedIOBase]]:
    if kind == "zip":
        with zipfile.ZipFile(upload.path) as archive:
            for name in _choose([name for name in archive.namelist() if name[-1:] != "/"], upload):
                entry = archive.getinfo(name)
                # Python unpacks the other methods without a bound on memory.
                plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                if entry.flag_bits & 1 or not plain:
                    raise InvalidInput(
                        "the zip file has a password or a rare kind of compression: pack it again "
                        "without, or send the file inside"
                    )
                yield name, archive.open(entry)
    elif kind == "tar":
        with tarfile.open(upload.path, "r:") as tar:
            entries = {entry.name: entry for entry in tar if entry.isfile()}
            for name in _choose(list(entries), upload):
                yield name, tarfile.ExFileObject(tar, entries[name])
    else:
        stream = gzip.open(upload.path) if kind == "gzip" else bz2.open(upload.path)  # noqa: SIM115
        yield PurePosixPath(upload.filename).stem, stream


def _choose(names: list[str], upload: Upload) -> list[str]:
    tables: dict[str, list[str]] = {}
    for name in sorted(name for name in names if not NOT_DATA.search(name)):
        tables.setdefault(PART.sub("", name), []).append(name)
    wanted = (upload.options.member or "").rstrip("/")
    if wanted in names:
        return [wanted]
    found = [name for name in tables if wanted in ("", name, PurePosixPath(name).name)]
    if len(found) != 1:
        listed = ", ".join(repr(name[:100]) for name in list(tables)[:30]) or "no data file"
        raise InvalidInput(f"the archive holds {listed}: set `member` to the one to read", "member")
    return tables[found[0]]
