import pytest
from pydantic import ValidationError

from evenlink.readers import AttributeOptions, EdgeOptions


def test_form_strings_and_python_values_agree():
    natural = AttributeOptions(columns=["age", "a,b"], bins={"age": [18, 25], "x": 5}, header=True)
    for columns in 'age, "a,b"', ['age,"a,b"']:
        form = {"columns": columns, "bins": '{"age": [18, 25], "x": 5}', "header": "true"}
        assert AttributeOptions(**form) == natural
    assert EdgeOptions(source=1, min_weight="1", separator="tab") == EdgeOptions(
        source="1", min_weight=1.0, separator="\t"
    )


def test_a_blank_field_is_one_not_given():
    assert EdgeOptions(header="", bins="", missing=[""], format="") == EdgeOptions()


@pytest.mark.parametrize(
    "options",
    [
        {"bins": "age"},
        {"bins": '{"age": [25, 18]}'},
        {"bins": '{"age": 1}'},
        {"bins": '{"age": [NaN]}'},
        {"encoding": "klingon"},
        {"encoding": "zlib"},
        {"min_weight": "nan"},
        {"columns": "a\nb"},
        {"time_format": "dayfirst"},
        {"time_format": "%d/%m"},
        {"sorce": "a"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValidationError):
        EdgeOptions(**options)
