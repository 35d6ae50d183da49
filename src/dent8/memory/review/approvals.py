"""The events of an approval: a fresh signed assertion of a waiting text, or the act it asks for."""

import math

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import limits, plan, slots
from dent8.core.body import Body, Evidence, Value
from dent8.core.content import NOT_A_SECRET
from dent8.core.entry import Entry
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact, Kind, short
from dent8.core.hidden import find_hidden
from dent8.core.notes.unpushed import is_target_mark, waits_to_be_pushed
from dent8.core.origins import NoteOrigin
from dent8.core.scope import Scope, as_written
from dent8.core.state import damaged_index
from dent8.core.times import DAY, show_duration
from dent8.log.snapshot import Snapshot
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.details import Details
from dent8.memory.review.items import id_of, requested_action
from dent8.memory.scoping import Named, as_details, rescoping
from dent8.memory.write import Statement, add_statement


class Endorser:
    """Adds approvals to one trusted write."""

    def __init__(self, caller: Caller, builder: WriteBuilder) -> None:
        self._caller, self._builder, self._snapshot = caller, builder, builder.snapshot
        self._writes: dict[int, ev.Write] = {}
        self._taken: dict[object, tuple[Fact, object, str]] = {}

    def endorse(self, fact: Fact, holder: Fact | None, edit: Value | None, scope: Scope) -> str:
        """Returns the id of the fact that the approval makes or acts on."""
        wish, holder = requested_action(fact), holder if holder and holder.trusted else None
        if fact.predicate == ev.EDIT:
            raise invalid(
                f"{short(fact.id)} edits a file. Approve it in a checkout of the project."
            )
        value = self._checked_value(fact, edit)
        # Each approval is planned against memory as it was before the write.
        says, own = value.exact if value else wish, holder or (fact if fact.believed else None)
        place: object = (fact.subject, fact.predicate)
        if slots.many_valued(self._snapshot.trusted, fact):
            place = own.id if own and own.trusted else (place, says)
        if place not in self._taken:
            made = self._state(fact, holder, value, scope) if value else self._grant(fact, holder)
            self._taken[place] = fact, (says, scope), made
        first, said, made = self._taken[place]
        if said != (says, scope):
            raise invalid(
                f"{short(first.id)} and {short(fact.id)} exclude each other. Approve one."
            )
        if fact.reopened:
            self._builder.events.append(ev.Dismissed(fact.id))
        elif fact.trusted and fact.set_aside:
            self._builder.events.append(ev.Expired(fact.id, "policy_retention"))
        return made

    def endorse_in_place_of(self, old: Fact, note: Fact, edit: Value | None, scope: Scope) -> str:
        """A sentence follows another in its history. A named fact only ends, and keeps its name."""
        builder, value = self._builder, self._checked_value(note, edit)
        if not self._snapshot.require_fact(old.id).believed:
            raise Refused(Code.WRITE_CONFLICT, f"{short(old.id)} has just been closed. Look again.")
        if not (value and old.memo and note.memo) or old.imported:
            builder.events.append(ev.Expired(old.id, "policy_retention"))
            return self.endorse(note, None, edit, scope)
        details = self._details(note, unedited=edit is None) | as_details(scope)
        basis = [name for name in self._trusted_basis(note) if name != old.id]
        statement = Statement(
            "supersede", old.subject, old.predicate, value, details, basis, old.id
        )
        return add_statement(self._caller, builder, statement).fact_id

    def _checked_value(self, fact: Fact, edit: Value | None) -> Value | None:
        """The text to sign. A request about another fact has none."""
        if not fact.trusted:
            check_against_log(self._snapshot, fact, self._writes)
        value = None if requested_action(fact) else edit or self._snapshot.body(fact).value
        if value and (hidden := next(filter(None, map(find_hidden, value.strings())), None)):
            message = f"The text of {short(fact.id)} hides {hidden}. Reject it, or approve an edit."
            raise Refused(Code.CONTENT_REJECTED, message)
        return value

    def _grant(self, wish: Fact, target: Fact | None) -> str:
        """Does to a trusted fact what a held record asks."""
        builder, wants = self._builder, wish.set_aside and wish.set_aside.action
        if target is None or not target.believed:
            message = f"No decision is left for {short(wish.id)} to change. Reject it."
            raise Refused(Code.TERMINAL_FACT, message)
        cites = builder.commit(Body(evidence=(_citation(wish),)))
        if wants is Kind.REINFORCED:
            builder.events.append(plan.reinforced(target, cites, builder.authority, builder.at))
        elif wants is Kind.EXPIRED:
            builder.events.append(ev.Expired(target.id, "policy_retention", cites))
        else:
            builder.events.append(ev.Retracted(target.id, "user_deleted", cites))
        return target.id

    def _state(self, fact: Fact, holder: Fact | None, value: Value, scope: Scope) -> str:
        builder, kept = self._builder, self._snapshot.value(fact) == value
        in_force = fact.trusted and fact.believed
        if in_force and not fact.rival:
            if kept:
                if fact.in_doubt(builder.at):
                    builder.events.append(self._renewal(fact))
                builder.events += rescoping(builder, fact, Named.exactly(scope))
                return fact.id
            holder = fact
        replaced = None
        if holder and (self._snapshot.value(holder) != value or _changes_dates(fact, holder)):
            replaced = holder
        statement = Statement(
            "supersede" if replaced else "assert",
            fact.subject,
            fact.predicate,
            value,
            self._details(fact, unedited=kept) | as_details(scope),
            self._trusted_basis(fact),
            id_of(replaced),
        )
        made = add_statement(self._caller, builder, statement).fact_id
        if in_force and fact.rival and not replaced:
            builder.events.append(ev.Expired(fact.id, "policy_retention"))
        return made

    def _renewal(self, fact: Fact) -> ev.Reinforced:
        builder = self._builder
        return plan.reinforced(
            replace(fact, term=self._lasting_as_long(fact)), None, builder.authority, builder.at
        )

    def _details(self, fact: Fact, unedited: bool) -> Details:
        """Its TTL starts again, and an end that has passed goes, as in a renewal."""
        now, term = self._builder.at, self._lasting_as_long(fact)
        body = self._snapshot.verified_body(fact) or Body()
        evidence = [item for item in body.evidence if _can_sign(item)]
        if fact.origin.had_read is NoteOrigin.OUTSIDE:
            # A door's own evidence repeats the source's name, which its writer chose.
            evidence = [item for item in evidence if not item.locator.endswith(fact.origin.source)]
        lapsed = (end := term.end(now)) is not None and end <= now
        overruled = fact.authority.trusted and NOT_A_SECRET in body.evidence
        return Details(
            not_a_secret=overruled and unedited,
            ttl=None if term.ttl is None else show_duration(term.ttl),
            expires_at=term.expires_at if (term.expires_at or 0) > now else None,
            valid_to=term.valid_to if (term.valid_to or 0) > now else None,
            valid_from=None if lapsed and (term.valid_from or 0) <= now else term.valid_from,
            observed_at=None if lapsed else term.observed_at,
            evidence=(*evidence[: limits.EVIDENCE_PER_EVENT - 1 - overruled], _citation(fact)),
        )

    def _lasting_as_long(self, fact: Fact) -> ev.Term:
        """A date that has passed becomes a TTL, or "frozen until Friday" would hold for ever."""
        term, end = fact.term, fact.expires_at
        if term.ttl is not None or end is None or end > self._builder.at:
            return term
        length = end - term.anchor(fact.renewed_at or fact.origin.time)
        policy = self._snapshot.trusted.policy
        ceiling = policy.ceiling(policy.rule(fact.subject, fact.predicate))
        days = max(math.ceil(length / DAY), 1)
        return replace(term, ttl=min(days * DAY, ceiling))

    def _trusted_basis(self, fact: Fact) -> list[str]:
        """A parent that has been approved or restated since is followed to its successor."""
        basis = []
        for parent in map(self._snapshot.notes.fact, fact.basis):
            seen = set()
            while parent and parent.value_kept and parent.id not in seen:
                seen.add(parent.id)
                parent = self._snapshot.notes.fact(parent.superseded_by or "")
            if parent and parent.trusted and parent.believed:
                basis.append(parent.id)
        return basis


def check_against_log(snapshot: Snapshot, fact: Fact, writes: dict[int, ev.Write]) -> None:
    """The notes' index is only the store's word. The id is a hash of what was written."""
    position = snapshot.position(fact.origin)
    if position not in writes:
        for stored in snapshot.reader.entries(position, 1):
            writes[position] = Entry.parse(stored.data).message.write
    write = writes.get(position)
    if write is None or not 0 <= fact.index < len(write.events):
        raise damaged_index()
    event = write.events[fact.index]
    if isinstance(event, ev.Asserted):
        written = (event.subject, event.predicate), event.basis, event.scope
        indexed = fact.slot, fact.basis, as_written(fact.scope)
        sound = written == indexed and requested_action(fact) is None
    else:
        wish, target = fact.set_aside, getattr(event, "fact", "")
        sound = (
            wish is not None
            and wish.action == ev.kind_of(event)
            and _is_same_target(snapshot, target, wish.against)
        )
    named = ev.fact_id(event, write.nonce, write.source, write.authority)
    if not sound or (named, ev.body_of(event)) != (fact.id, fact.body):
        raise damaged_index()


def _is_same_target(snapshot: Snapshot, logged: str, indexed: str | None) -> bool:
    """After an undo, a request is about the decision that was signed in its target's place."""
    if logged == indexed:
        return True
    old, new = snapshot.trusted.own(logged), snapshot.trusted.own(indexed or "")
    if old is None or new is None or old.open or old.slot != new.slot:
        return False
    return snapshot.value(old) == snapshot.value(new)


def _changes_dates(fact: Fact, holder: Fact) -> bool:
    """A decision that waited is signed as it was meant. Reinforcing would keep the holder's end."""
    return waits_to_be_pushed(fact) and fact.term != holder.term


def _citation(fact: Fact) -> Evidence:
    return Evidence(ev.EvidenceKind.DERIVED_FROM, fact.id)


def _can_sign(item: Evidence) -> bool:
    """A note's own citations would read as notes that the signer vouches for."""
    if item == NOT_A_SECRET or is_target_mark(item):
        return False
    hides = any(map(find_hidden, Body(evidence=(item,)).details()))
    return item.kind is not ev.EvidenceKind.DERIVED_FROM and not hides
