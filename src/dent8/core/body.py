"""An event's body: all of its free text, kept outside the hashed bytes so that it can be erased.

A body has the value, the evidence and the reason. It is stored behind a random salt, and the signed
event carries only a hash of the two, its *commitment*. So a reader can tell that a body is the one
that was signed, and once body and salt are destroyed the commitment gives nothing away. The fold
never reads a body, so erasing one changes no verdict.
"""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from dent8.core import formats, json_text, limits
from dent8.core.errors import Code, Refused, invalid
from dent8.core.events import EvidenceKind
from dent8.core.wire import Wire
from dent8.proof.canonical import SALT_BYTES, canonical


class Value(Wire, frozen=True):
    """Text, or JSON kept as the very text that was given."""

    kind: Literal["text", "json"]
    text: str

    @classmethod
    def of(cls, given: object) -> "Value":
        """A string is text; anything else that JSON can hold is JSON.

        A door passes the `Raw` JSON that it was sent, since parsing would change its numbers.
        """
        if isinstance(given, Value):
            return given
        if isinstance(given, msgspec.Raw):
            text = bytes(given).decode()
            if not text.lstrip().startswith('"'):
                return cls("json", json_text.compact(text))
            given = json_text.loads(text)
        if isinstance(given, str):
            return cls("text", given)
        try:
            text = json_text.write(given)
        except RecursionError:
            raise _too_deep() from None
        except (TypeError, ValueError) as error:
            raise invalid(f"The value is neither text nor JSON: {error}.") from None
        return cls("json", text)

    @property
    def native(self) -> Any:
        """A string for text, and the parsed value for JSON, whose numbers print as written."""
        if self.kind == "text":
            return self.text
        return json_text.parse(self.text)

    @property
    def plain(self) -> Any:
        """As `native`, but in built-in types alone, so `3.10` is the float 3.1."""
        if self.kind == "text":
            return self.text
        return msgspec.json.decode(self.text)

    @property
    def exact(self) -> bytes:
        """Equal for equal values. In JSON, spacing and key order do not count, and digits do."""
        if self.kind == "text":
            return self.identity
        return b"j" + json_text.normal_form(self.text)

    @property
    def identity(self) -> bytes:
        """As `exact`, but numbers are compared as floats. Format 1 logs this comparison."""
        if self.kind == "text":
            return b"t" + self.text.encode()
        return b"j" + canonical(self.plain)

    def strings(self) -> Iterator[str]:
        """The text as stored, and every string inside JSON with its escapes undone."""
        yield self.text
        if self.kind == "json":
            yield from (node for node, _ in _nodes(self.plain) if isinstance(node, str))


class Evidence(Wire, frozen=True):
    kind: EvidenceKind
    locator: str
    digest: str | None = None
    summary: str | None = None


class Provenance(Wire, frozen=True):
    actor: str | None = None
    tool: str | None = None
    run_id: str | None = None
    input_digest: str | None = None
    branch: str | None = None


class Body(Wire, frozen=True):
    value: Value | None = None
    evidence: tuple[Evidence, ...] = ()
    reason: str | None = None  # also a retrieval's purpose, and the decision that used a fact
    provenance: Provenance | None = None

    @classmethod
    def parse(cls, salted: bytes, version: int = formats.LATEST) -> "Body":
        """`version` is the format of the body's write, for one that has not been let in yet."""
        if len(salted) > limits.BODY_BYTES:
            raise invalid(f"An event's text is over {limits.BODY_BYTES:,} bytes.")
        data = salted[SALT_BYTES:]
        try:
            body = _BODY.decode(data)
        except msgspec.ValidationError as error:
            formats.check_not_later(version, error)
            body = None
        except (ValueError, RecursionError):
            body = None
        # Canonical form leaves no room for text that the content checks would not see.
        if body is None or canonical(body) != data:
            raise Refused(Code.INVALID_EVENT, "An event's body is malformed.")
        formats.check_holds(version, body, data)
        return body

    def salted(self, salt: bytes) -> bytes:
        try:
            return salt + canonical(self)
        except UnicodeEncodeError:
            raise invalid("The text is not valid Unicode. Give it as UTF-8.") from None

    def details(self) -> Iterator[str]:
        """All its text but the value."""
        fields = [self.reason]
        for item in self.evidence:
            fields += (item.locator, item.digest, item.summary)
        if self.provenance:
            fields += msgspec.structs.astuple(self.provenance)
        return (text for text in fields if text is not None)

    def strings(self) -> Iterator[str]:
        if self.value:
            yield from self.value.strings()
        yield from self.details()


_BODY = msgspec.json.Decoder(Body)


def check_body(body: Body, value_limit: int = limits.VALUE_BYTES) -> None:
    if len(body.evidence) > limits.EVIDENCE_PER_EVENT:
        raise invalid(f"A write may carry {limits.EVIDENCE_PER_EVENT} pieces of evidence at most.")
    for text in body.details():
        _check_text(text, "A reason or a piece of evidence", limits.DETAIL_BYTES)
    if body.value:
        _check_text(body.value.text, "The value", value_limit)
        if body.value.kind == "json":
            _check_json(body.value)


def _check_json(value: Value) -> None:
    try:
        plain = value.plain
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise invalid(f"The value is not valid JSON: {error}.") from None
    if any(depth > limits.JSON_DEPTH for _, depth in _nodes(plain)):
        raise _too_deep()
    json_text.loads(value.text, object_pairs_hook=_check_keys)


def _check_keys(pairs: list[tuple[str, object]]) -> None:
    """Only one of two would be shown to the person who signs."""
    if len(dict(pairs)) < len(pairs):
        raise invalid("The JSON value has the same key twice in one object. Keep one.")


def _check_text(text: str, what: str, limit: int) -> None:
    if not text.strip():
        raise invalid(f"{what} is blank.")
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise invalid(f"{what} is not valid Unicode. Give it as UTF-8.") from None
    if size > limit:
        raise invalid(f"{what} is {size:,} bytes; the limit is {limit:,}. Shorten or split it.")


def _nodes(root: object) -> Iterator[tuple[object, int]]:
    """Every key and value in parsed JSON, with how many objects and lists deep it reaches."""
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        if isinstance(node, dict | list):
            depth += 1
            pending += ((child, depth) for child in node)
        if isinstance(node, dict):
            pending += ((child, depth) for child in node.values())
        yield node, depth


def _too_deep() -> Refused:
    return invalid(f"The JSON value is nested more than {limits.JSON_DEPTH} deep. Flatten it.")
