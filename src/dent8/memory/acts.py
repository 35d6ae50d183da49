"""What a signed write does, as a few plain phrases: for the log, for news and for review.

Events are the fold's words, and a person thinks in fewer. An assertion and the supersession beside
it are one act, "replaced". An act has a verb, the words that follow it, and a *topic* that says the
same without any value, which is fit for a commit's subject.
"""

from collections.abc import Callable, Iterator, Mapping
from difflib import unified_diff

from dent8.core import events as ev
from dent8.core.authority import WritePath
from dent8.core.body import Body, Value
from dent8.core.compromise import PolicyChange
from dent8.core.fact import Fact, Origin, short
from dent8.core.fact_text import clipped, show_patterns, show_place, show_value, statement
from dent8.core.hidden import visible
from dent8.core.scope import EVERYWHERE, Scope
from dent8.core.state import Table, order_key
from dent8.core.statements import new_fact
from dent8.core.times import show_duration, show_time
from dent8.log.personal import SEAL
from dent8.log.snapshot import Snapshot
from dent8.memory.policy_words import differences, show_change
from dent8.memory.results import Valued
from dent8.proof.signatures import BadKey, fingerprint

# Each verb, as it follows "asks to". Those that take something away come first.
VERBS = {
    "replaced": "replace",
    "retracted": "retract",
    "erased": "erase",
    "quarantined": "quarantine",
    "ended": "end",
    "revoked": "revoke",
    "changed": "change",
    "disputed": "dispute",
    "enrolled": "enrol",
    "approved": "approve",
    "added": "add",
    "imported": "import",
    "confirmed": "confirm",
    "accepted": "accept",
    "upgraded": "upgrade",
    "founded": "found",
}
_CLOSINGS = {
    ev.Retracted: "retracted",
    ev.Expired: "ended",
    ev.Quarantined: "quarantined",
    ev.Erased: "erased",
    ev.Reinforced: "confirmed",
}
_IN_A_LIST = 200  # characters of a value
_LINE_PAIRS = 4_000_000  # beyond this a diff is all of both texts: aligning takes quadratic time


class Act(Valued, frozen=True, kw_only=True):
    """Its value is the text that it adds, or else the one that it acts on."""

    verb: str
    says: str
    topic: str
    fact_id: str | None = None
    replaces: str | None = None  # a fact's id
    file: str | None = None  # that it approves or imports
    reason: str | None = None
    details: tuple[str, ...] = ()  # the rest of what is signed, for whoever is to approve it


class Acts:
    """The acts of one write, with the facts that they are about."""

    def __init__(
        self,
        snapshot: Snapshot,
        write: ev.Write,
        body_of: Callable[[int], Body | None],
        seq: int | None,
        hides_quarantined: bool = False,
    ) -> None:
        """`seq` is its place in the chain. With none it is only asked for, and is shown whole."""
        self._snapshot, self._state, self._write = snapshot, snapshot.trusted, write
        self._body_of, self._seq, self._hides = body_of, seq, hides_quarantined
        self._replaced: dict[str, list[ev.Superseded | ev.Contradicted]] = {}
        for event in write.events:
            if isinstance(event, ev.Superseded | ev.Contradicted):
                self._replaced.setdefault(event.by, []).append(event)
        self.facts: list[Fact] = []

    @classmethod
    def asked_for(cls, snapshot: Snapshot, write: ev.Write, bodies: Mapping[int, bytes]) -> "Acts":
        parsed = {index: Body.parse(salted) for index, salted in bodies.items()}
        return cls(snapshot, write, parsed.get, seq=None)

    def __iter__(self) -> Iterator[Act]:
        for index, event in enumerate(self._write.events):
            if isinstance(event, ev.Asserted):
                yield self._assertion(index, event)
            elif isinstance(event, ev.Governance):
                yield from self._governance(index, event)
            elif isinstance(event, ev.Scoped):
                yield self._rescoping(event)
            elif isinstance(event, ev.Dismissed):
                name = self._named(event.item)
                yield _act("accepted", f"that {name} stays closed", "that a fact stays closed")
            elif type(event) in _CLOSINGS:
                yield self._closing(index, event)
        # A replacement by a fact that was there already has no assertion to go with.
        for links in self._replaced.values():
            for link in links:
                verb = "replaced" if isinstance(link, ev.Superseded) else "disputed"
                says = f"{self._named(link.fact)} with {self._named(link.by)}"
                yield _act(verb, says, "a decision")

    def _assertion(self, index: int, event: ev.Asserted) -> Act:
        write = self._write
        name = ev.fact_id(event, write.nonce, write.source, write.authority)
        origin = Origin(write.source, write.authority, write.at, None, seq=self._seq)
        fact = self._state.own(name) or new_fact(event, name, origin, index)
        self.facts.append(fact)
        body = Body() if self._is_hidden(fact) else self._body_of(index) or Body()
        links = self._replaced.pop(name, [])
        olds = [old for old in (self._fact(link.fact) for link in links) if old]
        if fact.internal:
            return self._record(fact, body.value, olds)
        new = self._text(fact, body.value, with_id=self._seq is not None)
        verb, says = self._verb(fact, body), new
        if olds:
            verb = "replaced" if isinstance(links[0], ev.Superseded) else "disputed"
            says = f"{' and '.join(self._named(old.id) for old in olds)} with {new}"
        before = olds[0].scope if olds and verb == "replaced" else EVERYWHERE
        if verb == "replaced" and self._keeps_text(olds, body.value):
            verb, says = "changed", f"the terms of {new}{_other_terms(olds[0], fact)}"
        return Act(
            stored=body.value,
            verb=verb,
            says=says + _scope_words(event.scope or EVERYWHERE, before) + _term_words(event.term),
            topic=_topic(olds[0] if olds else fact),
            fact_id=name if self._seq is not None else None,
            replaces=olds[0].id if olds else None,
            reason=body.reason,
            details=tuple(self._details(event, body)),
        )

    def _keeps_text(self, olds: list[Fact], value: Value | None) -> bool:
        if len(olds) != 1 or value is None or self._is_hidden(olds[0]):
            return False
        return self._snapshot.value(olds[0]) == value

    def _verb(self, fact: Fact, body: Body) -> str:
        if fact.imported:
            return "imported"
        cited = (one.locator for one in body.evidence if one.kind is ev.EvidenceKind.DERIVED_FROM)
        return "approved" if any(self._state.own(name) is None for name in cited) else "added"

    def _details(self, event: ev.Asserted, body: Body) -> Iterator[str]:
        if self._seq is not None:
            return
        for name in event.basis:
            yield f"Rests on {self._named(name)}"
        for piece in body.evidence:
            is_the_door = piece.locator.endswith(f":{self._write.source}") and not piece.summary
            if not (is_the_door or piece.kind is ev.EvidenceKind.DERIVED_FROM):
                said = " ".join(filter(None, (piece.locator, piece.summary)))
                yield f"Evidence: {show_value(Value('text', said))}"

    def _record(self, fact: Fact, value: Value | None, olds: list[Fact]) -> Act:
        """One of dent8's own: a file's seal, the outline of an import, or a token."""
        fields = value.plain if value and value.kind == "json" else None
        about = fields if isinstance(fields, dict) else {}
        name = _quoted(about.get("path") or about.get("name") or about.get("source") or "")
        verb, says, topic = "changed", f"the outline of {name}", "an imported file"
        if fact.predicate == SEAL:
            verb, says, topic = "approved", f"the file {name}", "an instruction file"
        elif fact.predicate == ev.TOKEN:
            verb, says, topic = "added", f"a server's token for {name}", "a token"
        old = self._snapshot.value(olds[0]) if olds else None
        details = _diff(_lines(old), _lines(value)) if self._seq is None else ()
        if "rows" in about and details:
            details = tuple(_outline_words(about))
        file = str(about.get("path") or about.get("name") or "") or None
        return Act(stored=None, verb=verb, says=says, topic=topic, file=file, details=details)

    def _closing(self, index: int, event: ev.Event) -> Act:
        name = getattr(event, "fact", "")
        fact, body = self._fact(name), self._body_of(index)
        term = event.term if isinstance(event, ev.Reinforced) else None
        return Act(
            stored=self._value(fact) if fact and not fact.internal else None,
            verb=_CLOSINGS[type(event)],
            says=self._named(name) + (_term_words(term) or ", for good" if term else ""),
            topic=_topic(fact) if fact else "a decision",
            fact_id=name,
            reason=body.reason if body else None,
        )

    def _rescoping(self, event: ev.Scoped) -> Act:
        fact, before = self._fact(event.fact), EVERYWHERE
        for earlier in self._state.stream(fact) if fact else ():
            if earlier.scope and (self._seq is None or earlier.origin.order < self._seq):
                before = earlier.scope
        says = self._named(event.fact) + _scope_words(event.scope, before)
        topic = f"the scope of {_topic(fact)}" if fact else "a scope"
        value = self._value(fact) if fact else None
        return Act(stored=value, verb="changed", says=says, topic=topic, fact_id=event.fact)

    def _governance(self, index: int, event: ev.Governance) -> Iterator[Act]:
        match event:
            case ev.Founded():
                yield _act("founded", "the project")
            case ev.PolicySet():
                yield from self._policy(index, event)
            case ev.Granted():
                says = f"{event.source} as {_grant_words(event)}, with the key {_key(event.key)}"
                yield _act("enrolled", says, event.source)
            case ev.Rotated():
                topic = f"the key of {event.source}"
                yield _act("replaced", f"{topic} with {_key(event.key)}", topic)
            case ev.Revoked(last_good=None):
                yield _act("revoked", event.source)
            case ev.Revoked():
                undone = "all that it ever signed put in quarantine"
                if event.last_good:
                    undone = f"all that it signed after write {event.last_good} put in quarantine"
                yield _act("revoked", f"{event.source} as stolen, with {undone}", event.source)
            case ev.Recovered():
                yield _act("accepted", "the loss of writes in a restore")
            case ev.Upgraded():
                yield _act("upgraded", f"the project to log format {self._write.v}")
            case ev.ClockSet():
                yield _act("changed", "the log's time")

    def _policy(self, index: int, event: ev.PolicySet) -> Iterator[Act]:
        before = self._state.policy
        if self._seq is not None:
            logged = self._state.read(Table.POLICY + order_key(self._seq, index), PolicyChange)
            if logged is None:
                return  # the founding's
            before = logged.before
        for change in differences(before, event.policy):
            yield _act("changed", f"policy {show_change(change)}", "policy")

    def _fact(self, fact_id: str) -> Fact | None:
        fact = self._state.own(fact_id)
        if fact:
            self.facts.append(fact)
        return fact

    def _is_hidden(self, fact: Fact) -> bool:
        return fact.erased or (fact.quarantined and self._hides)

    def _value(self, fact: Fact) -> Value | None:
        return None if self._is_hidden(fact) else self._snapshot.value(fact)

    def _named(self, fact_id: str) -> str:
        fact = self._state.own(fact_id)
        if fact is None:
            return f"a fact ({short(fact_id)})"
        if fact.internal:
            return f"dent8's own record {fact.predicate} ({short(fact_id)})"
        return self._text(fact, self._value(fact), with_id=True)

    def _text(self, fact: Fact, value: Value | None, with_id: bool) -> str:
        if value and self._seq is not None:
            value = clipped(value, _IN_A_LIST)
        text = statement(fact, value)
        if value is None:
            text = "a decision" if fact.memo else " ".join(fact.slot)
            text += " whose text is " + ("gone" if fact.erased else "not shown")
        return f"{text} ({short(fact.id)})" if with_id else text


def _act(verb: str, says: str, topic: str | None = None) -> Act:
    return Act(stored=None, verb=verb, says=says, topic=topic or says)


def _topic(fact: Fact) -> str:
    if fact.memo or fact.internal:
        return f"the decision {short(fact.id)}"
    return " ".join(fact.slot)


def _scope_words(scope: Scope, before: Scope) -> str:
    words = ""
    if scope.place != before.place:
        words += f", to apply {show_place(scope)}"
    if scope != scope.with_patterns_of(before):
        words += f", so that it {show_patterns(scope)}"
        if before.has_patterns:
            words += f" (until now it {show_patterns(before)})"
    return words


def _other_terms(old: Fact, new: Fact) -> str:
    """What a restated fact's scope and dates do not show."""
    words = ""
    if new.authority != old.authority:
        words += f", now at {new.authority}"
    if old.expires_at and not new.expires_at:
        words += ", with no end"
    return words


def _term_words(term: ev.Term) -> str:
    words = ""
    if term.valid_from:
        words += f", from {show_time(term.valid_from)}"
    elif term.observed_at and term.ttl:
        words += f", counted from {show_time(term.observed_at)}"
    if term.ttl:
        words += f", for {show_duration(term.ttl)}"
    for end in filter(None, (term.expires_at, term.valid_to)):
        words += f", until {show_time(end)}"
    return words


def _grant_words(grant: ev.Granted) -> str:
    roles = {ev.Role.OWNER: "an owner", ev.Role.RECOVERY: "the recovery key"}
    is_ci = grant.paths[0] is WritePath.TOOL_RESULT_VERIFIED
    words = f"{roles.get(grant.role, 'CI' if is_ci else 'a member')}, up to {grant.ceiling}"
    if is_ci and WritePath.HUMAN_EDIT in grant.paths:
        words += ", who also signs as a person"
    if grant.scope:
        words += f", on {' '.join(grant.scope)}"
    if grant.expires_at:
        words += f", until {show_time(grant.expires_at)}"
    return words


def _key(public_key: str) -> str:
    try:
        return fingerprint(public_key)
    except BadKey:
        return "(unusable)"


def _quoted(text: object) -> str:
    return show_value(Value("text", str(text)))


def _outline_words(outline: dict[str, object]) -> Iterator[str]:
    yield "It says how the file's rules fit into sections."
    for name in ("told", "scope", "paths"):
        if outline.get(name):
            yield f"{name.capitalize()}: {show_value(Value.of(outline[name]))}"


def _lines(value: Value | None) -> list[str]:
    """A sealed file's text, or else the record as it is."""
    if value is None:
        return []
    fields = value.plain if value.kind == "json" else None
    content = fields.get("content") if isinstance(fields, dict) else None
    text = content.get("text") if isinstance(content, dict) else None
    return (text if isinstance(text, str) else value.text).splitlines()


def _diff(old: list[str], new: list[str]) -> tuple[str, ...]:
    if len(old) * len(new) > _LINE_PAIRS:
        lines = [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    else:
        lines = list(unified_diff(old, new, lineterm="", n=2))[2:]
    return tuple(map(visible, lines))
