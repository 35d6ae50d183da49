"""Letters as review shows them, and the verdicts that have come back."""

from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from dent8.core import approvals, letters, slots
from dent8.core import events as ev
from dent8.core.authority import Authority
from dent8.core.errors import Refused
from dent8.core.fact import Fact
from dent8.core.grants import Grant, in_scope
from dent8.core.letters import Letter
from dent8.log import same_value
from dent8.log.append import Door
from dent8.log.commit import PlannedWrite, preview
from dent8.log.screen import screen
from dent8.log.snapshot import Snapshot
from dent8.memory.acts import Act, Acts
from dent8.memory.post.box import Box, Kept
from dent8.memory.refusal_texts import with_texts
from dent8.memory.results import Result
from dent8.memory.shown import About, Shown
from dent8.proof.signatures import fingerprint

TEAM = "team"  # the kind that asks the inbox for letters alone
DOOR = Door("review")


class LetterItem(Result, frozen=True, kw_only=True):
    """What a teammate has sent. Its signature has been checked."""

    id: str
    kind: Literal["request", "proposal", "note", "join"]
    source: str
    at: int
    authority: str | None = None
    acts: tuple[Act, ...] = ()  # all that it asks for
    fingerprint: str | None = None  # of a newcomer's key
    signed_by: tuple[str, ...] = ()  # those who have agreed to a request that needs more
    is_own: bool = False
    is_about_a_canonical: bool = False  # so that it takes a signature at canonical
    cannot_approve: str | None = None

    @property
    def shown(self) -> Shown:
        """Its id is a digest of what it says. What it would replace may yet change."""
        replaced = " ".join(act.replaces or "" for act in self.acts)
        return Shown(self.id, holder=replaced, about=About.LETTER)


class Answer(Result, frozen=True, kw_only=True):
    """A verdict on one of this person's letters."""

    verdict: Literal["approved", "rejected"]
    by: str
    reason: str | None
    item: LetterItem


def waiting_for(snapshot: Snapshot, me: Grant | None) -> list[Kept]:
    """The open letters that a person could approve. If it is not known who looks, all of them."""
    box = Box(snapshot)
    if me is None:
        return box.open()
    unanswered = (
        one
        for one in box.open()
        if all(verdict.letter.source != me.source for verdict in box.verdicts(one.letter))
    )
    return [one for one in unanswered if _is_for(snapshot, me, one.letter)]


def _is_for(snapshot: Snapshot, me: Grant, letter: Letter) -> bool:
    state = snapshot.trusted
    if not letters.may_judge(state, me, letter, snapshot.now):
        return False
    if letter.message is None or letter.envelope is None:
        return True
    write = letter.message.write
    if me.scope and any(isinstance(event, ev.Governance) for event in write.events):
        return False
    acts = Acts.asked_for(snapshot, as_it_stands(snapshot, letter), letter.envelope.bodies)
    if not (list(acts) and all(in_scope(me.scope, fact.subject) for fact in acts.facts)):
        return False
    floors = (state.policy.rule(*fact.slot).floor for fact in acts.facts)
    needed = [*floors, *(fact.authority for fact in acts.facts if fact.trusted)]
    return letter.kind == "request" or all(level <= me.ceiling for level in needed)


def item_of(snapshot: Snapshot, box: Box, kept: Kept, me: Grant | None) -> LetterItem:
    letter = kept.letter
    if letter.is_verdict:
        raise ValueError("A verdict asks for nothing.")
    item = LetterItem(
        id=kept.id,
        kind=letter.kind,  # type: ignore[arg-type]
        source=letter.source,
        at=letter.at,
        is_own=me is not None and letter.source == me.source and letter.kind != "join",
    )
    if letter.slip and letter.slip.key:
        taken = f"{letter.source} is enrolled with another key. They must choose another name."
        obstacle = taken if snapshot.trusted.grant(letter.source) else None
        return replace(item, fingerprint=fingerprint(letter.slip.key), cannot_approve=obstacle)
    write = as_it_stands(snapshot, letter)
    bodies = letter.envelope.bodies if letter.envelope else {}
    consents = consents_to(box, letter)
    acts = Acts.asked_for(snapshot, write, bodies)
    return replace(
        item,
        authority=write.authority,
        acts=tuple(acts),
        is_about_a_canonical=any(
            fact.trusted and fact.authority is Authority.CANONICAL for fact in acts.facts
        ),
        signed_by=tuple(consent.source for consent in consents[1:]),
        cannot_approve=_obstacle(snapshot, letter, consents) if write.request else None,
    )


def as_it_stands(snapshot: Snapshot, letter: Letter) -> ev.Write:
    """A proposal or a note is signed anew, against whatever its slot holds by then."""
    if letter.message is None:
        raise ValueError("A slip holds no write.")
    write = letter.message.write
    if write.request:
        return write
    events = list(write.events)
    links = [event for event in events if isinstance(event, ev.Superseded | ev.Contradicted)]
    for event in write.events:
        if isinstance(event, ev.Asserted):
            name = ev.fact_id(event, write.nonce, write.source, write.authority)
            holder = _holder(snapshot, event, [link.fact for link in links if link.by == name])
            events += [ev.Superseded(holder.id, name, "user_correction")] if holder else []
    # The bodies are found by their events' places, so a link that goes leaves a gap.
    kept = (ev.Retrieved("", "") if any(one is link for link in links) else one for one in events)
    return replace(write, events=tuple(kept))


def _holder(snapshot: Snapshot, event: ev.Asserted, targets: list[str]) -> Fact | None:
    holders = slots.holders(snapshot.trusted, event.subject, event.predicate)
    if snapshot.trusted.policy.rule(event.subject, event.predicate).many_valued:
        holders = [holder for holder in holders if holder.id in targets]
    return next(iter(holders), None)


def consents_to(box: Box, letter: Letter) -> tuple[ev.Consent, ...]:
    """A request's own signature, and then those of the others who have agreed."""
    given = {letter.source: letter.signature}
    for _, _, verdict in box.verdicts(letter):
        if verdict.slip and verdict.slip.consent:
            given.setdefault(verdict.source, verdict.slip.consent)
    return tuple(ev.Consent(source, signature) for source, signature in given.items())


def as_approved(
    snapshot: Snapshot, letter: Letter, consents: tuple[ev.Consent, ...], approver: str | None
) -> PlannedWrite:
    """A request with the next place in the chain. It refuses one that could not take effect."""
    if not (letter.message and letter.message.write.request and letter.envelope):
        raise ValueError("It is no request.")
    write = letter.message.write
    others = tuple(consent for consent in consents if consent.source != approver)
    request = replace(letter.message.write.request, consents=others, approver=approver)
    at = snapshot.now if write.events == (ev.ClockSet(),) else max(snapshot.now, snapshot.head.at)
    write = replace(write, prev=snapshot.head.id, at=at)
    refusal = approvals.check_request(snapshot.trusted, write, request)
    planned = PlannedWrite(
        replace(write, request=request if approver else None), letter.envelope.bodies
    )
    refusal = refusal or preview(snapshot, planned, signed=True, door=DOOR).refusal
    refusal = refusal or same_value.check(snapshot, screen(planned.sealed(None)))
    if refusal:
        raise Refused(refusal.code, refusal.message, refusal.holder)
    return planned


def _obstacle(snapshot: Snapshot, letter: Letter, consents: tuple[ev.Consent, ...]) -> str | None:
    try:
        as_approved(snapshot, letter, consents, approver=None)
    except Refused as error:
        return with_texts(snapshot, error.message)
    return None


def is_from(letter: Letter, me: Grant | None, keys: list[str]) -> bool:
    """A newcomer has no name yet, and is known by their key."""
    if letter.slip and letter.slip.key:
        return letter.slip.key in keys
    return me is not None and letter.source == me.source and not letter.is_verdict


def answers_to(
    snapshot: Snapshot, me: Grant | None, keys: list[str], from_position: int
) -> Iterator[Answer]:
    """The verdicts that have arrived since then. An approved request is news of the chain."""
    box = Box(snapshot)
    for kept in (one for one in box.kept if is_from(one.letter, me, keys)):
        answer = answer_to(snapshot, box, kept)
        if answer and box.verdicts(kept.letter)[0].position >= from_position:
            yield answer


def answer_to(snapshot: Snapshot, box: Box, kept: Kept) -> Answer | None:
    standing = box.standing(kept.letter)
    for _, _, verdict in box.verdicts(kept.letter):
        if verdict.kind == standing and verdict.slip and not verdict.slip.consent:
            return Answer(
                verdict="approved" if standing == "approved" else "rejected",
                by=verdict.source,
                reason=verdict.slip.reason,
                item=_as_it_was_sent(snapshot, box, kept),
            )
    return None


def _as_it_was_sent(snapshot: Snapshot, box: Box, kept: Kept) -> LetterItem:
    """As things stand, an approved proposal would replace itself."""
    item, letter = item_of(snapshot, box, kept, None), kept.letter
    if not (letter.message and letter.envelope):
        return item
    acts = Acts.asked_for(snapshot, letter.message.write, letter.envelope.bodies)
    return replace(item, acts=tuple(acts))
