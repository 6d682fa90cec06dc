"""What is deleted leaves the disks of the servers that Compose runs."""

import os
import re
import subprocess

import pytest

from tests.support.erasure import SECRET, files_in
from tests.support.service import until
from tests.support.stack import ROOT, Stack, bucket_of

pytestmark = pytest.mark.servers


def test_seaweedfs_compacts_a_volume_however_little_was_deleted():
    """The documented command starts at once what the server does by itself from time to time."""
    docs = (ROOT / "docs/operating.md").read_text()
    (compact,) = re.findall(r"docker compose exec s3 (wget [^`\n]*vacuum)", docs)
    with Stack("postgres", "s3") as stack:
        bucket = bucket_of(stack.fresh_settings())
        # Random bytes are stored uncompressed, and enough objects reach every volume.
        kept = {f"kept{number}": os.urandom(200_000) for number in range(60)}
        for path, content in (kept | {"erased": os.urandom(999) + SECRET.encode()}).items():
            bucket.put(path, content)

        def is_on_disk():
            return any(SECRET.encode() in data for _, data in files_in(stack.folder / "s3"))

        def is_compacted():
            subprocess.run(stack.localised(compact).split(), check=True, env={"PATH": stack.path})
            return not is_on_disk()

        assert is_on_disk()
        bucket.delete("erased")
        until(is_compacted, 150)
        assert all(bucket.get(path).bytes() == content for path, content in kept.items())


def test_seaweedfs_filer_connects_to_its_master_only_once():
    """A second connection can be dropped with the first, and deletions then miss new volumes."""
    with Stack("s3") as stack:
        assert (stack.folder / "s3.log").read_text().count("+ client .filer@") == 1
