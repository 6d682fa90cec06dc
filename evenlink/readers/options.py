"""The options of an upload. They validate from form strings and from Python values alike."""

import codecs
import csv
import io
import json
import re
from datetime import UTC, datetime
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    WithJsonSchema,
    model_validator,
)

from evenlink.limits import MAX_GROUPS, MAX_UNCERTAIN_GROUPS

FileFormat = Literal[
    "csv", "adjlist", "xlsx", "parquet", "jsonl", "json", "mtx", "gml", "graphml", "gexf"
]
TIME_FORMATS = ("seconds", "milliseconds", "excel", "counter", "iso", "day_first", "month_first")
PropertyType = Literal["text", "number", "boolean", "date"]
Separator = Literal[",", ";", "\t", "|", " ", "::"]
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
COLUMN_OPTIONS: tuple[str, ...] = (
    "source",
    "node",
    "target",
    "weight",
    "time",
    "type",
    "request",
    "rank",
)
COLUMN_OPTIONS += ("id", "columns")
FORMAT_NAMES = {"tsv": "csv", "txt": "csv", "xls": "xlsx", "ods": "xlsx", "ndjson": "jsonl"}


def is_text_encoding(name: str) -> bool:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        return False
    # Python's codecs for domain names and for its own source are no encodings of files.
    return not re.search("idna|punycode|escape|undefined", codecs.lookup(name).name)


def _known_encoding(name: str) -> str:
    if not is_text_encoding(name):
        raise ValueError("name a text encoding, such as utf-8, utf-16 or cp1252")
    return name


def _known_time_format(format: str) -> str:
    if format in TIME_FORMATS:
        return format
    try:
        moment = datetime(2001, 2, 3, tzinfo=UTC)
        has_year = datetime.strptime(moment.strftime(format), format).year == moment.year
    except (ValueError, re.error):
        has_year = False
    if not has_year:
        raise ValueError(f"give {', '.join(TIME_FORMATS)}, or a pattern with a year, like %y/%m/%d")
    return format


def _also(names: dict[str, str]) -> BeforeValidator:
    """Takes these other names for a choice, and any letter case."""
    return BeforeValidator(lambda value: value and names.get(text := str(value).lower(), text))


def _split(value: Any) -> Any:
    """A form gives a list as one string with commas, which FastAPI wraps in a list."""
    if isinstance(value, str | int):
        value = [value]
    if not isinstance(value, list | tuple):
        return value
    if len(value) != 1 or not isinstance(value[0], str):
        return list(value)
    try:
        return next(csv.reader(value, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError("give the entries on one line, with commas between them") from error


def _parse_json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        raise ValueError('give a JSON object, such as {"age": 5}') from error


def _rising(edges: list[float]) -> list[float]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("list the numbers in rising order, each once")
    return edges


TimeFormat = Annotated[
    Annotated[str, Field(max_length=100), AfterValidator(_known_time_format)] | None,
    Field(
        description="Settles a time such as `1/2/2024`: `day_first`, `month_first`, `iso`, "
        "`seconds`, `milliseconds`, `excel`, `counter`, or a pattern such as `%y/%m/%d`."
    ),
]
Texts = Annotated[list[str] | None, BeforeValidator(_split)]
Quantiles = Annotated[int, Field(ge=2, le=MAX_GROUPS)]
BinEdges = Annotated[list[FiniteFloat], Field(max_length=MAX_GROUPS - 1), AfterValidator(_rising)]
ChanceColumns = Annotated[list[str], Field(min_length=2, max_length=MAX_UNCERTAIN_GROUPS)]
Value = TypeVar("Value")
JsonObject = Annotated[
    dict[str, Value] | None,
    BeforeValidator(_parse_json),
    WithJsonSchema({"type": "string"}, mode="validation"),
]


class FileOptions(BaseModel):
    """How to open a file. A column is given by its name, or by its number from 1."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    takes_lists: ClassVar[bool] = True

    format: Annotated[FileFormat | None, _also(FORMAT_NAMES)] = Field(
        None, description="The file's format, by default told from its content."
    )
    member: str | None = Field(None, description="The file to read, in an archive of several.")
    sheet: str | None = Field(
        None, description="The name or number of the sheet to read, in a workbook of several."
    )
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = Field(
        None, description="The encoding of text that is not UTF-8 and has no BOM, such as `cp1252`."
    )
    separator: Annotated[Separator | None, _also(SEPARATOR_NAMES | {"\\t": "\t"})] = Field(
        None,
        description="What separates cells: `comma`, `semicolon`, `tab`, `pipe`, `space` or `::`.",
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, where a number such as `1,234` could be read two ways."
    )
    quotes: bool = Field(True, description="False if a quote in text is an ordinary character.")
    header: bool | None = Field(None, description="Whether the first row names the columns.")
    skip_lines: int | None = Field(None, ge=0, description="How many lines stand above the table.")
    skip_incomplete: bool = Field(False, description="Drop and count rows that lack an id or time.")

    def asked_columns(self) -> list[str]:
        """The columns that any option picks."""
        values = (getattr(self, option, None) for option in COLUMN_OPTIONS)
        lists = (value if isinstance(value, list) else [value] for value in values)
        return [name for names in lists for name in names if name]

    def nested_fields(self) -> list[str]:
        """Those of them that may lie inside a record, as `properties.id` does."""
        return [name for name in self.asked_columns() if "." in name]

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, form: Any) -> Any:
        """A browser sends the fields that were left empty too."""
        if not isinstance(form, dict):
            return form
        blank = {name for name in cls.model_fields if form.get(name) in ("", [""])}
        return {name: value for name, value in form.items() if name not in blank}


class GroupOptions(FileOptions):
    """How the values of sensitive attributes become groups."""

    columns: Texts = Field(
        None,
        description="The sensitive attributes, such as `age,gender`. By default, every column "
        "of an attribute file but the id, and no node attribute of a graph file.",
    )
    bins: JsonObject[BinEdges | Quantiles] = Field(
        None,
        description='JSON that groups numbers. In `{"age": [18, 25]}` each number opens a group, '
        '`{"age": 5}` makes five quantiles, and `{"age": []}` keeps each number as a group.',
    )
    merge: JsonObject[dict[str, list[str]]] = Field(
        None,
        description='JSON that makes labels one group, such as `{"age": {"young": [18, 25]}}`.',
    )
    missing: Texts = Field(
        None, description="Further labels that mean missing, such as `NA`. `?` adds none."
    )


class EventOptions(FileOptions):
    """What edges and impressions have in common."""

    target: str | None = Field(None, description="The column of targets, or items.")
    time: str | None = Field(None, description="The column of times, or `none`.")
    time_format: TimeFormat = None


class NodeOptions(FileOptions):
    """What attributes and a catalogue have in common."""

    id: str | None = Field(None, description="The column of node ids.")
    names: Texts = Field(None, description="Names for the first columns, such as `id,age,gender`.")


class EdgeOptions(EventOptions, GroupOptions):
    """How to read a file of edges. Columns that are not given are found by their names.

    Args:
        **options: An upload's, which each field and docs/files.md describe.

    Example:
        >>> import pyarrow as pa
        >>> from evenlink.readers import EdgeOptions, read_edges
        >>> table = pa.table({"from": ["ana"], "to": ["bo"]})
        >>> read_edges(table, EdgeOptions(source="to", target="from")).all_rows.sources.to_pylist()
        ['bo']
    """

    source: str | None = Field(None, description="The column of sources, or users.")
    weight: str | None = Field(None, description="The column of weights, or `none`.")
    type: str | None = Field(None, description="The column of event types, for `weights`.")
    weights: JsonObject[FiniteFloat] = Field(
        None, description='JSON with each type\'s weight, such as `{"view": 1, "purchase": 5}`.'
    )
    min_weight: FiniteFloat | None = Field(
        None,
        description="A row that weighs less is no edge, and unless it weighs 0 it counts as seen. "
        "Needed if any weight is 0 or below.",
    )
    id: str | None = Field(
        None, description="In a graph file, a node attribute to use as the id, such as `label`."
    )
    matrix: bool | None = Field(None, description="Whether the table is an adjacency matrix.")
    same_nodes: bool = Field(
        False, description="Read one kind of node, though the file speaks of users and items."
    )

    @model_validator(mode="after")
    def _one_source_of_weights(self) -> "EdgeOptions":
        if (self.type and not self.weights) or (self.weights and self.weight):
            raise ValueError("give either `weight`, or `type` with `weights`")
        return self


class AttributeOptions(NodeOptions, GroupOptions):
    """How to read a file of sensitive attributes.

    Args:
        **options: An upload's, which each field and docs/files.md describe.

    Example:
        >>> from evenlink.readers import AttributeOptions, read_attributes
        >>> table = {"age": {"ana": 17, "bo": 40}}
        >>> found = read_attributes(table, AttributeOptions(bins={"age": [18]}))
        >>> found.attributes.labels["age"].to_pylist()
        ['under 18', '18 and over']
    """

    takes_lists: ClassVar[bool] = False

    probabilities: JsonObject[ChanceColumns] = Field(
        None,
        description='JSON for attributes of chances. In `{"ethnicity": ["a", "b", "c"]}` each '
        "column is a group, and holds each node's chance of being in it.",
    )

    @property
    def chance_columns(self) -> list[str]:
        """The columns that `probabilities` names."""
        return [name for names in (self.probabilities or {}).values() for name in names]

    def asked_columns(self) -> list[str]:
        return super().asked_columns() + self.chance_columns


class CatalogOptions(NodeOptions):
    """How to read a catalogue."""

    columns: Texts = Field(None, description="The properties. By default, all but the id.")
    missing: Texts = Field(None, description="Further values that mean missing, such as `NA`.")
    separators: JsonObject[Annotated[str, Field(min_length=1)]] = Field(
        None, description='JSON for cells with several values, such as `{"genres": "|"}`.'
    )
    types: JsonObject[PropertyType] = Field(
        None, description='JSON that overrides what the values show, such as `{"isbn": "text"}`.'
    )
    time_format: TimeFormat = None


class ImpressionOptions(EventOptions):
    """How to read a log of what was shown. Columns that are not given are found by their names."""

    request: Texts = Field(None, description="The column, or several, that tell lists apart.")
    node: str | None = Field(None, description="The column of those who were shown the lists.")
    rank: str | None = Field(
        None, description="The column of places in a list, or `order` for the order of its rows."
    )
    first_rank: int = Field(1, ge=0, le=1, description="The rank of a list's first place.")
    surface_column: str | None = Field(
        None, description="The column of the places where lists were shown, or `none`."
    )


Options = EdgeOptions | AttributeOptions | CatalogOptions | ImpressionOptions
