"""One rule that two imported files hold is two facts, and is told once. They are *twins*.

So whoever withdraws one means both: the write that closes or replaces a rule also closes those with
its wording and its scope. An import does not, since it speaks for one file alone.
"""

import re
from collections.abc import Container, Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.arbitration import check_entrenchment
from dent8.core.copies import RuleText
from dent8.core.errors import Refused
from dent8.core.fact import FILES, Fact, Origin, short
from dent8.core.grants import could_retract
from dent8.core.hidden import visible
from dent8.core.outline import OUTLINE, Node, Outline, wording
from dent8.log.snapshot import Snapshot
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.citations import imported_files


def is_rule(fact: Fact) -> bool:
    return fact.imported and fact.memo and fact.subject.startswith(FILES)


class Rules:
    """The imported rules of one snapshot. It reads nothing until it is asked about one."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._outlines: dict[str, Outline | None] = {}
        self._rows: dict[str, tuple[list[Node], int]] = {}  # each rule's nodes, and its own start

    def text_of(self, fact: Fact) -> RuleText | None:
        """None for a fact that is no imported rule, or is erased."""
        body = self._snapshot.verified_body(fact) if is_rule(fact) else None
        spans = imported_files(body) if body else {}
        if not (body and body.value and spans):
            return None
        text, outline = body.value.text, self.outline_of(fact.subject)
        name, span = next(iter(spans.items()))
        context = span.summary or ""
        wordings = {wording(text, (), 0)}
        over = [re.sub(r"(: | )?([0-9]{1,10}\. )?\Z", "", context, count=1)]
        if short(fact.id) in self._rows:
            nodes, start = self._rows[short(fact.id)]
            wordings.add(wording(text, nodes, start))
            over = [text[node.start : node.end] for node in nodes]
        return RuleText(
            file=outline.name if outline else name,
            own_words=wording(text.removeprefix(context), (), 0),
            wordings=frozenset(wordings),
            over=tuple(filter(None, over)),
        )

    def outline_of(self, subject: str) -> Outline | None:
        if subject not in self._outlines:
            signed = next(self._snapshot.trusted.live(subject, OUTLINE), None)
            outline = Outline.read(self._snapshot.value(signed) if signed else None)
            self._outlines[subject] = outline
            if outline:
                for row in outline.rows:
                    nodes = [outline.nodes[number] for number in outline.nodes_over(row)]
                    self._rows[row.fact] = nodes, row.start
        return self._outlines[subject]

    def twins_of(self, fact: Fact) -> list[Fact]:
        """The decisions that would be told in its place."""
        text = self.text_of(fact) if fact.trusted else None
        found: dict[str, Fact] = {}
        for words in sorted(text.wordings) if text else ():
            found |= {other.id: other for other in self._believed.get(words, ())}
        return [
            other
            for other in found.values()
            if other.subject != fact.subject and other.scope in (fact.scope, fact.scope.place)
        ]

    def files_with(self, text: RuleText) -> set[str]:
        """Those that have these words as a believed rule, for whatever scope."""
        facts = (fact for words in text.wordings for fact in self._believed.get(words, ()))
        return {theirs.file for theirs in map(self.text_of, facts) if theirs}

    @cached_property
    def _believed(self) -> dict[str, list[Fact]]:
        found: dict[str, list[Fact]] = {}
        for fact in self._snapshot.trusted.believed(FILES):
            text = self.text_of(fact)
            for words in text.wordings if text else ():
                found.setdefault(words, []).append(fact)
        return found


def close_twins(builder: WriteBuilder, apart_from: Container[str] = ()) -> None:
    """Call it once a write has its events. The twins of the facts `apart_from` are left alone."""
    if not (builder.in_trusted_chain and builder.grant):
        return
    snapshot, rules = builder.snapshot, Rules(builder.snapshot)
    scope = builder.grant.scope
    origin = Origin(builder.source, builder.authority, snapshot.now, 0, signed=True, scope=scope)
    named = {getattr(event, "fact", "") for event in builder.events}
    for event in list(builder.events):
        ending = _for_a_twin(event)
        fact = snapshot.trusted.own(ending.fact) if ending else None
        if not (ending and fact and is_rule(fact) and fact.holds_slot) or fact.id in apart_from:
            continue
        if not can_close(snapshot, origin, fact):
            continue  # the write is refused, and is kept as a proposal about that fact alone
        for twin in rules.twins_of(fact):
            if twin.id not in named and can_close(snapshot, origin, twin):
                named.add(twin.id)
                builder.events.append(replace(ending, fact=twin.id))


def _for_a_twin(event: ev.Event) -> ev.Retracted | ev.Expired | ev.Quarantined | None:
    """A replacement stays in its own slot, so the other file's rule only ends."""
    if isinstance(event, ev.Retracted | ev.Expired | ev.Quarantined):
        return replace(event, body=None)
    if isinstance(event, ev.Superseded) and not event.same_value:
        return ev.Expired(event.fact, "policy_retention")
    return None


def can_close(snapshot: Snapshot, origin: Origin, fact: Fact) -> bool:
    gated = snapshot.trusted.policy.entrenchment_gate and check_entrenchment(fact, origin)
    return could_retract(origin, fact) and not gated


def remarks_on(caller: Caller, ended: Iterable[str]) -> tuple[str, ...]:
    """After a write has taken these facts out of use: their twins, and the files that have them."""
    names = list(ended)
    if not names:
        return ()
    try:
        return tuple(map(visible, _remarks(caller, names)))
    except Refused:
        return ()  # the write is stored, and damage elsewhere must not make it look refused


def _remarks(caller: Caller, names: list[str]) -> Iterator[str]:
    withdrawn: list[tuple[Fact, RuleText]] = []
    in_force: set[str] = set()  # the files where the same words are still a rule
    with caller.log.snapshot() as snapshot:
        rules = Rules(snapshot)
        for fact in filter(None, map(snapshot.trusted.own, names)):
            text = rules.text_of(fact)
            if text is None or fact.value_kept:
                continue
            if any(f.scope == fact.scope and t.wordings & text.wordings for f, t in withdrawn):
                yield f"The same rule from {text.file} ({short(fact.id)}) goes with it."
            else:
                yield from _still_told(rules, fact)
            withdrawn.append((fact, text))
            in_force |= rules.files_with(text)
    rule_files = caller.log.surroundings.rule_files
    if withdrawn and rule_files and caller.location:
        for one in rule_files(caller, [text for _, text in withdrawn]).found():
            if one.is_loaded and one.name not in in_force:
                yield (
                    f"It still stands in {one.name}, line {one.lines[0][0]}, which agents load by "
                    "themselves. Delete it there, and approve that in `dent8 review`."
                )


def _still_told(rules: Rules, fact: Fact) -> Iterator[str]:
    for twin in rules.twins_of(fact):
        text = rules.text_of(twin)
        if text:
            yield (
                f"The same rule from {text.file} is still told. Someone whose key may do so can "
                f"withdraw it: dent8 retract {short(twin.id)}"
            )
