"""Which column means what, in the shapes of well-known exports."""

import json

import pytest

PAIRS = [("1", "10"), ("1", "11"), ("2", "10"), ("2", "12"), ("3", "11"), ("3", "13")]


def text(head, row, edges=PAIRS):
    rows = (
        row.format(u=u, v=v, i=i + 1, t=1_700_000_000 + i, stars=i * 3 % 5 + 1)
        for i, (u, v) in enumerate(edges)
    )
    return "\n".join([head, *rows] if head else rows) + "\n"


@pytest.mark.parametrize(
    ("head", "row", "others"),
    [
        ("user_id,timestamp,track_id", "{u},{t},{v}", {"time": "timestamp"}),
        ("timestamp,itemid,visitorid", "{t},{v},{u}", {"time": "timestamp"}),
        (
            "customer_id,order_date,sku,qty",
            "{u},2024-01-0{i},{v},2",
            {"time": "order_date", "weight": "qty"},
        ),
        ("household_id,store_id,basket_id,product_id", "{u},7{i},8{i},{v}", {}),
        ("id,student_id,course_id", "{i},{u},{v}", {}),
        ("id,tutor_id,topic_id", "{i},{u},{v}", {}),
        ("book_id,user_id,rating", "{v},{u},{stars}", {"weight": "rating"}),
        ("User-ID;ISBN;Book-Rating", "{u};{v};{stars}", {"weight": "Book-Rating"}),
        (":START_ID(User),role,:END_ID(Movie)", "{u},x,{v}", {}),
        (
            "user,item,timestamp,stars",
            "{u},{v},{t},{stars}",
            {"time": "timestamp", "weight": "stars"},
        ),
        ("user,item,shop_id", "{u},{v},7", {}),
        ("user,item,line", "{u},{v},{i}", {}),
        ("user,item,year", "{u},{v},2019", {}),
        ("user,item,release_date", "{u},{v},1999-01-01", {}),
        ("user,item,watch_time", "{u},{v},30", {}),
        ("user,item,rating", "{u},{v},PG", {}),
        ("user,artist_id,item_id", "{u},5,{v}", {}),
        ("score,mentor,pupil", "{stars},{u},{v}", {"weight": "score"}),
        ("mentor,stamp,pupil", "{u},{t},{v}", {"time": "stamp"}),
        ("user_id,price,shop", "{u},9.99,{v}", {}),
        ("", "{u},{v},{t}", {"time": "column_3"}),
        ("", "{u},{v},201{i}", {}),
        ("", "{u},{v},2024010{i}", {"time": "column_3"}),
        ("user,song,played_at", "{u},{v},{t}", {"time": "played_at"}),
        ("", "{u},{v},{stars},{t}", {"weight": "column_3", "time": "column_4"}),
    ],
)
def test_each_column_gets_its_role(edge_file, pairs, head, row, others):
    assert pairs(text(head, row), bipartite=True) == PAIRS
    found = edge_file(text(head, row), True).reading.columns
    assert {role: found[role] for role in found.keys() - {"source", "target"}} == others


@pytest.mark.parametrize(
    ("head", "row", "source", "target"),
    [
        ("", "{u}\t2010-10-19T23:55:2{i}Z\t30.2\t-97.7\t{v}", 1, 5),
        ("", "{t} {u} {v} 2A 2B", 2, 3),
        ("", "{i},{u},{v}", 2, 3),
        ("", "{u},{t},{v}", 1, 3),
        ("", "{stars}.5,{u},{v}", 2, 3),
        ("user_id,country,shop", "{u},fr,{v}", 1, 3),
        ("user_id,artist_id,track_id", "{u},5,{v}", 1, 3),
        ("town,mentor,pupil", "rome,{u},{v}", 2, 3),
    ],
)
def test_columns_in_doubt_must_be_named(pairs, refusal, head, row, source, target):
    assert refusal(pairs, text(head, row), bipartite=True).field in ("source", "target")
    assert pairs(text(head, row), bipartite=True, source=source, target=target) == PAIRS


def test_stars_without_a_header_are_no_nodes(pairs, refusal):
    edges = [(f"u{i % 7}", f"i{i}") for i in range(40)]
    assert refusal(pairs, text("", "{stars},{u},{v}", edges), header=False).field == "source"


def test_reviews_are_read_by_their_fields(edge_file):
    review = {"overall": 3.0, "verified": True, "reviewTime": "01 2, 2018", "reviewerID": "A1"}
    review |= {"asin": "B1", "style": {"size": "M"}, "unixReviewTime": 1_700_000_000}
    roles = {"source": "reviewerID", "target": "asin", "time": "unixReviewTime"}
    assert edge_file(json.dumps(review), True).reading.columns == roles | {"weight": "overall"}


@pytest.mark.parametrize(
    "head", ["user_id,item_id", "book_id,user_id", ":START_ID(User),:END_ID(Movie)", "% bip"]
)
def test_users_and_items_are_merged_only_when_meant(pairs, refusal, head):
    content = f"{head}\n1,1\n2,1\n"
    assert "bipartite" in str(refusal(pairs, content))
    assert len(pairs(content, same_nodes=True)) == len(pairs(content, bipartite=True)) == 2


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize("row", ["1,2", "ana,bo"])
def test_a_title_of_two_cells_never_makes_the_header_an_edge(pairs, refusal, gap, row):
    content = f"Friends,March\n{gap}{'mentor' if gap else 'user'},pupil\n{row}\n{row}\n"
    expected = [tuple(row.split(","))] * 2
    assert pairs(content, header=True, skip_lines=1) == expected
    if gap and row == "1,2":
        assert pairs(content, header=True) == expected
    else:
        assert refusal(pairs, content, header=True).field == "skip_lines"


@pytest.mark.parametrize(
    ("content", "id", "side"),
    [
        ("item_id:token\tclass:token\n1\ta\n", "item_id:token", "item"),
        ("sex,UserID\nf,1\n", "UserID", "user"),
        ("sku,brand\n1,a\n", "sku", "item"),
        ('"",Ethnicity,Gender\n1,2,2\n2,3,1\n', "column_1", None),
        ('"",grade,team\n1,2,a\n2,2,a\n3,2,b\n', "column_1", None),
        (",name,sex\n0,ana,f\n1,bo,m\n", "name", None),
    ],
)
def test_the_id_column_and_its_side(attribute_file, content, id, side):
    file = attribute_file(content)
    assert (file.reading.columns["id"], file.side) == (id, side)


def test_a_type_after_a_name_is_no_part_of_it(groups):
    content = "user_id:token\tgender:token\tage:float\n1\tF\t3\n"
    for wanted in "gender", "gender:token":
        assert groups(content, columns=wanted) == {"gender": {"1": "f"}}
