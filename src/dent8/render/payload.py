"""A result or a refusal as the one JSON object that every door answers with."""

from typing import Any

import msgspec

from dent8.core.body import Value
from dent8.core.errors import BAD_USAGE, Refused
from dent8.core.fact_text import show_value
from dent8.core.hidden import visible

SCHEMA_VERSION = 1
# Any other status is a refusal or a finding.
DONE = frozenset({"ok", "accepted", "contested"})


def payload(tool: str, result: object, message: str | None = None) -> dict[str, Any]:
    fields = plain(result)
    status = fields.pop("status", None) or getattr(result, "status", "ok")
    answer = {"schema_version": SCHEMA_VERSION, "status": status, "tool": tool, **fields}
    if status not in DONE and not answer.get("code"):
        answer["code"] = getattr(result, "code", None) or status.replace("_", "-")
    if message is not None and (status not in DONE or "accepted" in fields):
        answer.setdefault("message", message)
    return answer


def refusal_payload(tool: str | None, error: Refused) -> dict[str, Any]:
    named = {"holder": error.holder, "proposal": error.proposal}
    return {
        "schema_version": SCHEMA_VERSION,
        "status": "invalid" if error.code in BAD_USAGE else "rejected",
        "tool": tool,
        "accepted": False,
        "code": error.code.value,
        "message": refusal_message(error),
        **{name: value for name, value in named.items() if value},
    }


def refusal_text(error: Refused) -> str:
    return f"Refused ({error.code}): {refusal_message(error)}"


def refusal_message(error: Refused) -> str:
    return visible(error.message)


def plain(item: object) -> Any:
    """Dicts, lists and scalars. A subject becomes its two halves, and `stored` becomes `value`."""
    if isinstance(item, Value):
        return {"kind": item.kind, item.kind: item.text, "display": show_value(item)}
    if isinstance(item, msgspec.Struct):
        item = msgspec.structs.asdict(item)
        item.pop("fact_names", None)
        if "stored" in item:
            erased = {"kind": "redacted", "display": "(erased)"} if item.get("erased") else None
            item["value"] = item.pop("stored") or erased
        if isinstance(item.get("subject"), str):
            kind, _, key = item["subject"].partition(":")
            item["subject"] = {"kind": kind, "key": key}
    if isinstance(item, dict):
        return {str(name): plain(field) for name, field in item.items()}
    if isinstance(item, list | tuple):
        return [plain(member) for member in item]
    return msgspec.to_builtins(item)
