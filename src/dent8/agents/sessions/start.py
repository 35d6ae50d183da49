"""The hooks of a start: which of them gives which part of the brief, and what goes on record.

Claude Code and Codex cut each hook's text at 10,000 bytes. So they have a second hook,
`brief-rest`, which gives the later sections when the first one is too long for both to fit. Gemini
CLI is given its brief with the first prompt, since text from its start hook makes a resumed session
lose that prompt. A session that is resumed still has its brief, and is told only what has changed.
"""

import os
import time
from contextlib import ExitStack, suppress

from dent8 import home
from dent8.agents.clients.table import Job
from dent8.agents.sessions import above, lookout, notices
from dent8.agents.sessions.catalogs import current_catalogs
from dent8.agents.sessions.events import Event, project_of
from dent8.agents.sessions.greeting import MOST_SECONDS, Greeting, Opener, greet
from dent8.agents.sessions.moments import note_lead
from dent8.agents.sessions.record import Record, keep_and_sweep
from dent8.core.grouped_lines import size
from dent8.delivery.place import Place
from dent8.delivery.telling import HOOK_BYTES, LATER_BYTES, Telling
from dent8.trusted.decisions import CLOSING_BYTES

_LONGEST_ALONE = HOOK_BYTES - LATER_BYTES - CLOSING_BYTES  # a first section that needs no help
_TWO_PARTS = ("claude-code", "codex")
_FIRST_PART = "first part"  # the id of the process that gives it
_FIRST_PART_SECONDS = 2


def at_start(event: Event, location: home.Location, open_memory: Opener) -> str:
    with ExitStack() as stack:
        record = None
        if event.session and not event.is_copilot_cli:
            # Held from the first, since the hook for the second part waits for it.
            record = _locked(stack, event)
        in_two = _comes_in_two_parts(event)
        greeting = _greeting(event, location, open_memory, in_two)
        if event.session and event.is_copilot_cli:
            record = _locked(stack, event)  # only now, since its prompt hook runs meanwhile
        text = greeting.first
        if not (in_two and size(text) > _LONGEST_ALONE):
            text += greeting.later
        elif record:
            record.counts[_FIRST_PART] = os.getpid()
        said = []
        if not event.agent:
            said = [*greeting.to_person, *notices.once(event, greeting)]
        if record:
            text = _recorded(event, location, record, greeting, text)
            _look_out(event, location, greeting)
    if not project_of(location):
        to_agent, to_person = above.notice(event)
        text, said = to_agent + text, to_person + said
    return event.answer_a_start(text, said)


def rest_of_brief(event: Event, location: home.Location, open_memory: Opener) -> str:
    if not (project_of(location) and _comes_in_two_parts(event)):
        return ""
    greeting = _greeting(event, location, open_memory, in_two=True)
    if size(greeting.first) <= _LONGEST_ALONE:
        return ""
    _wait_for_first_part(event)
    name = event.text("hook_event_name") or "SessionStart"
    return event.answer(name, greeting.later.removeprefix("\n"))


def _wait_for_first_part(event: Event) -> None:
    """Claude Code puts two hooks' texts in the order in which their processes end."""
    with suppress(OSError):  # which is how `kill` says that the process has gone
        process, deadline = 0, time.monotonic() + _FIRST_PART_SECONDS
        while not process and time.monotonic() < deadline:  # it may not have begun yet
            with Record(event.session, event.agent, wait_seconds=MOST_SECONDS) as record:
                process = record.counts.pop(_FIRST_PART, 0)
            time.sleep(0.01)
        deadline = time.monotonic() + _FIRST_PART_SECONDS
        while process > 0 and process != os.getpid() and time.monotonic() < deadline:
            os.kill(process, 0)
            time.sleep(0.01)


def brief_at_prompt(
    event: Event, location: home.Location, open_memory: Opener, record: Record
) -> str:
    greeting = _greeting(event, location, open_memory, in_two=False)
    _note_briefed(record, greeting)
    return greeting.first + greeting.later


def _greeting(event: Event, location: home.Location, open_memory: Opener, in_two: bool) -> Greeting:
    if not project_of(location):
        return Greeting("", "", [])
    uncapped = in_two or event.client == "gemini" or event.is_copilot_cli
    return greet(location, open_memory, event.reader, None if uncapped else HOOK_BYTES)


def _recorded(
    event: Event, location: home.Location, record: Record, greeting: Greeting, brief: str
) -> str:
    """What the agent is given, now that its record is known."""
    project, source = project_of(location), event.text("source")
    # Copilot CLI drops the start text when it resumes. A failure is worth saying in any case.
    has_brief = source == "resume" and event.client != "copilot" and project in record.heard
    if event.client == "gemini" and _is_wired(event, "prompt"):
        if source != "resume":
            record.forget()
        return ""
    if has_brief and greeting.signed:
        return _telling(event, location, record).news()
    if source != "new":  # beside a new session of Copilot CLI, the prompt hook has run already
        record.forget()
    if not project:
        return _telling(event, location, record).start()
    _note_briefed(record, greeting)
    if event.agent and event.is_copilot_cli:
        note_lead(record, brief)
    return record.after_a_loss(is_resumed=source == "resume") + brief


def _look_out(event: Event, location: home.Location, greeting: Greeting) -> None:
    """An agent that is resumed gets no brief, and so has not been warned by this start."""
    if greeting.signs is None:
        return
    warned = [] if event.text("source") == "resume" else [event.agent]
    if not event.agent:
        warned.append(lookout.PERSON)
    lookout.begin(event.session, location, greeting.signs, list(greeting.unsealed), warned)


def _note_briefed(record: Record, greeting: Greeting) -> None:
    """With no brief, nothing is noted, so that it comes once the store can be read again."""
    for log, heard in greeting.signed.heard.items() if greeting.signed else ():
        earlier = record.heard.get(log)
        if earlier:
            heard.told.update(earlier.told)
        record.heard[log] = heard


def _telling(event: Event, location: home.Location, record: Record) -> Telling:
    catalogs = current_catalogs(location, event.reader, most_age=MOST_SECONDS)
    return Telling(catalogs, Place(location), record.heard)


def _locked(stack: ExitStack, event: Event) -> Record | None:
    """A sandbox may forbid a record. The agent gets its brief even so."""
    stack.enter_context(suppress(OSError))
    try:
        record = stack.enter_context(Record(event.session, event.agent))
    except OSError:
        return None
    with suppress(OSError):
        keep_and_sweep(event.session)
    return record


def _comes_in_two_parts(event: Event) -> bool:
    if event.client not in _TWO_PARTS or event.text("source") == "resume":
        return False
    return _is_wired(event, "brief-rest")


def _is_wired(event: Event, job: Job) -> bool:
    from dent8.agents.clients.status import wired_jobs

    return job in wired_jobs(event.client)
