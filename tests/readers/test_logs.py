"""Logs and catalogues in the shapes that analytics tools and shops export."""

import io
import json

import polars as pl
import pytest

from evenlink import Graph
from evenlink.errors import TooLarge
from evenlink.readers import (
    CatalogOptions,
    EdgeOptions,
    ImpressionOptions,
    read_catalog,
    read_edges,
    read_impressions,
)

NOON = 1_710_504_000  # On 15 March 2024, in UTC.


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parquet(records):
    pl.DataFrame(records).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.fixture(params=["jsonl", "parquet", "frame"])
def source(request, saved):
    """Turns records into a source that keeps their lists and nested fields."""
    write = {"jsonl": json_lines, "parquet": parquet}.get(request.param)
    return lambda records: saved(write(records)) if write else pl.DataFrame(records)


@pytest.fixture
def shown(saved):
    def read(content, **options):
        table = read_impressions(saved(content), ImpressionOptions(**options)).table
        return [tuple(row.values()) for row in table.to_pylist()]

    return read


@pytest.fixture
def properties(saved):
    def read(content, **options):
        return read_catalog(saved(content), CatalogOptions(**options)).properties.to_pydict()

    return read


@pytest.mark.parametrize(
    ("head", "cells", "options"),
    [
        ("collector_tstamp", "2024-03-15 12:00:00.000", {}),
        ("zeitpunkt", "15.03.2024 12:00", {}),
        ("seen", NOON, {}),
        ("order_date", "3/15/24 12:00", {"time_format": "month_first"}),
        ("order_date", 45366.5, {"time_format": "excel"}),
        ("date,created_at", "2024-03-15,2024-03-15T12:00Z", {}),
        ("date,time", "2024-03-15,12:00:00", {}),
        ("order_time,order_date", "12:00 PM,03/15/2024", {}),
        ("shipped,order_no,paid_at", f"2024-03-17 10:00,{NOON + 5},{NOON}", {}),
    ],
)
def test_a_column_of_times_is_found_whatever_its_name(edge_file, head, cells, options):
    file = edge_file(f"source,target,{head}\na,b,{cells}\n", **options)
    assert file.all_rows.times.tolist() == [NOON]


@pytest.mark.parametrize(
    ("head", "cells", "options", "field"),
    [
        ("paid_at,shipped_at", f"{NOON},{NOON + 5}", {}, "time"),
        ("order_date", "3/4/24", {}, "time_format"),
        ("order_date", 45366.5, {}, "time_format"),
        ("event_time", "15 mars 2024", {}, "time"),
        ("note", "x", {"time_format": "iso"}, "time"),
    ],
)
def test_a_time_in_doubt_is_asked_about(edge_file, refusal, head, cells, options, field):
    assert refusal(edge_file, f"source,target,{head}\na,b,{cells}\n", **options).field == field


def test_years_are_dates_where_their_column_says_so(edge_file, properties):
    start_of_2024 = 1_704_067_200
    assert edge_file("source,target,date\na,b,2024\n").all_rows.times.tolist() == [start_of_2024]
    (out,) = properties("id,out\n1,2024\n", types={"out": "date"})["out"]
    assert out.timestamp() == start_of_2024


@pytest.mark.parametrize("code", ["1.2.3", "2.10.12", "2-4-6", "10.11.12.13"])
def test_a_version_or_an_address_is_no_date(edge_file, properties, code):
    assert properties(f"id,code\n1,{code}\n") == {"code": [code]}
    assert edge_file(f"source,target,client\na,b,{code}\n").all_rows.times is None


def test_a_log_is_not_dated_by_its_arrival_while_it_holds_a_time(shown, refusal):
    content = f"request,node,target,rank,loaded_at\nr,u,v,1,{NOON}\n"
    assert refusal(shown, content).field == "time"
    assert shown(content, time="none") == [("r", "u", "v", 1, None)]


@pytest.mark.parametrize("name", ["position", "propensity", "propensity_score", "price"])
def test_a_stray_number_is_no_weight_and_is_named(edge_file, name):
    file = edge_file(f"source,target,{name},event_type\na,b,3,view\n")
    assert file.all_rows.weights is None
    assert (file.reading.unused, file.reading.unused_types) == ([name, "event_type"], "event_type")


def test_min_weight_says_that_the_next_column_is_a_weight(edge_file, attribute_file):
    assert edge_file("source,target,calls\na,b,3\n", min_weight=1).all_rows.weights.tolist() == [3]
    assert attribute_file("id,sex,town\n1,f,Ayr\n", columns="sex").reading.unused == ["town"]


def test_a_row_for_each_list(source, shown):
    lists = [("r1", "u1", ["a", "b"]), ("r2", "u2", []), ("r3", None, ["c"])]
    records = [{"request_id": r, "user_id": u, "items": v, "ts": NOON} for r, u, v in lists]
    places = [("r1", "u1", "a", 1), ("r1", "u1", "b", 2), ("r2", "u2", "", 1), ("r3", "", "c", 1)]
    places = [(*place, NOON) for place in places]
    assert [
        tuple(row.values()) for row in read_impressions(source(records)).table.to_pylist()
    ] == places
    rows = "".join(f'{r},{u or ""},"{v}",{NOON}\n' for r, u, v in lists)
    assert shown("request_id,user_id,items,ts\n" + rows) == places


def test_the_order_of_the_rows_is_the_rank_only_when_asked(shown, refusal, any_parser):
    content = "request,node,target\n" + "r,u,a\ns,u,b\n" * 4
    assert "rank=order" in str(refusal(shown, content))
    assert [row[3] for row in shown(content, rank="order")] == [1, 1, 2, 2, 3, 3, 4, 4]


def test_each_carousel_is_a_list_and_search_text_is_no_request(shown, refusal):
    def lists(content, **options):
        return len({row[0] for row in shown(content, **options)})

    assert lists("request_id,user,item,position,carousel\nr,u,a,1,new\nr,u,b,1,hot\n") == 2
    searches = "user,query,item,position,page\nu,boots,a,1,p1\nu,boots,b,1,p2\n"
    assert refusal(shown, searches).field == "request"
    assert (
        lists(searches, request="query,page") == lists(searches.replace("page", "search_id")) == 2
    )


@pytest.mark.parametrize(
    "cell",
    ["['oat milk', \"jam's\", 7]", '["oat milk","jam\\u0027s",7]', "('oat milk', 'jam\\'s', '7')"],
)
def test_a_list_in_a_cell_is_a_list(pairs, properties, cell):
    quoted = '"' + cell.replace('"', '""') + '"'
    entries = ["oat milk", "jam's", "7"]
    basket = pairs(f"customer_id,products\nc,{quoted}\nd,[]\n", bipartite=True)
    assert basket == [("c", entry) for entry in entries]
    assert properties(f"id,tags\n1,{quoted}\n2,[]\n3,NA\n") == {"tags": [entries, None, None]}
    assert properties(f"id,tags\n1,{quoted}\n", types={"tags": "text"}) == {"tags": [cell]}


def test_brackets_alone_make_no_list_and_a_broken_list_is_refused(pairs, properties, refusal):
    assert pairs("source,target\na,[deleted]\n") == [("a", "[deleted]")]
    assert properties("id,title\n1,[REC]\n2,[1]\n3,Up\n")["title"] == ["[REC]", "[1]", "Up"]
    assert "line 5" in str(refusal(pairs, "source,target\n" + "a,['b']\n" * 3 + "a,['b\n"))


def test_the_rows_that_lists_make_count_against_the_limit(pairs):
    with pytest.raises(TooLarge):
        pairs(f'source,target\n{"a" * 900},"{[1] * 1000}"\n', max_bytes=100_000)


def test_a_dotted_name_reaches_a_nested_field(source):
    records = [{"userId": "u", "properties": {"product": {"id": 7}, "price": 9.5}}]
    rows = read_edges(source(records), EdgeOptions(target="properties.product.id")).all_rows
    assert (rows.sources.to_pylist(), rows.targets.to_pylist()) == (["u"], ["7"])
    found = read_catalog(source(records), CatalogOptions(columns="properties.price"))
    assert found.properties.to_pydict() == {"properties.price": [9.5]}


@pytest.mark.parametrize("mark", [",", ", ", "\t", "|"])
def test_an_adjacency_list_keeps_the_spaces_in_names(pairs, mark):
    content = "1,oat milk,tea\n2,rye bread,\n".replace(",", mark)
    assert pairs(content, format="adjlist") == [("1", "oat milk"), ("1", "tea"), ("2", "rye bread")]
    assert pairs(f"u{mark}a b\n", format="adjlist") == [("u", "a"), ("u", "b")]


def test_a_catalogue_has_yes_and_no(properties):
    found = properties("id,stocked,active,sex\n1,Yes,t,f\n2,no,f,f\n")
    assert found == {"stocked": [True, False], "active": [True, False], "sex": ["f", "f"]}


def test_prices_with_a_currency(properties, refusal):
    assert properties("id,price\n1,12.99 USD\n2,USD 5\n")["price"] == [12.99, 5]
    euros = "id,price\n1,1.299 €\n2,899 €\n"
    assert refusal(properties, euros).field == "decimal"
    assert properties(euros, decimal=",")["price"] == [1299, 899]
    assert refusal(properties, "id,price\n1,12 USD\n2,900 JPY\n").field == "types"


def test_the_rows_of_variants_leave_the_products_cells_blank(properties, refusal):
    content = "Handle,Title,Size\nmug,Mug,S\nmug,,L\ncap,,M\ncap,Cap,M\nhat,,M\n"
    assert properties(content, columns="Title") == {"title": ["Mug", "Cap", None]}
    assert refusal(properties, content).field == "columns"


def test_bare_quotes_among_tabs(properties, refusal, any_parser):
    content = 'id\ttitle\n1\t"Blue" Monday\n2\t"Say ""hi"""\n3\t12" mix\n'
    assert properties(content)["title"] == ['"Blue" Monday', 'Say "hi"', '12" mix']
    unclosed = 'id\ttitle\n1\t"Weird\n2\t"Heroes"\n3\tUp\n4\t"\n'
    assert refusal(properties, unclosed).field == "quotes"
    assert properties(unclosed, quotes=False)["title"] == ['"Weird', '"Heroes"', "Up", '"']


def test_columns_without_a_header_can_be_named(saved, groups, pairs):
    assert groups("1,f,30\n2,m,40\n", columns="column_3") == {"column_3": {"1": "30", "2": "40"}}
    assert pairs("x,1,2\ny,1,3\n", source="column_2", target="column_3") == [("1", "2"), ("1", "3")]
    assert groups("1,f,30\n", names="id,sex") == {"sex": {"1": "f"}}
    graph = Graph.from_edges([(1, 1)], "bipartite").with_attributes(saved("1,f\n"))
    assert graph.with_catalog(saved("1,Up\n")).catalogs[1].properties.column_names == ["column_2"]


def test_a_refusal_names_the_thing_and_an_option_of_its_route(edge_file, properties, refusal):
    assert "'rent'" in str(refusal(edge_file, "source,target,type\na,b,rent\n", weights={"buy": 1}))
    assert "'a+b'" in str(refusal(properties, "id,a+b\n1,x\n"))
    error = refusal(properties, "id,out\n1,2001-01-01\n2,2002-01-01\n3,2003-01-01\n4,soon\n")
    assert error.field == "types" and "skip_incomplete" not in str(error)
