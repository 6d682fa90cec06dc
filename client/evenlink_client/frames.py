"""Data frames, which travel as Parquet so that ids stay as they are."""

import io
import os
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, Literal, get_args

import narwhals as nw
from narwhals.typing import IntoDataFrame

FrameLibrary = Literal["pandas", "polars", "pyarrow"]
Table = str | os.PathLike[str] | IntoDataFrame
"""The path of a file in any format that the service reads, or a data frame."""
Frame = Any
"""A data frame of the client's `frames` library."""


def opened(table: Table) -> IO[bytes]:
    """The file to upload."""
    if isinstance(table, str | os.PathLike):
        return Path(table).open("rb")
    file = io.BytesIO()
    nw.from_native(_without_index(table), eager_only=True).write_parquet(file)
    return file


def _without_index(frame: Any) -> Any:
    """A pandas index becomes columns if it has a name or is text. Any other only counts rows."""
    if not nw.dependencies.is_pandas_dataframe(frame):
        return frame
    if frame.index.names == [None] and frame.index.inferred_type == "string":
        frame = frame.rename_axis("index")
    named = [name for name in frame.index.names if name is not None and name not in frame]
    with_ids = frame.reset_index(named) if named else frame
    return with_ids.reset_index(drop=True).rename(columns=str)


def installed_library() -> FrameLibrary:
    """The first library that is installed and can read Parquet."""
    for library in get_args(FrameLibrary):
        if find_spec(library) and (library != "pandas" or find_spec("pyarrow")):
            return library  # type: ignore[no-any-return]
    raise ImportError("downloads are data frames: install evenlink-client[pandas] or [polars]")


def read_frame(parquet: IO[bytes], library: FrameLibrary) -> Frame:
    parquet.seek(0)
    return nw.read_parquet(parquet, backend=library).to_native()
