"""Keeps the numbers of a tool call's `value` as the client wrote them.

The SDK parses a message before any handler sees it, and `3.10` would arrive as 3.1. So each message
is read here first, and a `value` that is not a string is put in the form that the tools' schema
asks for: its JSON as a string, with `is_json`.
"""

from collections.abc import AsyncIterable, AsyncIterator

import msgspec
from msgspec import Raw

from dent8.core.body import Value

_members = msgspec.json.Decoder(dict[str, Raw]).decode


def keep_numbers(message: bytes) -> bytes:
    """Any other message is left for the SDK to answer, a malformed one too."""
    try:
        request = _members(message)
        if msgspec.json.decode(request["method"]) != "tools/call":
            return message
        params = _members(request["params"])
        arguments = _members(params["arguments"])
        value = Value.of(arguments["value"])
        if value.kind == "text" or value.text == "null":
            return message
        as_text = {**arguments, "value": value.text, "is_json": True}
        return msgspec.json.encode({**request, "params": {**params, "arguments": as_text}})
    except (KeyError, ValueError, RecursionError):
        return message


async def lines_keeping_numbers(lines: AsyncIterable[str]) -> AsyncIterator[str]:
    async for line in lines:
        yield keep_numbers(line.encode()).decode()
