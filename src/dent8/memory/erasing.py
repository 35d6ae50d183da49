"""Erasing: a value and its copies leave every file of the store, and the log still verifies."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import Literal

from dent8.core import custody
from dent8.core import events as ev
from dent8.core.body import Value
from dent8.core.entry import Entry
from dent8.core.fact import Fact
from dent8.memory import arguments
from dent8.memory.caller import Caller
from dent8.memory.closing import close_all, require_reach, writer
from dent8.memory.comparing import copies, facts_ever_in
from dent8.memory.composer import Composer
from dent8.memory.lens import Lens, nothing_known
from dent8.memory.receipts import SHOWN, outline
from dent8.memory.reconciling import imported_files
from dent8.memory.results import Result, Summary
from dent8.memory.view import View
from dent8.proof.canonical import SALT_BYTES, canonical
from dent8.store.protocol import PAGE


class Erasure(Result, frozen=True, kw_only=True):
    status: Literal["ok", "accepted"]  # ok is a preview
    fact_id: str
    erased: tuple[str, ...]  # empty if all of it was erased before
    facts: tuple[Summary, ...]  # the first of those
    dependants: tuple[Summary, ...]  # open facts that rest on one of them, and may restate it
    mentions: tuple[Summary, ...]  # other facts whose value, evidence or reasons hold the text
    imported_from: tuple[str, ...]  # files that it was read from, whose seals hold it too
    truncated: bool  # one of the three lists is longer
    damaged: bool  # a value could not be read, so its copies could not be looked for
    in_git_history: bool  # the team's branch has carried the text


def erase(
    self: Caller,
    subject: str,
    predicate: str | None = None,
    *,
    dry_run: bool = False,
    authority: str | None = None,
) -> Erasure:
    """Destroys one value with its copies, given an id, or every value that a slot ever held."""
    with self.looking() as lens:
        view, named = lens.view, _named(lens, subject, predicate)
        origin = None if dry_run else writer(self, view, authority, "Erasing")
        values = {value.identity: value for fact in named if (value := view.value(fact))}
        doomed = {fact.id: fact for fact in named if not fact.erased}
        damaged = any(fact.body and not _intact(view, fact) for fact in doomed.values())
        holding = list(_holding(view, values.values()))
        if predicate is None and values:
            doomed |= {f.id: f for f in copies(view, named[0], *values.values()) if not f.erased}
        if named[0].memo:
            doomed |= {f.id: f for f in holding if f.memo and _identity(view, f) in values}
        below = map(view.need, custody.subtree(view.notes, *doomed or [f.id for f in named]))
        lists = (
            list(doomed.values()),
            list(islice((fact for fact in below if fact.open), SHOWN + 1)),
            [fact for fact in holding if fact.id not in doomed],
        )
        first, files = _go_first(doomed.values(), named), _imported_from(view, doomed.values())
    if origin:
        require_reach(origin, doomed.values())
        written = close_all(self, first, _erasure, authority)
        written += close_all(self, doomed.values(), _erasure, authority)
        if not written:
            self.log.scrub()
    with self.looking() as lens:
        facts, dependants, mentions = (
            tuple(outline(lens, lens.view.need(fact.id)) for fact in one[:SHOWN]) for one in lists
        )
    return Erasure(
        status="ok" if dry_run else "accepted",
        fact_id=named[0].id,
        erased=tuple(doomed),
        facts=facts,
        dependants=dependants,
        mentions=mentions,
        imported_from=files,
        truncated=any(len(one) > SHOWN for one in lists),
        damaged=damaged,
        in_git_history=self.log.in_git and any(f.trusted for f in (*named, *doomed.values())),
    )


def _erasure(composer: Composer, fact: Fact) -> ev.Event | None:
    return None if fact.erased else ev.Erased(fact.id)


def _named(lens: Lens, subject: str, predicate: str | None) -> list[Fact]:
    if predicate is None:
        return [lens.view.resolve(subject)]
    slot = arguments.slot(subject, predicate)
    if facts := list(facts_ever_in(lens.view, *slot)):
        return facts
    raise nothing_known(*slot)


def _go_first(doomed: Collection[Fact], named: list[Fact]) -> list[Fact]:
    """Copies under other names. While the named fact is there, a second run can still find them."""
    return [fact for fact in doomed if fact.predicate != named[0].predicate]


def _imported_from(view: View, facts: Collection[Fact]) -> tuple[str, ...]:
    """An import puts headings before a rule and joins its lines, so no search would find these."""
    bodies = filter(None, (view.intact(f.origin.position, f.index, f.body) for f in facts))
    return tuple(sorted({file for body in bodies for file in imported_files(body)}))


def _holding(view: View, values: Collection[Value]) -> Iterator[Fact]:
    """The facts with one of these texts in any body of theirs. No index is trusted to know."""
    needles = {canonical(value.text.strip())[1:-1].lower() for value in values}
    needles |= {canonical(needle.decode())[1:-1] for needle in needles}  # inside a JSON value
    last, seen = view.reader.last(), set()
    for start in range(0, last.position + 1 if last and needles else 0, PAGE):
        bodies = view.reader.bodies(start, start + PAGE)
        texts = [body.data[SALT_BYTES:].lower() for body in bodies]
        page = b"\0".join(texts)
        present = [needle for needle in needles if needle in page]
        writes: dict[int, ev.Write] = {}
        for body, text in zip(bodies, texts, strict=True):
            if not any(needle in text for needle in present):
                continue
            if body.position not in writes:
                (stored,) = view.reader.entries(body.position, 1)
                writes[body.position] = Entry.parse(stored.data).message.write
            fact = _owner(view, writes[body.position], body.position, body.event, values)
            if fact and fact.id not in seen:
                seen.add(fact.id)
                yield fact


def _owner(
    view: View, write: ev.Write, position: int, index: int, values: Collection[Value]
) -> Fact | None:
    """The fact that a body belongs to, if the text is in its fields and not only their names."""
    event = write.events[index] if 0 <= index < len(write.events) else None
    body = view.intact(position, index, ev.body_of(event)) if event else None
    if event is None or body is None:
        return None
    text = "\0".join(body.strings()).lower()
    if not any(value.text.strip().lower() in text for value in values):
        return None
    own = view.notes.fact(ev.fact_id(event, write.nonce, write.source, write.authority))
    return own or view.notes.fact(getattr(event, "fact", ""))


def _intact(view: View, fact: Fact) -> bool:
    return view.intact(fact.origin.position, fact.index, fact.body) is not None


def _identity(view: View, fact: Fact) -> bytes | None:
    value = view.value(fact)
    return value.identity if value else None
