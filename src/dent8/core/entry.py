"""An entry of the log: a write as its writer sent it, and what the log stamped on it.

Parsing is strict. Bytes pass only if they are canonical, and hold nothing that came after their own
format (`core/formats.py`). What a later release could have written is `upgrade-required`, and
anything else that does not pass is `invalid-event`.
"""

from typing import Literal, TypeVar

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from dent8.core import formats, limits
from dent8.core.authority import WritePath
from dent8.core.errors import Code, Refused
from dent8.core.events import Write
from dent8.core.origins import NoteOrigin
from dent8.core.wire import Count, Hash, Signature, Time, Wire, Word
from dent8.proof.canonical import WRITE_TAG, canonical, digest

T = TypeVar("T")
_FROM_OUTSIDE = ".outside"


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
        formats.check_known(write.v)
        formats.check_holds(write.v, write, data)
        return cls(write, data, signature, digest(WRITE_TAG, data))


class Envelope(Struct, frozen=True):
    """What travels to a log: a write's bytes, its signature, and salted bodies by event index."""

    write: bytes
    signature: str | None
    bodies: dict[int, bytes]


class Stamp(Wire, frozen=True):
    """What a writer must not choose. It is the log's word and unsigned, so only notes use it."""

    position: Count
    recorded_at: Time
    door: Word  # how it came in: by the CLI, MCP, an import and so on
    path: WritePath  # the write path that the door allows, whatever the writer claimed
    hidden_text: bool = False  # it holds characters that a person would not see
    tainted: tuple[Count, ...] = ()  # the events that the log's own scanner let in with a warning
    twins: tuple[Hash, ...] = ()  # notes and proposals with a value that this write signs or erases
    origin: NoteOrigin = NoteOrigin.UNKNOWN  # of the writer's session. Ask `had_read`.

    @property
    def had_read(self) -> NoteOrigin:
        if self.door.endswith(_FROM_OUTSIDE):
            return NoteOrigin.OUTSIDE
        return self.origin

    @property
    def door_name(self) -> str:
        return self.door.removesuffix(_FROM_OUTSIDE)

    def with_origin(self, origin: NoteOrigin, version: int) -> "Stamp":
        """Format 1 has no field for it, and no `local` notes. Its door can say the worst."""
        if formats.holds(version, formats.ORIGINS):
            return replace(self, origin=origin)
        if origin is NoteOrigin.OUTSIDE:
            return replace(self, door=self.door + _FROM_OUTSIDE)
        return self


class Verdict(Wire, frozen=True):
    """What the fold made of a write. Readers work it out again, and do not take its word."""

    status: Literal["accepted", "quarantined", "refused"]
    code: Word | None = None


ACCEPTED = Verdict("accepted")


class _Stored(Wire, frozen=True):
    v: int
    write: Raw
    stamp: Stamp
    verdict: Verdict
    signature: Signature | None = None


class Entry(Struct, frozen=True):
    message: Message
    stamp: Stamp
    verdict: Verdict

    @classmethod
    def parse(cls, data: bytes) -> "Entry":
        stored = _strictly(_STORED, data)
        formats.check_known(stored.v)
        message = Message.parse(bytes(stored.write), stored.signature)
        if stored.v != message.write.v:
            raise Refused(Code.INVALID_EVENT, "An entry is in another format than its write.")
        formats.check_holds(stored.v, stored, data)
        return cls(message, stored.stamp, stored.verdict)

    def encode(self) -> bytes:
        message = self.message
        write = Raw(message.data)  # the very bytes that were signed
        stored = _Stored(message.write.v, write, self.stamp, self.verdict, message.signature)
        data = canonical(stored)
        formats.check_holds(stored.v, stored, data)
        return data

    @property
    def trusted(self) -> bool:
        """Whether it is a link of the trusted chain. A refused write never is."""
        return self.message.write.in_trusted_chain and self.verdict.status != "refused"


_WRITE = msgspec.json.Decoder(Write)
_STORED = msgspec.json.Decoder(_Stored)


def _strictly(decoder: "msgspec.json.Decoder[T]", data: bytes) -> T:
    """Only canonical bytes pass, so two readers can never disagree on what was signed."""
    try:
        parsed = decoder.decode(data)
    except msgspec.ValidationError as error:
        formats.check_not_later(_version_of(data), error)
        raise Refused(Code.INVALID_EVENT, f"A write is malformed: {error!a:.200}") from None
    except (ValueError, RecursionError):
        raise Refused(Code.INVALID_EVENT, "A write is not valid JSON.") from None
    if canonical(parsed) != data:
        raise Refused(Code.INVALID_EVENT, "A write is not in canonical form.")
    return parsed


class _Wrapped(Struct):
    write: Raw


def write_id_in(entry: bytes) -> str | None:
    """The id of the write in an entry of any format, known or not."""
    try:
        write = msgspec.json.decode(entry, type=_Wrapped).write
    except (ValueError, RecursionError):
        return None
    return digest(WRITE_TAG, bytes(write))


class _Versioned(Struct):
    """All that every format is sure to share."""

    v: int


def _version_of(data: bytes) -> int:
    """The format that bytes claim, though they do not parse as a whole."""
    try:
        return msgspec.json.decode(data, type=_Versioned).v
    except (ValueError, RecursionError):
        return formats.FIRST
