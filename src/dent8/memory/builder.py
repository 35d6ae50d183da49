"""Builds one write: who makes it, at what authority, and its events with their bodies.

An operation is given a `WriteBuilder` over a snapshot, and adds events to it. A text goes in
through `commit`, which keeps it as a salted body and gives the commitment for an event to carry.
"""

import os

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import formats, limits
from dent8.core.admission import check_grant, needs_signature
from dent8.core.authority import Authority, WritePath, default_authority
from dent8.core.body import Body
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fold import Outcome
from dent8.core.governance import grant_for_key
from dent8.core.grants import AGENT, Grant
from dent8.core.origins import NoteOrigin, worst
from dent8.core.state import State
from dent8.keys import Signer
from dent8.log.append import Door
from dent8.log.clocks import find_fault
from dent8.log.commit import PlannedWrite, Previewed, preview, tried
from dent8.log.snapshot import DraftSnapshot, Snapshot
from dent8.proof.canonical import SALT_BYTES, commitment
from dent8.proof.signatures import fingerprint


class WriteBuilder:
    """A fact's id depends on the write's authority, and on whether it joins the trusted chain.

    So settle `authority`, `notes_only` and `proposed` before `id_of`. A later change is refused.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        signer: Signer | None,
        door: Door,
        source: str | None,
        authority: Authority | None,
    ) -> None:
        self.snapshot = snapshot
        self.events: list[ev.Event] = []
        self.nonce = os.urandom(16).hex()
        self.notes_only = False  # it only closes notes and proposals, so it stays out of the chain
        self.proposed = False
        self.format = snapshot.head.format
        self.origin = door.origin  # as it will count on this machine
        if not formats.holds(self.format, formats.ORIGINS):
            self.origin = worst((door.origin, NoteOrigin.UNKNOWN))
        self._head = snapshot.head
        self._door = door
        self._salted: dict[str, bytes] = {}
        self._ids_given_under: tuple[Authority, bool] | None = None
        self.grant = _enrolled(snapshot, signer, source) if signer else None
        if self.grant:
            self.source = self.grant.source
            self.authority = authority or default_authority(self.grant.ceiling)
            self.paths = self.grant.paths
            self._check_grant(self.grant)
        else:
            self.source = source or AGENT
            self.authority = authority or Authority.LOW
            self.paths = door.paths
            if self.authority.trusted:
                raise Refused.of(needs_signature(f"A write at {self.authority}"))
        self.path: str = self.paths[0]

    @property
    def in_trusted_chain(self) -> bool:
        return self.authority.trusted and not self.notes_only and not self.proposed

    @property
    def at(self) -> int:
        """The time that freshness and expiries are planned by, even if the chain's is ahead."""
        return self.snapshot.now

    @property
    def dated(self) -> int:
        """The write's own date. Only setting the clock makes the chain's time run backwards."""
        if not self.in_trusted_chain or self.events == [ev.ClockSet()]:
            return self.snapshot.now
        return max(self.snapshot.now, self._head.at)

    @property
    def state(self) -> State:
        """The layer that the write will be judged in."""
        return self.snapshot.trusted if self.in_trusted_chain else self.snapshot.notes

    def signed(self, what: str) -> Grant:
        if self.grant is None:
            raise Refused.of(needs_signature(what))
        return self.grant

    def derive(self) -> None:
        """An agent's conclusion is a reflection. A signer's is their own word."""
        if self.path == WritePath.AGENT_NOTE and WritePath.REFLECTION in self.paths:
            self.path = WritePath.REFLECTION

    def commit(self, body: Body) -> str:
        salted = body.salted(os.urandom(SALT_BYTES))
        committed = commitment(salted)
        self._salted[committed] = salted
        return committed

    def include(self, other: "WriteBuilder") -> None:
        """Adds the events of another write, and their bodies. Its facts get new ids here."""
        self.events += other.events
        self._salted |= other._salted

    def id_of(self, event: ev.Event) -> str:
        self._check_ids_hold()
        self._ids_given_under = self.authority, self.in_trusted_chain
        return ev.fact_id(self._anchored(event), self.nonce, self.source, self.authority)

    def preview(self) -> Previewed:
        """What the write would do, as it stands."""
        return preview(self.snapshot, self.prepared(), self.grant is not None, self._door)

    def draft(self) -> Snapshot:
        """Memory as the write would leave it, for the next write of a dry run. It may refuse."""
        after, refusal = self.preview()
        if refusal:
            raise Refused.of(refusal)
        return after

    def tried(self) -> tuple[DraftSnapshot, Outcome]:
        """Like `preview`, with each change that it would make."""
        return tried(self.snapshot, self.prepared(), self.grant is not None, self._door)

    def prepared(self) -> PlannedWrite:
        self._check_ids_hold()
        if len(self.events) > limits.EVENTS_PER_WRITE:
            raise invalid(f"One write holds {limits.EVENTS_PER_WRITE:,} events at most. Split it.")
        write = ev.Write(
            v=self.format,
            nonce=self.nonce,
            at=self.dated,
            source=self.source,
            authority=self.authority,
            path=self.path,
            events=tuple(map(self._anchored, self.events)),
            project=self._head.project,
            prev=self._head.id if self.in_trusted_chain else None,
            proposed=self.proposed,
        )
        committed = enumerate(map(ev.body_of, self.events))
        return PlannedWrite(write, {index: self._salted[body] for index, body in committed if body})

    def _check_ids_hold(self) -> None:
        if self._ids_given_under not in (None, (self.authority, self.in_trusted_chain)):
            raise invalid("The statements of one write must share one authority. Split it.")

    def _check_grant(self, grant: Grant) -> None:
        refusal = check_grant(grant, self.authority, self.at)
        if refusal:
            raise Refused.of(refusal)
        if grant.active(self.dated):
            return
        message = f"The grant of {grant.source} has expired by the log's time."
        fault = find_fault(self.snapshot.reader, self._head.seq, self.at)
        if fault:
            message = f"{message} {fault.message}"
        raise Refused(Code.IDENTITY_REJECTED, message)

    def _anchored(self, event: ev.Event) -> ev.Event:
        """A TTL counts from its write's date. Where that is ahead, it is told to count from now."""
        if not isinstance(event, ev.Asserted | ev.Reinforced) or event.term is None:
            return event
        term = event.term
        ahead = self.dated - self.at > limits.CLOCK_SKEW
        ends = term.ttl is not None or term.expires_at is not None
        has_anchor = term.valid_from is not None or term.observed_at is not None
        if ahead and ends and not has_anchor:
            return replace(event, term=replace(term, observed_at=self.at))
        return event


def _enrolled(snapshot: Snapshot, signer: Signer, source: str | None) -> Grant:
    grant = grant_for_key(snapshot.trusted, signer.public_key)
    if grant is None and snapshot.head.personal:
        raise Refused(
            Code.IDENTITY_REJECTED,
            f"The key {fingerprint(signer.public_key)} is not enrolled in your personal memory. "
            "Sign with one that `dent8 identity list --me` shows.",
        )
    if grant is None:
        raise Refused(
            Code.IDENTITY_REJECTED,
            f"The key {fingerprint(signer.public_key)} is not enrolled in this project. "
            "If you have asked to join, `dent8 sync` brings the answer. If not, ask with "
            "`dent8 join --request`, or an owner runs `dent8 identity grant`.",
        )
    if source not in (None, grant.source):
        raise Refused(Code.IDENTITY_REJECTED, f"This key speaks for {grant.source}, not {source}.")
    return grant
