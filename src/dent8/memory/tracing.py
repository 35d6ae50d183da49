"""Follows a fact back to the session that wrote it and to what that had read, and the other way.

An approval is a new fact, signed by the approver, whose evidence names the note that it was made
from. So a decision is traced through those notes. Sessions are known only on the machine where they
ran (`log/links.py`), while a source and a cited URL are in the log.
"""

from collections.abc import Callable, Iterator
from itertools import islice

from msgspec import Struct

from dent8.core import custody
from dent8.core.errors import invalid
from dent8.core.events import EvidenceKind
from dent8.core.fact import Fact
from dent8.core.origins import Link
from dent8.core.outside_reads import PAGE, host_of, spelt
from dent8.core.quoting import quoted
from dent8.memory import arguments
from dent8.memory.as_of import AsOf
from dent8.memory.results import WrittenIn

_MOST_NOTES = 100  # that one fact is followed back through
_SHORTEST_PREFIX = 8


class Whence(Struct, frozen=True):
    """Where a record may have come from. It must fit all that is named."""

    session: str | None = None
    source: str | None = None
    host: str | None = None

    @classmethod
    def typed(cls, session: str | None, source: str | None, host: str | None) -> "Whence":
        name = None if host is None else host_of(spelt(PAGE, str(host).strip()))
        if name == "" or (name and not name.replace("-", "").replace(".", "").isalnum()):
            raise invalid(f"{quoted(str(host))} is no host. Give one such as blog.example.")
        if session is not None and not str(session).strip():
            raise invalid("A session's id cannot be empty. `dent8 explain` shows a note's.")
        return cls(session and str(session).strip(), arguments.source(source), name)

    def check_session(self, view: AsOf) -> None:
        """Too short a start of an id finds nothing, which would pass for an all-clear."""
        if self.session is None or len(self.session) >= _SHORTEST_PREFIX:
            return
        links = view.links.all() if view.links else {}
        if not any(self.session in link.session.ids for link in links.values()):
            advice = f"For the start of an id, give at least {_SHORTEST_PREFIX} characters."
            raise invalid(f"No session here has the id {quoted(self.session)}. {advice}")

    def wrote(self, view: AsOf, record: Fact) -> bool:
        link = view.links.get(record.id) if view.links and (self.session or self.host) else None
        if self.source not in (None, record.origin.source):
            return False
        if self.session and not (link and any(map(self._is_session, link.session.ids))):
            return False
        return not self.host or any(map(self._is_host, _hosts(view, record, link)))

    def led_to(self, view: AsOf, fact: Fact) -> bool:
        """Whether it wrote the fact, or a note that the fact was approved from."""
        return self == Whence() or any(self.wrote(view, one) for one in with_notes(view, fact))

    def _is_session(self, name: str) -> bool:
        typed = self.session or ""
        return name == typed or (len(typed) >= _SHORTEST_PREFIX and name.startswith(typed))

    def _is_host(self, name: str) -> bool:
        return f".{name}".endswith(f".{self.host}")


def with_notes(view: AsOf, fact: Fact) -> list[Fact]:
    """A fact, and then the records that a person made it from, by approving or keeping them."""
    found = {fact.id: fact}
    pending = [fact]
    for one in islice(pending, _MOST_NOTES):
        is_a_persons = one.authority.trusted or one.local
        body = view.snapshot.verified_body(one) if is_a_persons else None
        evidence = body.evidence if body else ()
        cited = (item.locator for item in evidence if item.kind is EvidenceKind.DERIVED_FROM)
        for earlier in map(view.snapshot.notes.fact, cited):
            if earlier and earlier.id not in found:
                found[earlier.id] = earlier
                pending.append(earlier)
    return list(found.values())


def written_in(view: AsOf, fact: Fact) -> WrittenIn | None:
    """What a session read is partly its agent's own text, so no agent is shown it."""
    if view.for_agents or view.links is None:
        return None
    for record in with_notes(view, fact):
        link = view.links.get(record.id)
        if link and (link.session.ids or link.session.read):
            session = link.session
            return WrittenIn(
                sessions=tuple(filter(None, session.ids)),
                client=session.client,
                read=session.read,
                fact_id=record.id,
                source=record.origin.source,
                kept=link.kept,
            )
    return None


def made_from(view: AsOf, is_suspect: Callable[[Fact], bool]) -> list[Fact]:
    """Every decision that was made from a suspect record, whether or not it still stands."""
    signed = (fact for fact in view.snapshot.trusted.facts() if not fact.internal)
    return [fact for fact in signed if any(map(is_suspect, with_notes(view, fact)))]


def decisions_from(view: AsOf, is_suspect: Callable[[Fact], bool]) -> list[Fact]:
    """The decisions in force that were made from a suspect record, or rest on one that was."""
    snapshot = view.snapshot
    made = [fact.id for fact in made_from(view, is_suspect)]
    reached = map(snapshot.require_fact, (*made, *custody.subtree(snapshot.notes, *made)))
    return [fact for fact in reached if fact.trusted and fact.believed]


def _hosts(view: AsOf, record: Fact, link: Link | None) -> Iterator[str]:
    yield from map(host_of, link.session.read if link else ())
    body = view.snapshot.verified_body(record)
    for item in body.evidence if body else ():
        if "://" in item.locator:
            yield host_of(spelt(PAGE, item.locator))
