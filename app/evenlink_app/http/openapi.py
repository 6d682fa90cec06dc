"""Finish the OpenAPI document: the key, each route's scope, and errors as they really are."""

import json
from typing import Any

from fastapi import FastAPI

from evenlink_app.http.problems import MEDIA_TYPE, Problem


def complete(app: FastAPI) -> None:
    generate = app.openapi

    def document() -> dict[str, Any]:
        return app.openapi_schema or _completed(generate())

    app.openapi = document  # type: ignore[method-assign]


def _completed(document: dict[str, Any]) -> dict[str, Any]:
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    components["schemas"]["Problem"] = Problem.model_json_schema()
    del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
    for schema in components["schemas"].values():
        if "x-example" in schema:
            schema["examples"] = [json.loads(schema.pop("x-example"))]
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for operations in document["paths"].values():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            for status, meaning in ("4XX", "Refused, and nothing changed."), ("5XX", "A fault."):
                operation["responses"][status] = {"description": meaning, "content": content}
            values = operation.pop("x-most-values", None)
            if values and "application/json" in operation.get("requestBody", {}).get("content", {}):
                operation["requestBody"]["description"] = f"At most {values:,} JSON values."
            if scope := operation.get("x-scope"):
                scopes = " and ".join(f"`{each}`" for each in scope.split())
                operation["description"] = f"{operation.get('description', '')}\n\nScope: {scopes}."
    return document
