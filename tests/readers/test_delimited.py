import cProfile
import pstats

import pytest

from evenlink.errors import InvalidInput, TooLarge

PEOPLE = [("Zoé Roy", "Bo Li"), ("Bo Li", "Cy"), ("Cy", "Åsa Ek"), ("Åsa Ek", "Di"), ("Di", "Cy")]
NUMBERS = [("10", "20"), ("20", "007"), ("007", "7"), ("7", "10"), ("10", "5")]


def text(edges, head, row):
    return head + "".join(row.format(*edge, i=i, n=i + 1) for i, edge in enumerate(edges))


@pytest.mark.parametrize(
    ("edges", "head", "row"),
    [
        (PEOPLE, "source,target\n", "{},{}\n"),
        (PEOPLE, "Source;Target;Weight\r\n", "{};{};2,5\r\n"),
        (PEOPLE, "from\tto\r", "{}\t{}\r"),
        (PEOPLE, "src | dst\n", "{} | {}\n"),
        (PEOPLE, '"source","target"\n', '"{}","{}"\n'),
        (PEOPLE, '"source", "target"\n', '"{}", "{}"\n'),
        (PEOPLE, '"source" "target"\n', '"{}"  "{}"\n'),
        (PEOPLE, "source,target\n", "{},{},\n"),
        (PEOPLE, "source,target,note\n", "{},{}\n"),
        (PEOPLE, "source,target,note\n", '{},{},"one\ntwo"\n'),
        (PEOPLE, "target,source\n", "{1},{0}\n"),
        (PEOPLE, "sep=;\nsource;target\n", "{};{}\n \n;\n"),
        (PEOPLE, "source,target\n", "{},{}\nsource,target\n"),
        (PEOPLE, "source,target\n", "{},{}\n\ufeffsource,target\n"),
        (PEOPLE, '"source" , "target" \n', '"{}" , "{}" \n'),
        (PEOPLE, '# the, "best" graph\nsource,target\n', "{},{}\n"),
        (PEOPLE, '"source" "target"\n', '"{n}" "{}" "{}"\n'),
        (PEOPLE, ",,\n,source,target\n", ",{},{}\n"),
        (NUMBERS, "", "{} {} {{'weight': 2}}\n"),
        (NUMBERS, "", "{},{}\n"),
        (NUMBERS, "", "{}, {}\n"),
        (NUMBERS, "", "{};{};1,5\n"),
        (NUMBERS, "", "{} {} 1,5\n"),
        (NUMBERS, "", "{}::{}::4::978300760\n"),
        (NUMBERS, "", "  {}    {} \n"),
        (NUMBERS, "% bip\n", "{} {}\t1\n"),
        (NUMBERS, "# A graph, undirected\n# ToNodeId\tFromNodeId\n", "{1}\t{0}\n"),
        (NUMBERS, "Our team\n\nmentor,pupil\n", "{},{}\n"),
        (NUMBERS, "Exported,Monday\n\nsource,target\n", "{},{}\n"),
        (NUMBERS, ",mentor,pupil\n", "{i},{},{}\n"),
        (NUMBERS, "#,mentor,pupil\n", "{n},{},{}\n"),
        (NUMBERS, "index,mentor,pupil\n", "{i},{},{}\n"),
        (NUMBERS, "#mentor,pupil\n", "{},{}\n"),
        (NUMBERS, "day,from_user_id,userTo\n", "1,{},{}\n"),
        (NUMBERS, "Friends, March\n\nmentor,pupil\n", "{},{}\n"),
        (NUMBERS, "2024,report\n\nsource,target\n", "{},{}\n"),
        (NUMBERS, "source,target\n------,------\n", "{},{}\n"),
        (NUMBERS, "| source | target |\n|---|:--|\n", "| {} | {} |\n"),
        (NUMBERS, ",0,1\n", "{i},{},{}\n"),
        (NUMBERS, "Unnamed: 0,mentor,pupil\n", "{i},{},{}\n"),
        (NUMBERS, "source,itemId,userId\n", "web,{1},{0}\n"),
    ],
)
def test_every_layout_gives_the_same_edges(pairs, any_parser, edges, head, row):
    assert pairs(text(edges, head, row), bipartite=True) == edges


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_bom_names_the_encoding(pairs, encoding):
    content = text(PEOPLE, "source,target\n", "{},{}\n").encode(encoding)
    assert pairs(content) == pairs(content, encoding="cp1252") == PEOPLE


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_other_encodings_are_never_guessed(pairs, encoding):
    content = text(PEOPLE, "source,target\n", "{},{}\n").encode(encoding)
    with pytest.raises(InvalidInput, match="encoding") as refusal:
        pairs(content)
    assert refusal.value.field == "encoding"
    assert pairs(content, encoding=encoding) == PEOPLE


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("e", "line 6, .* has no id"),
        (" ,e", "line 6, .* has no id"),
        ("# a note", "line 6, .* has no id"),
        ("Ng, Ana,e", "line 6 has 3 cells"),
        ('e,"f', "line 6 opens a quote"),
        ('e,"\nf,"', "line 6 opens a quote"),
        ('"e"f,g', "line 6 opens a quote"),
        ("e," + "f" * 1001, "line 6, .* has an id of over"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(pairs, any_parser, row, cause):
    with pytest.raises(InvalidInput, match=cause):
        pairs(f"source,target\na,b\nb,c\n\nc,d\n{row}\nx,y\n")


@pytest.mark.parametrize(
    "content",
    ["ana,bo\ncy,di\n", "0,1\nana,bo\n", "#rust,#go\n#go,c\n", "#7,8\n1,2\n"],
)
def test_a_first_row_that_could_be_either_needs_header(pairs, content):
    with pytest.raises(InvalidInput) as refusal:
        pairs(content)
    assert refusal.value.field == "header"
    assert (len(pairs(content, header=False)), len(pairs(content, header=True))) == (2, 1)


@pytest.mark.parametrize(
    ("row", "separator", "edge"),
    [
        ("Ng, Ana;Li, Bo", "semicolon", ("Ng, Ana", "Li, Bo")),
        ("auth0|1,auth0|2", "comma", ("auth0|1", "auth0|2")),
        ("a b 1,5", "space", ("a", "b")),
        ("ana bo    friend", "space", ("ana", "bo")),
    ],
)
def test_two_possible_separators_need_the_option(pairs, row, separator, edge):
    with pytest.raises(InvalidInput) as refusal:
        pairs(f"{row}\n" * 2, header=False)
    assert refusal.value.field == "separator"
    assert pairs(f"{row}\n", header=False, separator=separator) == [edge]


@pytest.mark.parametrize("row", ["{}\t{}\tx, y\n", "{};{};2,5\n", "{},{},12:00 noon\n"])
def test_the_separator_shows_without_a_header(pairs, row):
    assert pairs(text(PEOPLE, "", row), header=False) == PEOPLE


def test_the_commas_in_what_networkx_adds_separate_nothing(pairs):
    assert pairs("a b {'x': 1, 'y': 2}\n" * 2, header=False) == [("a", "b")] * 2


def test_a_kind_of_tie_beside_the_ids_makes_no_header(pairs):
    with pytest.raises(InvalidInput) as refusal:
        pairs("ana,bo,friend\nbo,cy,foe\n")
    assert refusal.value.field == "header"


def test_columns_are_picked_by_name_or_number(pairs):
    content = "when,Mentor,Pupil\nmay,ana,bo\n"
    assert pairs(content, source="pupil", target="MENTOR") == [("bo", "ana")]
    assert pairs(content, source=2, target=3, header=True) == [("ana", "bo")]
    with pytest.raises(InvalidInput, match="'coach', but the table has"):
        pairs(content, source="coach", target="pupil")


def test_the_reading_tells_what_was_done(edge_file):
    file = edge_file("# note\nTitle\n\nuser;item;rating\na;b;1\n;;\nc;d;4,5\n", True, min_weight=2)
    assert (file.all_rows.sources.to_pylist(), file.all_rows.weights.tolist()) == (
        ["a", "c"],
        [1, 4.5],
    )
    assert file.reading.columns == {"source": "user", "target": "item", "weight": "rating"}
    assert file.reading.skipped == {"comment": 1, "title": 1, "blank": 2}
    assert (file.reading.separator, file.reading.header) == (";", True)


@pytest.mark.parametrize(
    ("content", "options", "field"),
    [
        ("1 2 1\n2 3 0\n", {}, "min_weight"),
        ("1;2;1\n2;3;-0,5\n", {}, "min_weight"),
        ("1,2,1\n", {"min_weight": 2}, "min_weight"),
        ("1,2\n", {"min_weight": 2}, "weight"),
        ("1,2,3\n2,3,high\n", {"min_weight": 2}, "weight"),
        ("source;target;weight\n1;2;1,500\n", {"min_weight": 2}, "decimal"),
        ("target,weight,day\n1,2,3\n", {}, "source"),
        ("1 -> 2\n2 -> 3\n", {}, "source"),
        ("source;target;weight\n1;2;1.500\n", {"min_weight": 2}, "decimal"),
        ("source\na\n", {}, "target"),
        ("town,user,shop\n1,2,3\n", {}, "target"),
        ("source,target\n", {}, None),
        ("\n \n", {}, None),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(pairs, content, options, field):
    with pytest.raises(InvalidInput) as refusal:
        pairs(content, **options)
    assert refusal.value.field == field


def test_a_file_past_the_limit_is_refused(pairs):
    with pytest.raises(TooLarge):
        pairs("1,2\n" * 10, max_bytes=39)


def test_a_last_row_that_was_cut_is_refused(pairs, any_parser):
    whole = "source,target,day\n" + "10,20,mon\n" * 5
    assert len(pairs(whole.rstrip())) == 5
    with pytest.raises(InvalidInput, match=r"line 7 .* cut short"):
        pairs(whole + "10,2")


def test_a_first_row_without_its_id_is_no_header(pairs):
    with pytest.raises(InvalidInput, match="line 1"):
        pairs(",5,3\n1,2,3\n")


def test_spaces_cannot_leave_an_attribute_out(groups):
    with pytest.raises(InvalidInput, match="line 3 has 2 cells"):
        groups("id gender city\n1 f rome\n2 oslo\n")


def test_quotes_keep_a_separator_in_an_id(pairs, any_parser):
    for separator in "::", " ", "\t":
        rows = f"source{separator}target\n" + f'"a::b"{separator}"c\td e"\n' * 4
        assert pairs(rows) == [("a::b", "c\td e")] * 4


@pytest.mark.parametrize("separator", ["::", "  ", ","])
def test_two_stray_quotes_do_not_join_rows(pairs, separator):
    with pytest.raises(InvalidInput, match="line 2 opens a quote"):
        pairs('source|target\na|"b\nc|d"\n'.replace("|", separator))


def test_a_quote_may_be_escaped_with_a_backslash(pairs, any_parser):
    head = '"source";"target"\n' + '"a";"b"\n' * 6
    assert pairs(head + '"a";"5\\""\n"say \\"hi\\"";"c"\n')[6:] == [("a", '5"'), ('say "hi"', "c")]
    assert pairs(head + '"C:\\";"D:\\"\n')[6:] == [("C:\\", "D:\\")]


def test_lines_are_counted_through_cells_that_span_them(pairs, any_parser):
    with pytest.raises(InvalidInput, match="line 26,"):
        pairs("source,target,note\n" + 'a,b,"one\n\ntwo"\n' * 8 + "c,,d\n")


@pytest.mark.parametrize("id", ["1.23457E+15", "#N/A", "#REF!"])
def test_an_id_that_a_spreadsheet_spoiled_is_refused(pairs, id):
    with pytest.raises(InvalidInput, match=r"line 3, .* export ids as text"):
        pairs(f"source,target\na,b\nc,{id}\n")


@pytest.mark.parametrize("row", ["{},{}\n", '"{}","{}"\r\n', " {}   {}\n", "{}::{}::5\n"])
def test_regular_text_takes_no_python_for_each_row(edge_file, row):
    def calls(copies):
        with cProfile.Profile() as profile:
            assert edge_file(text(NUMBERS, "", row) * copies).rows == 5 * copies
        return pstats.Stats(profile).total_calls

    assert calls(20_000) < calls(10_000) + 10_000


def test_short_rows_under_a_wide_header_are_bounded(pairs):
    with pytest.raises(TooLarge):
        pairs("source,target" + ",x" * 10_000 + "\n" + "a,b\n" * 100_000)
