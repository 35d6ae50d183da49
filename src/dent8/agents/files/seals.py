"""Seals: facts that say what an instruction file held when a person last signed it.

A tracked file's seal is in the trusted chain, with its text, under its path in the repository. Any
other file's is personal, and signed at `low`. Whoever reads the store learns nothing from it: its
subject is this machine's mark, its path and digests are boxed (`keys.machine`), and its text is in
`kept_texts`. Release 0.1.0 wrote personal seals in clear, and those are read as they are.
"""

import os
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dent8.agents.files import kept_texts
from dent8.agents.files.content import Content, spelt, unspelt
from dent8.core import events as ev
from dent8.core import limits
from dent8.core.admission import was_signed
from dent8.core.body import Value
from dent8.core.entry import Entry
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, Lifecycle
from dent8.core.secrets import find_secret
from dent8.keys.machine import Machine, hashed
from dent8.log.personal import PERSONAL, SEAL, SHARED
from dent8.log.same_value import facts_ever_in
from dent8.log.snapshot import Snapshot
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller

PREDICATE = SEAL
Also = Callable[[WriteBuilder], None]  # adds to the write that seals
TEXT_LOST = "has lost the copy that was kept of it"  # as `Content.withheld`
_EARLIER = 50  # seals of one file that are searched for an older text


class Seal(Struct, frozen=True, omit_defaults=True):
    path: str  # `spelt`: below the repository's root if the seal is shared, else absolute
    content: Content | None  # None for a file that was seen to be gone
    checkout: str | None = None  # a mark of the checkout that holds the file
    upstream: str | None = None  # the newest commit of the default branch in that checkout


class Sealed(NamedTuple):
    seal: Seal
    fact: Fact
    branch: str | None


class _Boxed(Struct, frozen=True):
    """A personal seal as the log holds it."""

    box: str


class _Inside(Struct, frozen=True):
    seal: Seal  # without its text
    kept: str | None  # the name of that text


def personal_subject(machine: Machine, source: str, name: str) -> str:
    """With its signer in it, so that no other signer can pass a seal off as this machine's."""
    return PERSONAL + machine.mark(source, name)


def shared_subject(name: str) -> str:
    """Names are normalised, and paths must not be."""
    return SHARED + hashed(b"", name)


def path_below(root: str, name: str) -> str | None:
    """Where a path from the log lies, unless it leaves the repository or enters git's folder."""
    parts = unspelt(name).split("/")
    if any(part.lower() in ("", ".", "..", ".git") or "\0" in part for part in parts):
        return None
    return os.path.join(root, *parts)


def read_seals(snapshot: Snapshot, root: str, machine: Machine) -> dict[str, Sealed]:
    """The newest seal of each file, by its absolute path here."""
    found = []
    for sealed in opened(snapshot, snapshot.trusted.believed(SHARED)):
        path = path_below(root, sealed.seal.path)
        if path and sealed.fact.subject == shared_subject(sealed.seal.path):
            found.append((path, sealed))
    signed = _SignedWrites(snapshot)
    for sealed in opened(snapshot, snapshot.notes.believed(PERSONAL), machine):
        if is_own(sealed.fact, sealed.seal, machine) and signed.hold(sealed.fact):
            found.append((unspelt(sealed.seal.path), sealed))
    return dict(sorted(found, key=lambda pair: snapshot.log_order(pair[1].fact)))


def earlier_seals(snapshot: Snapshot, sealed: Sealed) -> list[Sealed]:
    """The team's seals of the same file that have only been replaced since, newest first."""
    ever = [f for f in facts_ever_in(snapshot, sealed.fact.subject, PREDICATE) if f.trusted]
    replaced = (
        f for f in reversed(ever) if f.lifecycle is Lifecycle.SUPERSEDED and not f.set_aside
    )
    return list(opened(snapshot, islice(replaced, _EARLIER)))


def is_own(fact: Fact, seal: Seal, machine: Machine) -> bool:
    """Whether a personal seal was made on this machine."""
    return fact.subject == personal_subject(machine, fact.origin.source, seal.path)


def opened(
    snapshot: Snapshot, facts: Iterator[Fact], machine: Machine | None = None
) -> Iterator[Sealed]:
    """A seal that cannot be read is no seal, so its file shows as new."""
    for fact in facts:
        body = snapshot.verified_body(fact)
        if body and body.value and fact.predicate == PREDICATE and not fact.rival:
            seal = seal_in_clear(body.value)
            if seal is None and machine:
                seal = _unboxed(body.value, fact.subject, machine)
            if seal:
                yield Sealed(seal, fact, body.provenance.branch if body.provenance else None)


def seal_in_clear(value: Value) -> Seal | None:
    try:
        return msgspec.json.decode(value.text, type=Seal)
    except msgspec.DecodeError:
        return None


def _boxed(seal: Seal, subject: str, machine: Machine) -> _Boxed:
    """Keeps the text first, so that no seal names one that was never written."""
    kept = None
    if seal.content and seal.content.text is not None:
        kept = kept_texts.keep(machine, subject, seal.content.text)
        seal = replace(seal, content=replace(seal.content, text=None))
    return _Boxed(machine.box(msgspec.json.encode(_Inside(seal, kept)), subject))


def _inside(value: Value, subject: str, machine: Machine) -> _Inside | None:
    try:
        box = msgspec.json.decode(value.text, type=_Boxed).box
        return msgspec.json.decode(machine.unbox(box, subject) or b"", type=_Inside)
    except msgspec.DecodeError:
        return None


def kept_name(value: Value, subject: str, machine: Machine) -> str | None:
    """The name of a personal seal's text in `kept_texts`."""
    inside = _inside(value, subject, machine)
    return inside.kept if inside else None


def _unboxed(value: Value, subject: str, machine: Machine) -> Seal | None:
    """A seal whose text is lost still knows its digest, so a change to the file still shows."""
    inside = _inside(value, subject, machine)
    if inside is None:
        return None
    seal = inside.seal
    if seal.content is None or inside.kept is None:
        return seal
    text = kept_texts.read(machine, subject, inside.kept)
    if text is None:
        return replace(seal, content=replace(seal.content, withheld=TEXT_LOST))
    return replace(seal, content=replace(seal.content, text=text))


class _SignedWrites:
    """The notes' index is only the store's word, so a personal seal is checked against the log."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._writes: dict[int, ev.Write | None] = {}

    def hold(self, fact: Fact) -> bool:
        position = self._snapshot.position(fact.origin)
        if position not in self._writes:
            self._writes[position] = self._verified(position)
        write = self._writes[position]
        if not (write and write.source == fact.origin.source):
            return False
        return any(
            isinstance(event, ev.Asserted)
            and (event.subject, event.predicate, event.body) == (fact.subject, PREDICATE, fact.body)
            for event in write.events[fact.index : fact.index + 1]
        )

    def _verified(self, position: int) -> ev.Write | None:
        for stored in self._snapshot.reader.entries(position, 1):
            entry = Entry.parse(stored.data)
            signed = was_signed(self._snapshot.trusted, entry.message, entry.stamp.recorded_at)
            if signed and not entry.message.write.proposed:
                return entry.message.write
        return None


def storable(content: Content | None) -> Content | None:
    """The content as a seal may hold it, and as it may be shown."""
    if content is None or content.text is None:
        return content
    value = Value.of([content.text])
    if secret := next(filter(None, map(find_secret, value.strings())), None):
        return replace(content, text=None, withheld=f"holds what looks like {secret}")
    if len(value.text.encode()) > limits.FILE_BYTES - 16 * 1024:  # the rest is for the path
        return replace(content, text=None, withheld="is too large")
    return content


def sign_seals(
    caller: Caller, root: str, seals: list[Seal], shared: bool, also: Also | None = None
) -> None:
    """One write for all of them. Each `path` is given absolute, and not yet `spelt`."""
    machine = Machine(caller.project_id, create=True)
    named = []
    for seal in seals:
        name = spelt(os.path.relpath(seal.path, root) if shared else seal.path)
        checkout = machine.mark(root) if seal.path.startswith(f"{root}/") else None
        named.append(Seal(name, seal.content, checkout, seal.upstream))
    write_seals(caller, machine, named, shared, also)


def write_seals(
    caller: Caller, machine: Machine, seals: list[Seal], shared: bool, also: Also | None = None
) -> None:
    """Signs seals that are complete, as `read_seals` gives them."""

    def build(builder: WriteBuilder) -> None:
        source = builder.signed("Sealing a file").source
        from dent8.memory.write import Statement, add_statement  # the hook only reads seals

        for seal in seals:
            if shared:
                subject = shared_subject(seal.path)
                _check_rank(builder, subject)
                value = Value.of(msgspec.to_builtins(seal))
            else:
                subject = personal_subject(machine, source, seal.path)
                value = Value.of(msgspec.to_builtins(_boxed(seal, subject, machine)))
            statement = Statement("supersede", subject, PREDICATE, value, {"ttl": "never"})
            add_statement(caller, builder, statement)
        if also:
            also(builder)

    if seals:
        _, appended = caller.write(build, None if shared else "low")
        if appended.verdict.status != "accepted":
            message = f"The seal was quarantined ({appended.verdict.code}). Use a person's key."
            raise Refused(Code.IDENTITY_REJECTED, message)


def _check_rank(builder: WriteBuilder, subject: str) -> None:
    holder = next(builder.snapshot.trusted.live(subject, PREDICATE), None)
    if not builder.authority.trusted or (holder and holder.authority > builder.authority):
        needed = f"at {holder.authority}" if holder else "above low"
        raise Refused(
            Code.INSUFFICIENT_AUTHORITY,
            f"Sealing this file for the team takes a key {needed}. Ask someone who has one.",
        )
