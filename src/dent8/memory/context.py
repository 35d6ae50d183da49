"""`context`: all that a fresh session would be told, as text and field by field."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from dent8.core.body import Body
from dent8.core.errors import invalid
from dent8.core.fact import Fact, short
from dent8.delivery.catalog import NOTES, Catalog
from dent8.delivery.telling import Heard, Telling
from dent8.home import Location
from dent8.log.snapshot import Snapshot
from dent8.memory import arguments, brief
from dent8.memory.arguments import When
from dent8.memory.as_of import AsOf
from dent8.memory.brief import ReadLog, Signed, Unsigned
from dent8.memory.caller import Caller
from dent8.memory.cataloguing import Loads, wanted_by
from dent8.memory.describe import summary
from dent8.memory.note_catalog import note_catalog
from dent8.memory.read import Filter
from dent8.memory.results import Result, Summary
from dent8.memory.untold import Untold, untold
from dent8.trusted.decisions import Wanted


class Why(Result, frozen=True, kw_only=True):
    line: str  # as it stands in the text
    reason: str
    fact_id: str | None = None


class Moment(Result, frozen=True, kw_only=True):
    """What an agent is told after its start."""

    at: Literal["prompt", "path", "command"]
    given: str  # that prompt, path or command
    text: str  # empty if it brings nothing


class Brief(Result, frozen=True, kw_only=True):
    text: str
    trusted_text: str  # the first section of `text`: the team's decisions for everywhere.
    # For a named client, `text` then leaves out the rules that the client loads by itself.
    count: int
    facts: tuple[Summary, ...]  # of that section
    notes: tuple[Summary, ...]
    omitted: dict[str, int]  # stale, not_yet_valid, flagged and over_budget
    left_out: tuple[str, ...]  # the subjects of the facts that did not fit
    waiting: dict[str, int]
    budget: int
    here: tuple[Summary, ...] = ()  # the team's, for this folder and branch
    yours: tuple[Summary, ...] = ()  # the person's own
    added: tuple[Summary, ...] = ()  # for the prompt, the paths and the command
    moments: tuple[Moment, ...] = ()  # their texts end `text`, each after a line break
    why: tuple[Why, ...] = ()
    untold: Untold | None = None  # if it was asked for
    remarks: tuple[str, ...] = ()  # such as that the client has no hook for a prompt
    recorded_retrievals: int = 0
    incomplete: str | None = None  # why it has no notes, warnings or counts

    @property
    def at_start(self) -> str:
        return self.text.removesuffix(_joined(self.moments))

    def __str__(self) -> str:
        return self.text


def context(
    caller: Caller,
    *,
    kind: str | None = None,
    key: str | None = None,
    predicate: str | None = None,
    include_stale: bool = False,
    as_of: When | None = None,
    valid_at: When | None = None,
    record: bool = False,
    purpose: str = "context-pack",
    prompt: str | None = None,
    path: str | Sequence[str] | None = None,
    command: str | None = None,
    client: str | None = None,
    with_untold: bool = False,
    cautions: Callable[[], Sequence[str]] = tuple,
    command_paths: Sequence[str] = (),
    loads: Loads | None = None,
    location: Location | None = None,
) -> Brief:
    """With `record`, the log notes each of its facts that is told as retrieved.

    `location` is for personal memory, which has none of its own.
    The three before it are what a door knows of files: which instruction files have changed, which
    files the command would touch, and which rules the client loads by itself.
    """
    paths = [path] if isinstance(path, str) else list(path or ())
    if not all(isinstance(text, str) for text in (prompt or "", command or "", *paths)):
        raise invalid("`prompt` and `command` are text, and `path` is a path or a list of them.")
    narrowed, now = Filter(kind, key, predicate), caller.log.clock()
    wanted = Wanted(
        as_of=arguments.moment(as_of, now),
        valid_at=arguments.moment(valid_at, now),
        prefix=narrowed.prefix,
        passes=narrowed.passes,
        include_stale=include_stale,
        most_bytes=wanted_by(client).most_bytes if client else None,
        client=client or "",
    )
    signed = brief.read_signed(
        caller, wanted, whole=bool(prompt or paths or command), loads=loads, location=location
    )
    try:
        with caller.view(wanted.as_of, wanted.valid_at, brief.PATIENCE) as view:
            view.snapshot.expect(fact for fact, _ in signed.team.decisions.served)
            unsigned = brief.read_unsigned(view, signed, wanted)
            facts = tuple(summary(view, *read) for read in signed.team.decisions.served)
            notes = {note.id: summary(view, note) for note, _ in unsigned.notes}
            if prompt or paths or command:
                signed.telling.notes = note_catalog(view)
        told = _brief(signed, unsigned, facts, notes, cautions())
    except Exception as error:  # whatever a damaged index leads to, it must not cost the decisions
        cause = brief.cause_of(error)
        view = _without_notes(signed.team, wanted)
        facts = tuple(summary(view, *read) for read in signed.team.decisions.served)
        told = _brief(signed, brief.without_unsigned(cause), facts, {}, ())
        told = replace(told, incomplete=cause)

    at_start = len(signed.telling.said)
    signed.heard[NOTES] = Heard("", {short(note.fact_id): "" for note in told.notes})
    moments = tuple(_moments(caller, signed.telling, prompt, paths, command, command_paths))
    described = _described(signed, wanted, signed.telling.said)
    later = described[:at_start]
    told = replace(
        told,
        text=told.text + _joined(moments),
        moments=moments,
        here=tuple(fact for log, fact in later if log is signed.team),
        yours=tuple(fact for log, fact in later if log is not signed.team),
        added=tuple(fact for _, fact in described[len(later) :]),
    )
    if signed.telling.notes_said:
        with caller.view() as view:
            said = map(view.snapshot.resolve, signed.telling.notes_said)
            told = replace(told, added=(*told.added, *(summary(view, note) for note in said)))
    told = replace(told, why=(*_reasons(signed.telling, told), *told.why))
    if with_untold and not told.incomplete:
        told = replace(told, untold=untold(caller, signed, wanted, told.text))
    if not record or told.incomplete:
        return told
    from dent8.memory.revise import record_retrieval  # the writes are slow to import

    served = [fact.fact_id for log, fact in described if log is signed.team]
    served += (fact.fact_id for fact in (*told.facts, *told.notes))
    record_retrieval(caller, served, purpose)
    return replace(told, recorded_retrievals=len(served))


def _brief(
    signed: Signed,
    unsigned: Unsigned,
    facts: tuple[Summary, ...],
    notes: dict[str, Summary],
    cautions: Sequence[str],
) -> Brief:
    decisions = signed.team.decisions
    later = brief.later_sections(signed, unsigned, cautions)
    noted = ((note, line.rstrip("\n")) for note, line in unsigned.notes if note in later.notes)
    reason = "it is among the newest notes, and policy `brief.notes` lets those in"
    return Brief(
        text=signed.team.catalog.opening + later.text,
        trusted_text=decisions.text,
        count=len(decisions.served),
        facts=facts,
        notes=tuple(notes[note.id] for note in later.notes),
        omitted=decisions.omitted,
        left_out=tuple(dict.fromkeys(fact.subject for fact, _ in decisions.left_out)),
        waiting=unsigned.waiting,
        budget=decisions.budget,
        why=tuple(Why(line=line, reason=reason, fact_id=note.id) for note, line in noted),
    )


def _reasons(telling: Telling, told: Brief) -> Iterator[Why]:
    facts = (*told.facts, *told.here, *told.yours, *told.added)
    ids = {telling.lines.get(short(fact.fact_id)): fact.fact_id for fact in facts}
    for line, reason in telling.reasons.items():
        yield Why(line=line.rstrip("\n"), reason=reason, fact_id=ids.get(line))


def _joined(moments: Sequence[Moment]) -> str:
    return "".join(f"\n{moment.text}" for moment in moments if moment.text)


def _moments(
    caller: Caller,
    telling: Telling,
    prompt: str | None,
    paths: list[str],
    command: str | None,
    command_paths: Sequence[str],
) -> Iterator[Moment]:
    """As a session would meet them: the prompt, then each file, and then the command."""
    if prompt:
        text = telling.at_prompt(prompt, near_to=lambda asked: _near(caller, asked))
        yield Moment(at="prompt", given=prompt, text=text)
    for path in paths:
        yield Moment(at="path", given=path, text=telling.at_call([path], "", "read"))
    if command:
        text = telling.at_call(list(command_paths), command)
        yield Moment(at="command", given=command, text=text)


def _near(caller: Caller, prompt: str) -> dict[str, float]:
    """As a session's MCP server would tell its hook."""
    from dent8.memory.search.catch_up import ready_vectors
    from dent8.memory.search.nearby import near

    each = map(ready_vectors, caller.and_personal())
    return near((vectors for vectors in each if vectors is not None), prompt)


def _described(
    signed: Signed, wanted: Wanted, said: list[tuple[Catalog, str]]
) -> list[tuple[ReadLog, Summary]]:
    if not said:
        return []
    known: dict[tuple[str, str], tuple[ReadLog, AsOf, tuple[Fact, Body]]] = {}
    for log in filter(None, (signed.team, signed.own)):
        view = _without_notes(log, wanted)
        for fact, body in log.read:
            known[log.catalog.log, short(fact.id)] = log, view, (fact, body)
    found = (known[catalog.log, name] for catalog, name in said)
    return [(log, summary(view, *read)) for log, view, read in found]


def _without_notes(log: ReadLog, wanted: Wanted) -> AsOf:
    return AsOf(Snapshot.without_notes(log.snapshot), wanted.as_of, wanted.valid_at)
