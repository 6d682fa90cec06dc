"""Save a model to one file, and load it again. The file holds arrays and JSON, and no code."""

import os
import threading
import zipfile
from pathlib import Path
from tempfile import NamedTemporaryFile

from evenlink.bundles import Bundles, Content, Corrupt
from evenlink.model.model import Model
from evenlink.model.packing import pack_model, unpack_model

_BUNDLE = "model"


def save(model: Model, path: Path | str) -> None:
    """Write the model, with its graph and attributes, to a file that only its owner can read.

    The file is a zip of the bundle that the service would store.

    Args:
        model: What `fit` or `load` gave.
        path: Where to write. A file that is there is replaced only once the new one is whole.

    Example:
        >>> from evenlink import Embedding, fit, load, save
        >>> from evenlink.generators import marketplace
        >>> save(fit(marketplace(2000), Embedding()), "shop.evenlink")
        >>> load("shop.evenlink").options.method
        'debayes'
    """
    with NamedTemporaryFile(dir=Path(path).parent, prefix=".evenlink-", delete=False) as file:
        try:
            with zipfile.ZipFile(file, "w") as archive:
                Bundles(_Archive(archive)).write_packed(_BUNDLE, pack_model(model))
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)


def load(path: Path | str) -> Model:
    """Read a model back. `save` has an example.

    Args:
        path: A file that `save` wrote.

    Raises:
        Corrupt: The file is no saved model, or one of its checksums fails.
    """
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                packed = Bundles(_Archive(archive)).read_packed(_BUNDLE)
        except (zipfile.BadZipFile, EOFError, OSError, RuntimeError, ValueError) as error:
            raise Corrupt(f"{path} is damaged, or is no saved model: save it again") from error
    return unpack_model(packed)


class _Archive:
    """The files of a zip, as the objects of a bundle."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.lock = threading.Lock()  # Pieces come from several threads, and a zip has one file.

    def put(self, path: str, content: Content) -> None:
        with self.lock:
            self.archive.writestr(path, content)

    def get(self, path: str) -> bytes:
        with self.lock:
            return self.archive.read(self._entry(path))

    def read_into(self, path: str, target: memoryview) -> bool:
        if self._entry(path).file_size != len(target):
            return False
        target[:] = self.get(path)
        return True

    def _entry(self, path: str) -> zipfile.ZipInfo:
        try:
            entry = self.archive.getinfo(path)
        except KeyError:
            raise FileNotFoundError(path) from None
        # `save` compresses nothing, so no entry can ask for more memory than the file has bytes.
        if entry.compress_type != zipfile.ZIP_STORED:
            raise zipfile.BadZipFile(path)
        return entry
