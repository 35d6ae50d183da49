"""An entry of the log: a write as its writer sent it, and what the log stamped on it."""

from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Meta, Raw, Struct

from dent8.core import limits
from dent8.core.authority import WritePath
from dent8.core.errors import Code, Refused
from dent8.core.events import Event, Write
from dent8.core.wire import Count, Hash, Time, Wire, Word
from dent8.proof.canonical import FORMAT_VERSION, WRITE_TAG, canonical, digest

T = TypeVar("T")


class Message(Struct, frozen=True):
    """A write, its exact bytes and its signature. The signature is not yet checked."""

    write: Write
    data: bytes
    signature: str | None
    id: str

    @classmethod
    def parse(cls, data: bytes, signature: str | None) -> "Message":
        if len(data) > limits.WRITE_BYTES:
            raise Refused(Code.INVALID_EVENT, f"A write is over {limits.WRITE_BYTES:,} bytes.")
        write = _strictly(_WRITE, data)
        if write.v != FORMAT_VERSION:
            raise _upgrade(f"format version {write.v}")
        return cls(write, data, signature, digest(WRITE_TAG, data))


class Envelope(Struct, frozen=True):
    """What travels to a log: a write's bytes, its signature, and salted bodies by event index."""

    write: bytes
    signature: str | None
    bodies: dict[int, bytes]


class Stamp(Wire, frozen=True):
    """What a writer must not choose."""

    position: Count
    recorded_at: Time
    door: Word
    path: WritePath
    hidden_text: bool = False
    tainted: tuple[Count, ...] = ()  # the events that the log's own scanner let in with a warning
    twins: tuple[Hash, ...] = ()  # notes and proposals with a value that this write signs or erases


class Verdict(Wire, frozen=True):
    status: Literal["accepted", "quarantined", "refused"]
    code: Word | None = None


ACCEPTED = Verdict("accepted")


class _Stored(Wire, frozen=True):
    v: int
    write: Raw
    stamp: Stamp
    verdict: Verdict
    signature: Annotated[str, Meta(max_length=4096)] | None = None


class Entry(Struct, frozen=True):
    message: Message
    stamp: Stamp
    verdict: Verdict

    @classmethod
    def parse(cls, data: bytes) -> "Entry":
        stored = _strictly(_STORED, data)
        if stored.v != FORMAT_VERSION:
            raise _upgrade(f"format version {stored.v}")
        message = Message.parse(bytes(stored.write), stored.signature)
        return cls(message, stored.stamp, stored.verdict)

    def encode(self) -> bytes:
        write, signature = Raw(self.message.data), self.message.signature
        return canonical(_Stored(FORMAT_VERSION, write, self.stamp, self.verdict, signature))

    @property
    def trusted(self) -> bool:
        """Whether it is a link of the trusted chain. A refused write never is."""
        return self.message.write.in_trusted_chain and self.verdict.status != "refused"


_WRITE = msgspec.json.Decoder(Write)
_STORED = msgspec.json.Decoder(_Stored)
_KINDS = [event.__struct_config__.tag for event in get_args(Event)]


def _strictly(decoder: "msgspec.json.Decoder[T]", data: bytes) -> T:
    """Only canonical bytes pass, so two readers can never disagree on what was signed."""
    try:
        parsed = decoder.decode(data)
    except msgspec.ValidationError as error:
        if novelty := _novelty(data):
            raise _upgrade(novelty) from None
        raise Refused(Code.INVALID_EVENT, f"A write is malformed: {error!a:.200}") from None
    except (ValueError, RecursionError):
        raise Refused(Code.INVALID_EVENT, "A write is not valid JSON.") from None
    if canonical(parsed) != data:
        raise Refused(Code.INVALID_EVENT, "A write is not in canonical form.")
    return parsed


class _Outline(Struct):
    v: int
    events: list[dict[str, Any]] = []


def _novelty(data: bytes) -> str | None:
    """What, in bytes that did not parse, only a later release could have written."""
    try:
        outline = msgspec.json.decode(data, type=_Outline)
    except (ValueError, RecursionError):
        return None
    if outline.v != FORMAT_VERSION:
        return f"format version {outline.v}"
    kinds = (event.get("kind") for event in outline.events)
    return next((f"the event kind {kind!a:.60}" for kind in kinds if kind not in _KINDS), None)


def _upgrade(what: str) -> Refused:
    return Refused(Code.UPGRADE_REQUIRED, f"This dent8 does not know {what}. Upgrade dent8.")
