"""Who is using a log, and through which door. Every operation takes one as its first argument.

If that is an agent, two things follow here, for every operation. Its writes are stamped with the
origin of its session, and its reads come from a snapshot without the text that is held for a
person (`log/withheld.py`).
"""

import copy
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from types import TracebackType
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar, cast

from msgspec.structs import replace

from dent8.core import approvals, set_aside
from dent8.core import events as ev
from dent8.core.body import Provenance
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.fact import Fact, Kind, short
from dent8.core.governance import grant_for_key
from dent8.core.grants import AGENT
from dent8.core.origins import NoteOrigin, Session
from dent8.core.state import slot_key
from dent8.home import Location, personal_project
from dent8.keys import Signer
from dent8.log.append import Appended, Door
from dent8.log.base import Log
from dent8.log.commit import PlannedWrite, awaited_by
from dent8.log.refusals import accounted_for
from dent8.log.snapshot import Snapshot
from dent8.log.withheld import for_an_agent
from dent8.memory import arguments
from dent8.memory.as_of import AsOf
from dent8.memory.builder import WriteBuilder
from dent8.memory.refusal_texts import ids_named, names_a_fact, with_texts, without_held_names
from dent8.memory.results import Effects

if TYPE_CHECKING:
    from dent8.memory.branches.watch import Watched

T = TypeVar("T")
LIBRARY = Door("library")
# Asks the hooks' record about an agent's session. It may have read more by the next time.
Watch = Callable[[], Session]


class _NeedsOthers(Refused):
    """Ends the plan of a write that its signer cannot make alone."""

    def __init__(self, lacking: Refusal, request: PlannedWrite) -> None:
        super().__init__(lacking.code, lacking.message)
        self.request = request


class Announcer(NamedTuple):
    """Tells a person what a write will do to the brief, before it is signed."""

    show: Callable[[Effects], None]  # a lock may be held, so it must not wait
    # Comes first, and may wait or raise. `show` then follows only if another write has landed.
    ask: Callable[[Effects], None] | None = None


class PersonalMemory:
    """Opens the user's personal memory when it is first asked for, and keeps it open."""

    def __init__(self, open_it: "Callable[[], Caller | None] | None" = None) -> None:
        self._open_it = open_it
        self._opened: dict[str, Caller] = {}
        self._lock = threading.Lock()

    def __call__(self) -> "Caller | None":
        """It has no key. None if the user has none, or if this door is not theirs alone."""
        if self._open_it is None:
            return None
        # Asked each time, since a long-running server may outlast the first `--me` write.
        project = personal_project()
        if not project:
            return None
        with self._lock:
            if project not in self._opened:
                opened = self._open_it()
                if opened is None:
                    return None
                self._opened[project] = opened
            return self._opened[project]

    def close(self) -> None:
        with self._lock:
            while self._opened:
                self._opened.popitem()[1].close()


class Caller:
    def __init__(
        self,
        log: Log,
        signer: Signer | None = None,
        source: str | None = None,
        door: Door = LIBRARY,
        location: Location | None = None,
        personal: PersonalMemory | None = None,
        announcer: Announcer | None = None,
        watch: Watch | None = None,
    ) -> None:
        """`watch` is given if an agent runs this process."""
        self.log = log
        self.signer = signer
        self.source = arguments.source(source)
        self.door = door
        self.location = location
        self.personal = personal or PersonalMemory()
        self.announcer = announcer
        self.watch = watch

    def signing_with(self, signer: Signer | None) -> Self:
        """The same open memory, under another key or none."""
        return self._with(signer=signer, source=None if signer else self.source)

    def announcing(self, announcer: Announcer) -> Self:
        """The same open memory, which shows what each signed write will do before it signs."""
        return self._with(announcer=announcer)

    def watched(self, watch: Watch) -> Self:
        """The same open memory, as the agent of one session uses it."""
        return self._with(watch=watch)

    def through(self, door: Door) -> Self:
        return self._with(door=door)

    def as_person(self, origin: NoteOrigin) -> Self:
        """For what a person has answered, though an agent's client carried the answer."""
        return self._with(door=replace(self.door, for_agents=False, origin=origin), watch=None)

    def _with(self, **changes: object) -> Self:
        other = copy.copy(self)
        vars(other).update(changes)
        return other

    def is_agent(self, snapshot: Snapshot) -> bool:
        """In an agent's shell, whoever has a key that could approve a note may also read it."""
        if self.door.for_agents:
            return True
        if self.watch is None:
            return False
        grant = self.signer and grant_for_key(snapshot.trusted, self.signer.public_key)
        return not (grant and grant.active(snapshot.now) and grant.ceiling.trusted)

    def shown(self, snapshot: Snapshot) -> Snapshot:
        """What this caller may read of a snapshot."""
        if not self.is_agent(snapshot):
            return snapshot
        sessions: list[Session] = []  # asked once, and only if it comes to that

        def is_withheld(record: Fact) -> bool:
            if record.predicate == ev.LETTER:
                return True
            if self.log.links.origin_of(record) is not NoteOrigin.OUTSIDE:
                return False
            wish = record.set_aside
            target = snapshot.notes.fact(wish.against or "") if wish else None
            if wish and wish.action is not Kind.ASSERTED and target and is_withheld(target):
                return True  # a request bears the names of its target
            link = self.log.links.get(record.id)
            if self.watch is None or link is None or link.session.id is None:
                return True
            if not sessions:
                sessions.append(self.watch())
            return link.session.id != sessions[0].id

        return for_an_agent(snapshot, is_withheld)

    def refuse_to_dump(self, snapshot: Snapshot, what: str) -> None:
        """For an operation that copies entries as they are stored."""
        has_letters = any(snapshot.notes.history(slot_key(*ev.LETTER_SLOT)))
        if self.is_agent(snapshot) and (has_letters or snapshot.notes.has_outside_text()):
            raise Refused(
                Code.AWAITING_REVIEW,
                f"{what} would hold notes that no agent may read until a person has seen them. "
                "A person can run this at their own terminal.",
            )

    @property
    def project_id(self) -> str:
        return self.log.chain.pins.read().project

    @property
    def root(self) -> str | None:
        """The checkout whose files facts may cite."""
        return self.location.root if self.location else None

    @contextmanager
    def view(
        self,
        as_of: arguments.When | None = None,
        valid_at: arguments.When | None = None,
        patience: float | None = None,
    ) -> Iterator[AsOf]:
        """`patience` is the most seconds to spend on indexes that are behind."""
        with self.naming_facts(), self.log.snapshot(patience) as snapshot:
            then, valid = (arguments.moment(when, snapshot.now) for when in (as_of, valid_at))
            yield self.view_of(snapshot, then, valid)

    def view_of(
        self, snapshot: Snapshot, then: int | None = None, valid: int | None = None
    ) -> AsOf:
        for_agents = self.is_agent(snapshot)
        return AsOf(self.shown(snapshot), then, valid, for_agents, self.location, self.log.links)

    @contextmanager
    def naming_facts(self) -> Iterator[None]:
        """A refusal that leaves the block gives the text of each fact that it names."""
        try:
            yield
        except Refused as error:
            if error.code is Code.NOT_FOUND:
                self.refuse_if_personal(*ids_named(error.message))
            message = error.message
            if names_a_fact(message) and not isinstance(error, _NeedsOthers):
                # If the log cannot be read now, the refusal still stands, with ids alone.
                with suppress(Refused), self.log.snapshot(patience=0) as snapshot:
                    shown = self.shown(snapshot)
                    message = without_held_names(shown, error) or with_texts(shown, message)
            if message == error.message:
                raise
            raise Refused(error.code, message, error.holder, error.proposal) from None

    def counting_refusals(self, source: str | None = None) -> AbstractContextManager[None]:
        """For a block that tries to write: a refusal that leaves no entry is counted."""
        return self.log.refusals.counting(lambda: self._writer_name(source), self.door.name)

    def _writer_name(self, source: str | None) -> str | None:
        """None if there is no name that is fit to keep: the secret may have been in it."""
        with suppress(Refused):
            if self.signer is None:
                return self.log.source or arguments.source(source) or self.source or AGENT
            with self.log.trusted_snapshot() as snapshot:
                grant = grant_for_key(snapshot.trusted, self.signer.public_key)
            return grant.source if grant else None
        return None

    def has_fact(self, typed: str) -> bool:
        """Whether this log can be read, and has a fact with this id or short id."""
        with suppress(Refused, OSError), self.log.snapshot() as snapshot:
            return snapshot.resolve(typed) is not None
        return False

    def and_personal(self) -> "list[Caller]":
        """Itself, and then the user's personal memory if they have one that opens."""
        with suppress(Refused, OSError):
            personal = self.personal()
            if personal:
                return [self, personal]
        return [self]

    def is_personal_fact(self, typed: str) -> bool:
        """Whether the id is of a fact in the user's personal memory, and so in no project's."""
        with suppress(Refused, OSError):
            personal = self.personal()
            return personal is not None and personal.has_fact(typed)
        return False

    def refuse_if_personal(self, *ids: str) -> None:
        for typed in filter(self.is_personal_fact, ids):
            raise Refused(
                Code.NOT_FOUND,
                f"{short(typed)} is in personal memory, and nothing in a project can change it, "
                "rest on it or record it. Its owner can, at their terminal, with a command such as "
                f"`dent8 retract --me {short(typed)}`.",
            ) from None

    def builder(
        self,
        snapshot: Snapshot,
        authority: str | None = None,
        source: str | None = None,
        door: Door | None = None,
    ) -> WriteBuilder:
        by_token = None if self.signer else self.log.source
        name = arguments.source(source) or by_token or self.source
        level = arguments.level(authority)
        return WriteBuilder(snapshot, self.signer, door or self.door, name, level)

    def write(
        self,
        build: Callable[[WriteBuilder], T],
        authority: str | None = None,
        source: str | None = None,
    ) -> tuple[T, Appended]:
        """Makes one write. `build` adds its events, and runs again if another write came first."""
        result, appended = self.write_if_any(build, authority, source)
        if appended is None:
            raise Refused(Code.INVALID_EVENT, "A write needs at least one event.")
        return result, appended

    def write_if_any(
        self,
        build: Callable[[WriteBuilder], T],
        authority: str | None = None,
        source: str | None = None,
    ) -> tuple[T, Appended | None]:
        """Like `write`, but if `build` adds no event, nothing is signed or written."""
        announced_on = {self._ask_ahead(build, authority, source)}
        for_branches: list[Watched] = []
        session, door = self._session_and_door()
        origins = [door.origin]  # the last is that of the write as it was planned

        def plan(snapshot: Snapshot) -> tuple[PlannedWrite | None, T]:
            builder = self.builder(snapshot, authority, source, door)
            result = build(builder)
            if not builder.events:
                return None, result
            _check_always_fit(builder)
            for_branches[:] = _for_branches(builder)
            if self.announcer and snapshot.head.id not in announced_on:
                from dent8.memory.effects import foresee

                announced_on.add(snapshot.head.id)
                self.announcer.show(foresee(builder))
            origins.append(builder.origin)
            planned = builder.prepared()
            lacking = awaited_by(snapshot, planned, door) if builder.in_trusted_chain else None
            if lacking:
                request = approvals.as_request(snapshot.trusted, planned.write)
                raise _NeedsOthers(lacking, replace(planned, write=request))
            return planned, result

        try:
            with self.counting_refusals(source), self.naming_facts():
                result, appended = self.log.write(plan, self.signer, door)
                if appended and session:
                    self._link(appended.opened, replace(session, origin=origins[-1]))
                if appended and appended.refusal:
                    raise accounted_for(Refused.of(appended.refusal))  # the log has it
        except _NeedsOthers as waits:
            from dent8.memory.post.sending import send_request  # few writes need it

            signer = cast(Signer, self.signer)
            raise send_request(self.log, signer, waits.request, waits.message) from None
        except Refused as error:
            if error.proposal is None:
                raise
            kept = f"It is kept as proposal {short(error.proposal)} for a person to review."
            message = " ".join([error.message, kept, *self._pass_on(error)])
            raise Refused(error.code, message, error.holder, error.proposal) from None
        if for_branches and self.location and self.location.git:
            from dent8.memory.branches.watch import begin_watching

            begin_watching(self.location, self.project_id, for_branches)
        return result, appended

    def _pass_on(self, refusal: Refused) -> list[str]:
        """A member's proposal goes to the teammates who can approve it."""
        if not (self.signer and self.log.in_git and refusal.code in set_aside.KEPT):
            return []
        with self.log.snapshot() as snapshot:
            if not snapshot.require_fact(refusal.proposal or "").authority.trusted:
                return []
        from dent8.memory.post.sending import post

        return post(self.log) or ["It has been sent to the teammates who can approve it."]

    def _session_and_door(self) -> tuple[Session | None, Door]:
        """A door that has an origin of its own, as a queue's has, is no better for the session."""
        if self.watch is None:
            return None, self.door
        session = self.watch()
        if self.door.origin is NoteOrigin.OUTSIDE:
            return session, self.door
        return session, replace(self.door, origin=session.origin)

    def _link(self, records: Iterable[str], session: Session) -> None:
        if session != Session():
            with suppress(OSError):  # a sandbox may forbid it, and a `local` note is then `unknown`
                self.log.links.add(dict.fromkeys(records, session))

    def _ask_ahead(
        self, build: Callable[[WriteBuilder], object], authority: str | None, source: str | None
    ) -> str | None:
        """Asks the person with no lock held. Returns the head that the write was tried on."""
        if self.announcer is None or self.announcer.ask is None or self.signer is None:
            return None
        from dent8.memory.effects import foresee

        try:
            with self.log.snapshot() as snapshot:
                builder = self.builder(snapshot, authority, source)
                build(builder)
                _check_always_fit(builder)
                foreseen, head = foresee(builder), snapshot.head.id
        except Refused:
            return None  # the write itself will meet it again, unless a teammate's news lifts it
        self.announcer.ask(foreseen)
        return head

    def provenance(self, given: Provenance | None = None) -> Provenance | None:
        branch = self.location and self.location.branch()
        return replace(given or Provenance(), branch=branch) if branch else given

    def close(self) -> None:
        self.personal.close()
        self.log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()


def _for_branches(builder: WriteBuilder) -> "list[Watched]":
    scopes = (e.scope for e in builder.events if isinstance(e, ev.Asserted | ev.Scoped))
    if not (builder.in_trusted_chain and any(scope and scope.branches for scope in scopes)):
        return []
    from dent8.memory.branches.watch import watched_in  # few writes need it

    return list(watched_in(builder))


def _check_always_fit(builder: WriteBuilder) -> None:
    if builder.in_trusted_chain and any(map(_bears_on_always, builder.events)):
        from dent8.memory.effects import check_always_fit  # few writes need it

        check_always_fit(builder)


def _bears_on_always(event: ev.Event) -> bool:
    if isinstance(event, ev.Asserted | ev.Scoped):
        return event.scope is not None and event.scope.always
    return isinstance(event, ev.PolicySet)
