import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evenlink.errors import InvalidInput, TooLarge

KEY = uuid.UUID(int=7)


def parquet(columns, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, **options)
    return sink.getvalue().to_pybytes()


def test_every_type_of_value_becomes_text(groups):
    columns = {
        "int": (pa.array([2**63 - 1]), "9223372036854775807"),
        "whole": (pa.array([123456789012345.0]), "123456789012345"),
        "float": (pa.array([0.1], pa.float32()), "0.1"),
        "decimal": (pa.array([Decimal(12)]), "12"),
        "large": (pa.array(["007"], pa.large_string()), "007"),
        "category": (pa.array(["007"]).dictionary_encode(), "007"),
        "bytes": (pa.array([b"007"]), "007"),
        "uuid": (pa.array([KEY.bytes], pa.uuid()), str(KEY)),
    }
    content = parquet({"id": [12.0]} | {name: values for name, (values, _) in columns.items()})
    assert groups(content) == {name: {"12": text} for name, (_, text) in columns.items()}


def test_a_list_that_is_not_asked_for_is_no_obstacle(pairs):
    assert pairs(parquet({"source": ["a"], "target": ["b"], "tags": [[0]]})) == [("a", "b")]


def test_null_and_nan_are_missing_and_an_index_is_no_attribute(groups):
    columns = {"id": [1, 2, 3, 4], "band": [1.0, None, float("nan"), 2.0]}
    content = parquet(columns | {"__index_level_0__": [5, 6, 7, 8]})
    assert groups(content) == {"band": {"1": "1", "2": None, "3": None, "4": "2"}}


def test_a_blank_row_is_skipped(pairs):
    assert pairs(parquet({"source": [None, "a"], "target": [None, "b"]})) == [("a", "b")]


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (["c", None], "row 2, .* has no id"),
        ([{"a": 1}] * 2, "a record"),
        ([b"\xff", b"c"], "bytes"),
    ],
)
def test_a_column_without_ids_is_refused(pairs, target, cause):
    with pytest.raises(InvalidInput, match=cause):
        pairs(parquet({"source": ["a", "b"], "target": target}))


def test_the_limit_counts_a_repeated_value_each_time(pairs):
    content = parquet({"source": ["a" * 900] * 1000, "target": ["b"] * 1000})
    assert len(content) < 50_000
    with pytest.raises(TooLarge):
        pairs(content, max_bytes=100_000)


def test_a_parser_that_dies_gives_a_refusal(pairs, tmp_path, monkeypatch):
    (tmp_path / "convert.py").write_text("import os, signal; os.kill(os.getpid(), signal.SIGKILL)")
    monkeypatch.setattr("evenlink.readers.binary.CONVERTER", tmp_path / "convert.py")
    with pytest.raises(InvalidInput, match="damaged"):
        pairs(parquet({"source": ["a"], "target": ["b"]}))


def test_a_decimal_id_is_its_whole_number(pairs):
    ids = pa.array([Decimal(0), Decimal(100), Decimal("1.5")], pa.decimal128(38, 9))
    assert pairs(parquet({"source": ids, "target": ["a"] * 3})) == [
        (id, "a") for id in ("0", "100", "1.5")
    ]


@pytest.mark.parametrize("ids", [pa.array([2.0**53 + 2]), pa.array([2.0**24 + 2], pa.float32())])
def test_a_float_that_has_lost_digits_is_no_id(pairs, ids):
    with pytest.raises(InvalidInput, match="rounded number"):
        pairs(parquet({"source": ids, "target": ["a"]}))
