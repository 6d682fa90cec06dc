"""Data frames, which travel as Parquet so that ids stay as they are."""

import io
import os
import re
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, Literal, get_args

import narwhals as nw
from narwhals.dependencies import is_into_dataframe
from narwhals.typing import IntoDataFrame

FrameLibrary = Literal["pandas", "polars", "pyarrow"]
Table = str | os.PathLike[str] | IntoDataFrame
"""The path of a file in any format that the service reads, or a data frame."""
Frame = Any
"""A data frame of the client's `frames` library."""
Pairs = Iterable[Iterable[str | int]] | IntoDataFrame
"""Pairs of ids, or a data frame with a column for each end."""

_ENDS = {
    "source": re.compile(r"(source|user|node|customer|follower|from)[ _]?(id)?", re.IGNORECASE),
    "target": re.compile(r"(target|item|product|movie|followee|to)[ _]?(id)?", re.IGNORECASE),
}


def opened(table: Table) -> IO[bytes]:
    """The file to upload."""
    if isinstance(table, str | os.PathLike):
        return Path(table).open("rb")
    file = io.BytesIO()
    nw.from_native(_without_index(table), eager_only=True).write_parquet(file)
    return file


def with_pairs(body: Mapping[str, Any], *options: str) -> dict[str, Any]:
    """The body, with pairs of ids for each of these options that is a data frame."""
    frames = {name: body[name] for name in options if is_into_dataframe(body.get(name, ()))}
    pairs = {name: with_ends(frame).select(*_ENDS).rows() for name, frame in frames.items()}
    return {**body, **pairs}


def with_ends(native: IntoDataFrame) -> nw.DataFrame[Any]:
    """The frame with a `source` and a `target`, found by name or, of two columns, by place."""
    frame: nw.DataFrame[Any] = nw.from_native(_without_index(native), eager_only=True)
    if set(_ENDS) <= set(frame.columns):
        return frame
    sources, targets = (list(filter(end.fullmatch, frame.columns)) for end in _ENDS.values())
    ends = [*sources, *targets]
    if len(frame.columns) == 2:
        ends = sorted(frame.columns, key=lambda name: (name in targets) - (name in sources))
    elif len(sources) != 1 or len(targets) != 1:
        raise ValueError(f"call two of the columns {frame.columns} `source` and `target`")
    return frame.rename(dict(zip(ends, _ENDS, strict=True)))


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
