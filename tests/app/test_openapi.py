import re

import pytest
from jsonschema import Draft202012Validator

from tests.support.service import answer, refusal


@pytest.fixture(scope="module")
def document(service):
    return answer(service.client(None).get("/openapi.json"))


def examples(document, schema):
    """Those of the schema, of the one that it refers to, or of its alternatives or page items."""
    if "$ref" in schema:
        return examples(document, document["components"]["schemas"][schema["$ref"].split("/")[-1]])
    if "examples" in schema:
        return [(schema, example) for example in schema["examples"]]
    inner = schema.get("oneOf", []) + schema.get("anyOf", [])
    if "next" in schema.get("properties", {}):
        inner = [schema["properties"]["items"]["items"]]
    return [pair for each in inner for pair in examples(document, each)]


def test_every_route_has_a_valid_example(document):
    for path, operations in document["paths"].items():
        for operation in operations.values():
            parts = [part for status, part in operation["responses"].items() if status < "204"]
            for part in [*parts, operation.get("requestBody", {})]:
                content = part.get("content", {})
                if not content or "multipart/form-data" in content:
                    continue
                if any("example" in media for media in content.values()):
                    continue
                found = examples(document, content["application/json"]["schema"])
                assert found, path
                for schema, example in found:
                    whole = schema | {"components": document["components"]}
                    Draft202012Validator(whole).validate(example)


def test_the_docs_page_is_open_and_loads_nothing_from_elsewhere(service):
    anyone = service.client(None)
    sources = re.findall(r'(?:src|href)="([^"]+)"', anyone.get("/docs").text)
    assert sources and all(s.startswith("/") and anyone.get(s).is_success for s in sources)


def test_unknown_routes(service):
    refusal(service.client(None).get("/v1/nothing"), 401)
    refusal(service.http.get("/v1/nothing"), 404)
    refusal(service.http.patch("/v1/graphs"), 405)
    refusal(service.http.get("/v1/jobs/%00"), 404)


def test_no_description_holds_an_example_in_python(document):
    schemas = document["components"]["schemas"]
    assert [name for name, schema in schemas.items() if ">>>" in str(schema)] == []
