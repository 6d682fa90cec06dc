import pytest

from evenlink.errors import InvalidInput

PATH = [("1", "2"), ("2", "1"), ("2", "3"), ("3", "2")]


def ring(size):
    rows = [[i, *(int(j == (i + 1) % size) for j in range(size))] for i in range(size)]
    return [",".join(map(str, row)) + "\n" for row in [["", *range(size)], *rows]]


@pytest.mark.parametrize(
    "content",
    [
        ",1,2,3\n1,0,1,0\n2,1,0,1\n3,0,1,0\n",
        "who;1;2;3\n1;-;0,5;0,0\n2;1;-;1\n3;;2;-\n",
        "Friends\n\n,,3,2,1\n,1,0,1,0\n,2,1,0,1\n,3,0,1,0\n",
        "   1  2  3\n1  0  1  0\n2  1  0  1\n3  0  1  0\n",
        '"1" "2" "3"\n"1" 0 1 0\n"2" 1 0 1\n"3" 0 1 0\n',
    ],
)
def test_a_square_table_with_labels_is_a_matrix(pairs, content):
    assert sorted(pairs(content)) == PATH


def test_the_reading_of_a_matrix_holds_no_id(edge_file):
    file = edge_file(",ana,bob\nana,0,1\nbob,3,0\n", min_weight=2)
    assert (file.all_rows.weights.tolist(), file.rows, file.reading.matrix) == ([1, 3], 2, True)
    assert "bob" not in file.reading.model_dump_json()


def test_a_matrix_may_be_longer_than_the_sample(pairs, monkeypatch):
    monkeypatch.setattr("evenlink.readers.table.SAMPLE_ROWS", 7)
    assert pairs("".join(ring(20))) == [(str(i), str((i + 1) % 20)) for i in range(20)]
    with pytest.raises(InvalidInput, match="cut short"):
        pairs("".join(ring(20)[:-1]))


@pytest.mark.parametrize(
    "content",
    [
        ",tea,jam\nana,1,0\nbo,2,3\n",
        "user,tea,jam,ham\n7,5,0,0\n8,0,3,4\n",
        "0,1,1,1\n1,0,1,1\n1,1,0,1\n1,1,1,0\n",
    ],
)
def test_a_table_that_only_resembles_one_needs_the_option(pairs, content):
    with pytest.raises(InvalidInput) as refusal:
        pairs(content)
    assert refusal.value.field == "matrix"


def test_the_option_settles_it_either_way(pairs):
    content = ",tea,jam\nana,1,0\nbo,2,3\n"
    assert pairs(content, matrix=True) == [("ana", "tea"), ("bo", "tea"), ("bo", "jam")]
    assert pairs(content, matrix=False) == [("1", "0"), ("2", "3")]


def test_a_cell_that_is_no_number_is_refused(pairs):
    with pytest.raises(InvalidInput, match="line 3, column 2"):
        pairs(",a,b\na,0,1\nb,no,0\n")


BARE = "0,1,0\n1,0,2\n0,2,0\n"


@pytest.mark.parametrize(
    "content",
    [
        BARE,
        BARE.replace("2", "1"),
        "user_id,a,b,c\n1,5,4,1\n2,1,3,5\n",
        "who,a,b,c\nx,5,NA,1\ny,1,3,\n",
    ],
)
def test_a_bare_matrix_or_a_pivot_table_is_never_read_as_edges(pairs, refusal, content):
    assert refusal(pairs, content, bipartite=True).field == "matrix"


def test_a_matrix_without_labels_is_numbered_from_one(pairs, refusal, any_parser):
    assert pairs(BARE, matrix=True) == PATH
    assert pairs(BARE[:12], matrix=True, bipartite=True) == PATH[:3]
    assert "one row for each column" in str(refusal(pairs, BARE[:12], matrix=True))
    assert "one label" in str(refusal(pairs, "a,b,c\n" + BARE, matrix=True))


def test_na_in_a_matrix_is_no_edge(pairs):
    assert pairs(",tea,jam\nana,NA,2\n", matrix=True) == [("ana", "jam")]


def test_an_adjacency_list_must_be_asked_for(pairs, refusal, any_parser):
    content = "# by networkx\n1 2\n2 1 3 \n\n3\t2\n4\n"
    assert "adjlist" in str(refusal(pairs, content))
    assert pairs(content, format="adjlist") == pairs(content, filename="g.adjlist") == PATH
    assert pairs("Ana Ng, Bo Li,,Cy\n", format="adjlist", separator=",") == [
        ("Ana Ng", "Bo Li"),
        ("Ana Ng", "Cy"),
    ]
