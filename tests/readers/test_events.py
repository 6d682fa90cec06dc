"""Times, weights and types, on edges and in logs of what was shown."""

import datetime
import io
import json
from contextlib import suppress

import networkx as nx
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenlink.errors import InvalidInput
from evenlink.readers import ImpressionOptions, parse_time, read_impressions

NOON = 1_710_504_000  # On 15 March 2024, in UTC.


@pytest.fixture
def times(edge_file):
    def read(*cells, **options):
        content = "source;target;time\n" + "".join(f"a;b;{cell}\n" for cell in cells)
        return edge_file(content, **options).all_rows.times.tolist()

    return read


@pytest.fixture
def weights(edge_file):
    def read(*cells, **options):
        content = "source;target;weight\n" + "".join(f"a;b;{cell}\n" for cell in cells)
        return edge_file(content, **options).all_rows.weights.tolist()

    return read


@pytest.mark.parametrize(
    "cell",
    [
        *(NOON, NOON * 1000, NOON * 10**6, NOON * 10**9, f"{NOON}.0", "1 710 504 000"),
        *("2024-03-15T12:00:00Z", "2024-03-15 12:00", "2024-03-15T17:30:00.000+05:30"),
        *("2024-03-15 12:00:00 UTC", "2024-03-15T07:00:00.000000000-0500", "2024/03/15 12:00"),
        *("15.03.2024 12:00", "3/15/2024 12:00 PM", "15-Mar-2024 12:00", "March 15, 2024 12:00"),
        *("20240315120000", "20240315T120000Z", "2024031512", "202403151200"),
        *("Fri, 15 Mar 2024 13:00:00 +0100", "15/Mar/2024:05:00:00 -0700", "15-Mar-24 12 PM"),
        *("Fri Mar 15 2024 13:00:00 GMT+0100 (Central European Standard Time)",),
        *("Fri Mar 15 08:00:00 EDT 2024", "Fri Mar 15 12:00:00 +0000 2024"),
        *("2024-03-15 13:00:00 +0100 CET", "2024-03-15T13:00+01:00[Europe/Paris]"),
        *("March 15th, 2024 at 12:00pm", "2024-03-15 21:00 JST"),
    ],
)
def test_every_spelling_is_the_same_time(times, cell):
    assert times(cell) == [NOON]
    assert " 504 " in str(cell) or parse_time(cell) == NOON


def test_a_year_or_a_month_among_dates_is_its_first_day(times, refusal):
    cells = ("1994", "2024-03", "Mar 2024", "2024-03-15", "26-Nov-70", "20240315")
    days = ("1994-01-01", "2024-03-01", "2024-03-01", "2024-03-15", "1970-11-26", "2024-03-15")
    assert times(*cells) == [datetime.datetime.fromisoformat(f"{d}T00Z").timestamp() for d in days]
    assert times(1994, 1995) == [1994, 1995]
    assert times(NOON, NOON, 20240315)[2] == NOON - 12 * 3600
    for absurd in "7", "20240230", "45366":
        assert "line 4" in str(refusal(times, "20240315", "2024-03-16", absurd))


def test_a_counter_that_passes_a_date_stays_a_counter(times):
    assert times(5, 6, 20240315) == [5, 6, 20240315]


def test_a_pattern_reads_any_other_form(times, refusal):
    assert refusal(times, "24/03/15 12:00").field == "time_format"
    assert times("24/03/15 12h", time_format="%y/%m/%d %Hh") == [NOON]
    assert times(2403151200, time_format="%y%m%d%H%M") == [NOON]
    assert "line 2" in str(refusal(times, NOON, time_format="%y/%m/%d"))


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.datetimes(datetime.datetime(1975, 1, 1), datetime.datetime(2200, 1, 1)), st.integers(-12, 12)
)
def test_one_value_agrees_with_python(moment, hours):
    moment = moment.replace(tzinfo=datetime.timezone(datetime.timedelta(hours=hours)))
    seconds = moment.timestamp()
    for value in moment, moment.isoformat(), seconds, seconds * 1000:
        assert parse_time(value) == pytest.approx(seconds, abs=1e-3, rel=0)


PARTS = ["2024", "15", "03", "99", "0", "Mar", "Fri", "pm", "T", "Z", "UTC", "+0100", "1e999", "٣"]


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from([*PARTS, *" :-/.,(+"]), max_size=12).map("".join))
def test_any_text_is_a_time_or_is_refused(text):
    with suppress(InvalidInput):
        assert abs(parse_time(text)) < 3e11


def test_day_and_month_are_never_guessed(times, refusal):
    error = refusal(times, "2024-01-01", "03/04/2024")
    assert (error.field, str(error)[:6]) == ("time_format", "line 3")
    april, march = parse_time("2024-04-03"), parse_time("2024-03-04")
    assert times("03/04/2024", time_format="day_first") == [april]
    assert times("03/04/24", time_format="month_first") == [march]
    assert times("03/04/2024", "13/04/2024")[0] == april
    assert times("03/04/2024", "03/13/2024")[0] == march
    assert "line 3" in str(refusal(times, "13/04/2024", "04/13/2024"))


def test_a_spreadsheets_day_numbers_need_the_option(times, refusal):
    assert refusal(times, 45366.5).field == "time_format"
    assert times(45366.5, time_format="excel") == [NOON]
    assert times(45366, time_format="seconds") == [45366]
    assert times(45366, time_format="milliseconds") == [45.366]


@pytest.mark.parametrize(
    "cell",
    [
        *("", "soon", "2024-02-30", "2024-03-15 25:00", "inf", "1e30", "2024-13-01", "12:00"),
        *("March 15", "2024-03-15 12:00 IST", "2024-03-15 12:00 Europe/Paris", "2099-01-01"),
    ],
)
def test_a_time_that_cannot_be_read_is_refused_with_its_line(times, refusal, cell):
    error = refusal(times, NOON, cell)
    assert (error.field, str(error)[:6]) == ("time", "line 3")


def test_a_column_can_be_left_out(edge_file):
    rows = edge_file("source,target,weight,time\na,b,0,soon\n", time="none", weight="none").all_rows
    assert (rows.times, rows.weights) == (None, None)


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def sheet(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return written(book.save)


MOMENT = datetime.datetime(2024, 3, 15, 12)
FRAME = pd.DataFrame({"source": ["a"], "target": ["b"], "time": [MOMENT], "weight": [2.5]})
GRAPH = nx.Graph([("a", "b", {"time": NOON, "weight": 2.5})])
ZONED = FRAME.assign(time=FRAME.time.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
FORMATS = {
    "csv": lambda: FRAME.to_csv(),
    "xlsx": lambda: sheet(list(FRAME), ["a", "b", MOMENT, 2.5]),
    "parquet": lambda: written(ZONED.to_parquet),
    "jsonl": lambda: pl.from_pandas(ZONED).write_ndjson(),
    "json": lambda: json.dumps(nx.node_link_data(GRAPH, edges="links")),
    "gml": lambda: "\n".join(nx.generate_gml(GRAPH)),
    "graphml": lambda: "\n".join(nx.generate_graphml(GRAPH)),
    "gexf": lambda: "\n".join(nx.generate_gexf(GRAPH)),
}


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_gives_its_times_and_weights(edge_file, format):
    file = edge_file(FORMATS[format]())
    assert file.reading.format == format
    assert (file.all_rows.times.tolist(), file.all_rows.weights.tolist()) == ([NOON], [2.5])


def test_rows_under_min_weight_are_kept_but_are_no_edges(edge_file, pairs):
    content = "source,target,weight\na,b,0.7\na,c,0.2\na,d,0\n"
    file = edge_file(content, min_weight=0.7)
    assert file.all_rows.targets.to_pylist() == ["b", "c", "d"]
    assert (pairs(content, min_weight=0.7), file.rows) == ([("a", "b")], 3)


def test_a_missing_weight_is_one_and_false_is_zero(weights, refusal):
    assert weights(2, "", "NA", "True") == [2, 1, 1, 1]
    assert refusal(weights, "true", "false").field == "min_weight"
    assert weights("true", "FALSE", min_weight=1) == [1, 0]
    for cell, options in ("high", {}), ("1e39", {}), ("", {"min_weight": 1}):
        assert refusal(weights, 2, cell, **options).field == "weight"


def test_types_have_the_weights_given(edge_file, refusal):
    content = "source,target,event\na,b,View\na,c,purchase\n"
    file = edge_file(content, weights='{"view": 1, "Purchase": 5}')
    assert file.all_rows.weights.tolist() == [1, 5]
    assert "line 3" in str(refusal(edge_file, content, weights={"view": 1}))
    assert refusal(edge_file, "source,target\na,b\n", weights={"view": 1}).field == "type"


def test_incomplete_rows_are_dropped_only_when_asked(edge_file, groups, refusal, any_parser):
    content = "source,target,time\n" + "a,b,1\n,c,2\na, ,3\na,d,\n" * 3
    assert refusal(edge_file, content).field == "skip_incomplete"
    file = edge_file(content, skip_incomplete=True)
    assert (file.all_rows.targets.to_pylist(), file.rows) == (["b"] * 3, 12)
    assert file.reading.skipped == {"incomplete": 9}
    assert groups("id,sex\n1,f\n,m\n", skip_incomplete=True) == {"sex": {"1": "f"}}


@pytest.fixture
def shown(saved):
    def read(content, **options):
        return read_impressions(saved(content), ImpressionOptions(**options)).table.to_pylist()

    return read


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (f"request,node,target,rank,time\nr,u,007,1,{NOON}\n", {}),
        ("ts;position;item_id;user_id;request_id\n2024-03-15 12:00;0;007;u;r\n", {"first_rank": 0}),
        (
            f"a,b,c,d,e\nr,u,007,1,{NOON}\n",
            {"request": "a", "node": "b", "target": "c", "rank": "d", "time": "e"},
        ),
        (json.dumps({"request": "r", "node": "u", "target": "007", "rank": 1, "time": NOON}), {}),
    ],
)
def test_a_log_of_what_was_shown(shown, content, options):
    row = {"request": "r", "node": "u", "target": "007", "rank": 1, "time": NOON}
    assert shown(content, **options) == [row]


def test_a_log_needs_whole_ranks_but_no_times(shown, refusal):
    head = "request,node,target,rank\n"
    assert shown(head + "r,u,v,2\n")[0]["time"] is None
    for rank, field in ("0", "first_rank"), ("1.5", "rank"), ("", "rank"), ("1e12", "rank"):
        assert refusal(shown, f"{head}r,u,v,{rank}\n").field == field
    assert refusal(shown, "node,target,rank\nu,v,1\n").field == "request"


def test_a_few_edges_a_little_ahead_are_kept(times, refusal):
    now = int(datetime.datetime.now(datetime.UTC).timestamp())
    soon, far = now + 10 * 86_400, now + 40 * 86_400
    assert times(soon, *[NOON] * 1500)[0] == soon
    assert "line 2," in str(refusal(times, soon, soon, *[NOON] * 1500))
    assert "line 3," in str(refusal(times, soon, far, *[NOON] * 3000))
