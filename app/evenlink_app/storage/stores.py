"""Plain objects in a folder or an S3 bucket, with their failures told apart."""

import errno
import os
import re
import shutil
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from evenlink.bundles import Objects
from evenlink_app.errors import DiskFull, Unavailable

# How long a call is tried again, as after a `SlowDown`, before the store counts as away.
_RETRY_SECONDS = 15
_S3_CODE = re.compile(r"<Code>(\w+)</Code>")
# The client gives a status only as text.
_S3_STATUS = re.compile(r"status code: (\d{3})")
# These codes and statuses are of the client-error kind, but the same call may yet succeed.
_TRANSIENT = ("RequestTimeout", "OperationAborted", "408", "429")


class StoreRefused(Unavailable):
    """The store answers, but will not do what is asked. Only an operator can mend that."""


class Store(Objects):
    """Raises `Unavailable`, `StoreRefused` or `DiskFull`, whichever kind of store it is."""

    @abstractmethod
    def children(self, path: str) -> list[str]:
        """The folders one level down."""

    @abstractmethod
    def delete(self, path: str) -> None:
        """Removes all under this path."""

    def flush(self, path: str) -> None:
        """Makes the names of the objects in this folder outlast a power cut."""


class Folder(Store):
    def __init__(self, root: Path) -> None:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._root = root

    def put(self, path: str, content: bytes | memoryview) -> None:
        with _file_errors():
            (self._root / path).parent.mkdir(parents=True, exist_ok=True)
            with (self._root / path).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())

    def get(self, path: str) -> bytes:
        with _file_errors(reading=True):
            return (self._root / path).read_bytes()

    def read_into(self, path: str, target: memoryview) -> bool:
        with _file_errors(reading=True), (self._root / path).open("rb") as file:
            return file.readinto(target) == len(target) and not file.read(1)

    def children(self, path: str) -> list[str]:
        with suppress(FileNotFoundError), _file_errors(reading=True):
            return [
                f"{path}/{each.name}" for each in (self._root / path).iterdir() if each.is_dir()
            ]
        return []

    def delete(self, path: str) -> None:
        with _file_errors():
            # Another process may be deleting it too, and stop short.
            while (self._root / path).exists():
                with suppress(FileNotFoundError):
                    shutil.rmtree(self._root / path)

    def flush(self, path: str) -> None:
        with _file_errors():
            for folder in Path(path), *Path(path).parents:
                descriptor = os.open(self._root / folder, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)


class Bucket(Store):
    def __init__(self, url: str) -> None:
        # Once it is given any `client_options`, obstore reads none from the environment.
        plain = os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("true", "1")
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")
        if endpoint.startswith("http://") and not plain:
            raise StoreRefused("the file store's endpoint is plain HTTP: set AWS_ALLOW_HTTP=true")
        self._client = S3Store.from_url(
            url,
            client_options={
                "connect_timeout": "3s",
                "read_timeout": "60s",
                "timeout": "15min",
                "allow_http": plain,
            },
            retry_config={
                "max_retries": 100,
                "retry_timeout": timedelta(seconds=_RETRY_SECONDS),
                "backoff": {"max_backoff": timedelta(seconds=2)},
            },
        )

    def put(self, path: str, content: bytes | memoryview) -> None:
        # A multipart upload that was cut short would leave parts that no erasure could find.
        with _s3_errors():
            self._client.put(path, content, use_multipart=False)

    def get(self, path: str) -> bytes:
        with _s3_errors(reading=True):
            return bytes(self._client.get(path).bytes())

    def read_into(self, path: str, target: memoryview) -> bool:
        with _s3_errors(reading=True):
            result = self._client.get(path)
            if result.meta["size"] != len(target):
                return False
            for chunk in result.stream(2**20):
                target[: len(chunk)] = memoryview(chunk)
                target = target[len(chunk) :]
            return not target

    def children(self, path: str) -> list[str]:
        with _s3_errors():
            return list(self._client.list_with_delimiter(path)["common_prefixes"])

    def delete(self, path: str) -> None:
        with _s3_errors():
            if found := [entry["path"] for entry in self._client.list(path).collect()]:
                self._client.delete(found)


def _away(cause: object) -> Unavailable:
    return Unavailable(f"the file store cannot be reached ({cause}): try again shortly")


@contextmanager
def _file_errors(reading: bool = False) -> Iterator[None]:
    """A file that is missing is left to a reader. To a writer it means that the folder is away."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOENT and reading:
            raise
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull from error
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            remedy = "let evenlink's user read and write its folder"
            raise StoreRefused(f"the file store refuses ({error.strerror}): {remedy}") from error
        raise _away(error.strerror) from error


@contextmanager
def _s3_errors(reading: bool = False) -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        message = str(error)
        code = "".join(_S3_CODE.findall(message)[:1])
        status = "".join(_S3_STATUS.findall(message)[:1])
        cause = f"{status} {code}".strip()
        if reading and isinstance(error, FileNotFoundError) and code != "NoSuchBucket":
            raise
        if status == "507":
            raise DiskFull from error
        is_refusal = status[:1] in ("3", "4") or code == "AccessDenied" or "redirect" in message
        if is_refusal and code not in _TRANSIENT and status not in _TRANSIENT:
            raise StoreRefused(
                f"the file store refuses ({cause or 'a redirect'}): check that the bucket of "
                "EVENLINK_STORAGE_URL exists in AWS_REGION, and that the AWS_* credentials may "
                "list, read, write and delete in it"
            ) from error
        raise _away(cause or "no answer") from error
