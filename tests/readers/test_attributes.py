import pytest

from evenlink.errors import InvalidInput
from evenlink.readers import Labelling

AGES = "id,age\n" + "".join(f"n{age},{age}\n" for age in range(10, 50))


def test_labels_are_trimmed_and_folded(groups):
    content = "Gender;ID\n F;1\nf ;2\nStraße;3\n?;4\n;5\nN/A;6\nNone;7\n1.0;8\nF;1\n"
    labels = ["f", "f", "strasse", None, None, None, "none", "1"]
    assert groups(content) == {"gender": dict(zip("12345678", labels, strict=True))}


def test_labels_that_look_alike_are_one_group(groups):
    content = "id,area\n1,Île Nord\n2,I\u0302le\u00a0 nord\n"
    assert set(groups(content)["area"].values()) == {"île nord"}


def test_names_supply_a_header(groups):
    content = "ana|30|user\nbo|40|admin\n"
    assert groups(content, names="id,age,role", columns="role") == {
        "role": {"ana": "user", "bo": "admin"}
    }
    assert groups("1,x\n2,y\n") == {"column_2": {"1": "x", "2": "y"}}


def test_an_unnamed_index_holds_the_ids_when_asked(groups):
    assert groups(",region\n7,EU\n8,AS\n", id=1) == {"region": {"7": "eu", "8": "as"}}


def test_na_is_missing_or_a_group_as_asked(groups):
    content = "id,region\n1,EU\n2,NA\n"
    assert groups(content, missing="NA")["region"]["2"] is None
    assert groups(content, missing="?")["region"]["2"] == "na"


def test_each_number_of_bins_opens_a_group(groups):
    ages = groups(AGES + "x,-1\ny,?\n", bins={"Age": [18, 25.5]}, missing="-1")["age"]
    assert [ages[node] for node in ("n17", "n18", "n25", "n26", "x", "y")] == [
        *("under 18", "18 to under 25.5", "18 to under 25.5", "25.5 and over", None, None)
    ]


def test_quantiles_are_even_and_an_empty_list_keeps_numbers(attribute_file, groups):
    assert attribute_file(AGES, bins={"age": 4}).attributes.rules.bins == {"age": [20, 30, 40]}
    assert len(set(groups(AGES, bins={"age": []})["age"].values())) == 40


def test_later_values_are_labelled_as_the_upload_was(attribute_file):
    table = attribute_file(AGES, bins={"age": 4}, missing="NA,-1").attributes
    rules = Labelling.model_validate_json(table.rules.model_dump_json())
    for kind in int, float, str:
        labels = [rules.label("Age", kind(age)) for age in range(10, 50)]
        assert labels == table.labels["age"].to_pylist()
    assert [rules.label("age", value) for value in (None, "na", -1, " ")] == [None] * 4
    assert [rules.label("other", value) for value in (True, 2.0, " É ")] == ["true", "2", "é"]
    with pytest.raises(InvalidInput, match="not a number"):
        rules.label("age", "old")


@pytest.mark.parametrize(
    ("content", "options", "cause", "field"),
    [
        ("id,sex\n1,f\n2,m\n1,m\n", {}, "line 2 and line 4 .* 'sex'", "columns"),
        ("id,region\n1,EU\n2,NA\n", {}, "line 3, .* is NA", "missing"),
        (AGES, {}, "'age' holds over 32", "bins"),
        (AGES + "x,old\n", {}, "'age' holds over 32", "bins"),
        (AGES + "x,old\n", {"bins": {"age": 2}}, "line 42, .* is not a number", "missing"),
        (AGES, {"bins": {"height": 2}}, "height", "bins"),
        ("id,city\n" + "".join(f"{i},c{i}\n" for i in range(257)), {}, "'city'", "columns"),
        ("id,a+b\n1,x\n", {}, "intersection", "names"),
        ("id,sex,Sex\n1,f,m\n", {}, "two columns", "columns"),
        ("1,f\n", {"names": "id,sex,age"}, "3 names", "names"),
        (",name,sex\n7,ana,f\n9,bo,m\n", {}, "1 or 2 name", "id"),
        ("id,sex\n1,f\n2,#REF!\n", {}, "line 3, .* is #REF!", "missing"),
        ("staff,job_id,sex\n7,3,f\n", {}, "1 staff or 2 job_id", "id"),
        ("sex,staff_id\nf,3\n", {}, "1 sex or 2 staff_id", "id"),
        ("id,sex\n,f\n", {}, "line 2, .* has no id", "skip_incomplete"),
        ("id,sex\n", {}, "no rows", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_its_cause(groups, content, options, cause, field):
    with pytest.raises(InvalidInput, match=cause) as refusal:
        groups(content, **options)
    assert refusal.value.field == field


def test_full_width_letters_make_no_group_of_their_own(groups):
    assert set(groups("id,sex\n1,f\n2,\uff46\n3,\uff26\n")["sex"].values()) == {"f"}


def test_labels_are_merged_before_a_nodes_rows_are_compared(groups):
    content = "id,sex,age\n1,F,18\n1,female,25.0\n2,M,35\n3,?,25\n"
    merge = {"Sex": {"Female": ["f"]}, "3": {"young": [18, 25, 1]}}
    assert groups(content, merge=merge) == {
        "sex": {"1": "female", "2": "m", "3": None},
        "age": {"1": "young", "2": "35", "3": "young"},
    }


def test_merged_codes_count_as_their_groups(groups):
    content = "id,district\n" + "".join(f"n{n},{n}\n" for n in range(400))
    regions = {f"{1000 + n}": list(range(n, 400, 40)) for n in range(40)}
    found = groups(content, merge={"district": regions})["district"]
    assert found == {f"n{n}": f"{1000 + n % 40}" for n in range(400)}


@pytest.mark.parametrize(
    ("merge", "more", "cause"),
    [
        ({"a": [10], "b": [10]}, {}, "'10' in two groups"),
        ({"a": ["b"], "b": [10]}, {}, "'b' in two groups"),
        ({"other": [10, "unknown"]}, {}, "means a missing value"),
        ({"young": [8]}, {"bins": {"age": []}}, "none of the labels"),
        ({"young": [10]}, {"bins": {"age": [18]}}, "no labels"),
    ],
)
def test_a_merge_that_cannot_do_as_it_says_is_refused(groups, merge, more, cause):
    with pytest.raises(InvalidInput, match=cause) as refused:
        groups(AGES, merge={"age": merge}, **more)
    assert refused.value.field == "merge"


def test_a_refusals_first_choice_settles_it(groups):
    for content in AGES, "id,region\n1,EU\n2,NA\n":
        with pytest.raises(InvalidInput) as refused:
            groups(content)
        assert groups(content, **{refused.value.field: refused.value.choices[0]})
