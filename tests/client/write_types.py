"""Write the client's types from the OpenAPI document: `python -m tests.client.write_types`.

datamodel-code-generator 0.118 was tried in its place. It mirrors the schemas, which is not what the
client's methods need:

- `Unpack` takes one dictionary of an operation's options: its query, its form and each kind of its
  body together, less the method's own arguments. The generator writes these apart.
- An answer always has every key, but the generator marks those with a default as `NotRequired`.
- A request takes arrays, frames and generators, which are no `Sequence` or `tuple`.

Reshaping the document for it would take most of this file.
"""

import json
import keyword
import tempfile
from pathlib import Path

from tests.support.service import Service, answer

TYPES = Path(__file__).parents[2] / "client/evenlink_client/types.py"
HEADER = '''"""Answers, and each operation's options, as the service's OpenAPI document has them.

`python -m tests.client.write_types` writes this file.
"""

# fmt: off
# ruff: noqa: E501

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

from narwhals.typing import IntoDataFrame
'''
SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}


def operations(document):
    for path, by_method in document["paths"].items():
        for method, operation in by_method.items():
            yield method.upper(), path, operation


def options_name(operation):
    return operation["summary"].replace(" ", "") + "Options"


def union(types):
    members = dict.fromkeys(types)
    return "Any" if "Any" in members else " | ".join(members)


class Writer:
    """`sent` marks the types of requests, whose keys are optional and whose values are looser."""

    def __init__(self, document):
        self.schemas = document["components"]["schemas"]
        self.classes = {}

    def resolved(self, schema):
        return self.schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def type_of(self, schema, sent):
        if schema in ({}, True):
            return "Any"
        if "$ref" in schema and "properties" in self.resolved(schema):
            return self.named(schema, sent)
        schema = self.resolved(schema)
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return union(self.type_of(choice, sent) for choice in choices)
        if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
            shown = (json.dumps(each) if isinstance(each, str) else str(each) for each in values)
            return f"Literal[{', '.join(shown)}]"
        if schema.get("type") == "array":
            entries = schema.get("prefixItems") or [schema.get("items", {})]
            entry = union(self.type_of(each, sent) for each in entries)
            if not sent:
                return f"list[{entry}]"
            holds_pairs = entry.startswith("Iterable[str | int]")
            return f"Iterable[{entry}]" + " | IntoDataFrame" * holds_pairs
        if schema.get("type") == "object":
            value = self.type_of(schema.get("additionalProperties", {}), sent)
            return f"Mapping[Any, {value}]" if sent else f"dict[str, {value}]"
        return SCALARS.get(schema.get("type"), "Any")

    def named(self, reference, sent):
        schema = self.resolved(reference)
        name = reference["$ref"].rpartition("/")[2].replace("_", "") + "Input" * sent
        if name not in self.classes:
            self.classes[name] = None
            fields = {key: self.type_of(each, sent) for key, each in schema["properties"].items()}
            self.classes[name] = fields, sent
        return name

    def add_answers(self, operation):
        for response in operation["responses"].values():
            for media in response.get("content", {}).values():
                schema = media.get("schema", {})
                properties = self.resolved(schema).get("properties", {})
                is_page = properties.keys() == {"items", "next"}
                self.type_of(properties["items"] if is_page else schema, sent=False)

    def add_options(self, operation):
        """All that the operation takes but need not be given."""
        query = [each for each in operation.get("parameters", []) if each["in"] == "query"]
        found = [(each["name"], each["schema"], True) for each in query if not each["required"]]
        for kind, media in operation.get("requestBody", {}).get("content", {}).items():
            for form in self.forms(media["schema"]):
                for key, schema in form["properties"].items():
                    # A required field is an argument of the method, but may need its type.
                    self.type_of(schema, sent=True)
                    if key not in form.get("required", []) or key == "method":
                        found.append((key, schema, kind != "application/json"))
        types = {}
        for key, schema, is_text in found:
            types.setdefault(key, []).append(self.type_of(schema, sent=True))
            if is_text and "JSON" in schema.get("description", ""):
                types[key].insert(0, "Mapping[str, Any]")
        self.classes[options_name(operation)] = {k: union(each) for k, each in types.items()}, True

    def forms(self, schema):
        schema = self.resolved(schema)
        if "properties" in schema:
            yield schema
        for choice in schema.get("anyOf", []) + schema.get("oneOf", []):
            yield from self.forms(choice)

    def text(self):
        parts = [HEADER]
        for name, (fields, sent) in sorted(self.classes.items()):
            # The order of fields that features register depends on the order of imports.
            fields = dict(sorted(fields.items()))
            total = ", total=False" * sent
            if any(map(keyword.iskeyword, fields)):
                parts.append(f'{name} = TypedDict("{name}", {fields}{total})  # noqa: UP013\n')
            else:
                lines = "".join(f"    {key}: {kind}\n" for key, kind in fields.items())
                parts.append(f"class {name}(TypedDict{total}):\n{lines}")
        return "\n\n".join(parts)


def types_of(document):
    writer = Writer(document)
    code = "".join(path.read_text() for path in TYPES.parent.rglob("*.py"))
    for _, _, operation in operations(document):
        writer.add_answers(operation)
        if f"types.{options_name(operation)}" in code:
            writer.add_options(operation)
    return writer.text()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), "--no-worker") as service:
        TYPES.write_text(types_of(answer(service.http.get("/openapi.json"))))
