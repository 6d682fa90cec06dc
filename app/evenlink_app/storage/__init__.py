"""The service's bundles, in a folder or on S3. `evenlink.bundles` has their format."""

import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evenlink.bundles import Bundles, Content
from evenlink_app.errors import DiskFull, Unavailable
from evenlink_app.logs import log
from evenlink_app.settings import Settings
from evenlink_app.storage.stores import Bucket, Folder, Store, StoreRefused

__all__ = ["Storage", "StoreRefused"]


class Storage(Bundles):
    """Raises `Unavailable` while the store is away, and `Corrupt` for a damaged file."""

    objects: Store

    def __init__(self, settings: Settings) -> None:
        url = settings.storage_url
        if url and url.startswith("s3://"):
            super().__init__(Bucket(url))
        else:
            root = Path(url.removeprefix("file://")) if url else settings.embedded("files")
            super().__init__(Folder(root))

    def children(self, path: str) -> list[str]:
        """The paths one level down."""
        return self.objects.children(path)

    def delete(self, path: str) -> None:
        """Removes all under this path."""
        self.objects.delete(path)

    def discard(self, paths: Iterable[str]) -> None:
        """Deletes what is no longer needed. If that fails, the sweep finds it later."""
        try:
            for path in paths:
                self.delete(path)
        except Unavailable as error:
            log("files were left for the sweep", error)

    def check(self) -> None:
        """Raises unless a file can be written, read, listed and deleted."""
        path = f"probe-{secrets.token_hex(6)}"
        try:
            self.objects.put(f"{path}/probe", b"probe")
            self.objects.get(f"{path}/probe")
        except (StoreRefused, DiskFull):
            self.discard([path])
            raise
        self.delete(path)

    def _write(
        self, path: str, files: Iterable[tuple[str, Iterable[Content]]], facts: dict[str, Any]
    ) -> None:
        try:
            super()._write(path, files, facts)
            # A row will point here, and must not survive a power cut that the files do not.
            self.objects.flush(path)
        except Exception as error:
            # If the store is away, a deletion would only keep the caller waiting as long again.
            if type(error) is not Unavailable:
                self.discard([path])
            raise
