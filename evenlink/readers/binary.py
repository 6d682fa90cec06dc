"""Parquet files and workbooks, which `convert.py` opens in a process of its own.

Calamine and Arrow's Parquet reader abort on some damaged files, and a small file can ask either
for any amount of memory.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from evenlink.errors import InvalidInput, TooLarge
from evenlink.readers.grid import grid_table
from evenlink.readers.options import NodeOptions
from evenlink.readers.table import Batch, Table
from evenlink.readers.upload import Upload

CONVERTER = Path(__file__).with_name("convert.py")
# Memory that these would reserve up front would count against the cap.
FRUGAL = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}
EDGE_SHEETS = ["edges", "links"]
NODE_SHEETS = ["nodes", "vertices", "attributes"]


def read_parquet(upload: Upload) -> Table:
    options = upload.options
    nested = options.nested_fields()
    schema, batches = _convert(upload, "parquet", has_lists=options.takes_lists, nested=nested)
    return Table(schema.names, batches, upload.reading, "row")


def read_workbook(upload: Upload) -> Table:
    usual = NODE_SHEETS if isinstance(upload.options, NodeOptions) else EDGE_SHEETS
    schema, batches = _convert(upload, "workbook", wanted=upload.options.sheet, usual=usual)
    sheets = json.loads(schema.metadata[b"sheets"])
    if not schema.names:
        listed = ", ".join(repr(name[:40]) for name in sheets[:30])
        raise InvalidInput(f"the workbook has the sheets {listed}: set `sheet` to one", "sheet")
    upload.reading.sheet = sheets[0]
    return grid_table(batches, upload, "row")


def _convert(upload: Upload, kind: str, **arguments: object) -> tuple[pa.Schema, Iterator[Batch]]:
    # -P keeps this folder, whose `numbers.py` would hide Python's, off the child's path.
    command = [sys.executable, "-P", str(CONVERTER), kind, str(upload.path), json.dumps(arguments)]
    child = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=os.environ | FRUGAL
    )
    upload.resources.enter_context(child)
    upload.resources.callback(child.kill)

    def received() -> Iterator[pa.RecordBatch]:
        with suppress(pa.ArrowInvalid, OSError):  # The child's exit status says what went wrong.
            yield from pa.ipc.open_stream(child.stdout)
        # Rust aborts when it gets no memory.
        if child.wait() in (os.EX_OSERR, -signal.SIGXCPU, -signal.SIGABRT):
            raise TooLarge(
                f"the {kind} file is too large to open: export only the columns to be read, "
                "delete any stray cells far from the table, or save it as CSV"
            )
        if child.returncode:
            raise InvalidInput(
                f"the file is cut short, damaged, has a password or is no {kind} file: "
                "send it again, or save it as CSV"
            )

    def batches(stream: Iterator[pa.RecordBatch]) -> Iterator[Batch]:
        count = size = 0
        for rows in stream:
            # An offset takes four bytes, where a file of text has one separator.
            size += rows.nbytes - 3 * rows.num_rows * rows.num_columns
            upload.check_size(size)
            # A copy, since the columns of a batch share one buffer with all the unwanted ones.
            columns = [pa.concat_arrays([column]) for column in rows.columns]
            yield Batch(columns, np.arange(len(rows)) + count + 1)
            count += len(rows)

    stream = received()
    first = next(stream, None)
    if first is None:
        raise InvalidInput("the file is empty: fill it")
    return first.schema, batches(chain([first], stream))
