"""A row of the table from which both the routes and the OpenAPI description are made."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from dent8.core.errors import Code
from dent8.remote.wire import Failure, project_path
from dent8.server.replies import JSON, REFUSED, STATUSES
from dent8.version import __version__

PROJECT = project_path("{project}")
_DIGITS = {"project": 64, "read": 32}
_REFERENCE = "#/components/schemas/{name}"
Shape = type | dict[str, Any]  # a type that msgspec decodes, or a JSON schema


class Endpoint(msgspec.Struct, frozen=True):
    name: str
    method: str
    path: str
    summary: str
    handle: Callable[[Request], Awaitable[Response]]
    takes: Shape | None = None
    gives: Shape | None = None  # None for plain text

    @property
    def route(self) -> Route:
        return Route(self.path, self.handle, methods=[self.method], name=self.name)


def openapi(endpoints: Iterable[Endpoint]) -> dict[str, Any]:
    components: dict[str, Any] = {}

    def content(shape: Shape | None) -> dict[str, Any]:
        if shape is None:
            return {"text/plain": {"schema": {"type": "string"}}}
        if isinstance(shape, dict):
            return {JSON: {"schema": shape}}
        (schema,), named = msgspec.json.schema_components([shape], ref_template=_REFERENCE)
        components.update(named)
        return {JSON: {"schema": schema}}

    meanings = {status: ", ".join(codes) for status, codes in STATUSES.items()}
    meanings[REFUSED] = f"Any other code, such as {Code.INSUFFICIENT_AUTHORITY}"
    refusals = {
        str(status): {"description": meaning, "content": content(Failure)}
        for status, meaning in sorted(meanings.items())
    }
    paths: dict[str, dict[str, Any]] = {}
    for endpoint in endpoints:
        done = {"description": "Done", "content": content(endpoint.gives)}
        described = {
            "operationId": endpoint.name,
            "summary": endpoint.summary,
            "parameters": [_hex(name) for name in _DIGITS if f"{{{name}}}" in endpoint.path],
            "responses": {"200": done, **refusals},
            "security": [{"token": []}] if endpoint.path.startswith(PROJECT) else [],
        }
        if endpoint.takes:
            described["requestBody"] = {"content": content(endpoint.takes)}
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = described
    token = {"type": "http", "scheme": "bearer", "description": "Not needed on the Unix socket."}
    return {
        "openapi": "3.1.0",
        "info": {"title": "dent8", "version": __version__},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": token}},
    }


def _hex(name: str) -> dict[str, Any]:
    schema = {"type": "string", "pattern": f"^[0-9a-f]{{{_DIGITS[name]}}}$"}
    return {"name": name, "in": "path", "required": True, "schema": schema}
