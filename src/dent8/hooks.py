"""`dent8 hook JOB`, as agents run it. They wait for it, so it loads only what that job needs.

Only the guard can end with a code other than 0. No fault in the others may stop an agent.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dent8 import home
    from dent8.agents.sessions.events import Event
    from dent8.agents.sessions.record import Record
    from dent8.memory.caller import Caller

JOBS = (
    "guard",
    "session-start",
    "brief-rest",
    "prompt",
    "after-tool",
    "compaction",
    "turn-end",
    "refresh",
    "fetch",
)
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_REFRESH_SECONDS = 120
_FETCH_SECONDS = 300
_WATCH_SECONDS = 300  # each run of git has a shorter limit of its own


def run(job: str, arguments: list[str]) -> int:
    client = arguments[-1].removeprefix("--client=") if arguments else ""
    if job == "guard":
        from dent8.agents.guard.hook import main
        from dent8.agents.guarded import GuardedSession

        session = GuardedSession(client, _opened)
        code = main(arguments, session)
        session.finish()
        if not code:
            return 0
        from dent8.agents.wired import DENIED, WIRED

        return DENIED if WIRED in arguments else code
    if job == "refresh":
        return _refresh(arguments[0] if arguments else "", client)
    if job == "fetch":
        return _fetch(arguments[0] if arguments else os.curdir)
    from dent8.agents.sessions.events import read_event

    event = read_event(b"" if sys.stdin.isatty() else sys.stdin.buffer.read(), client)
    try:
        _say(_answer(job, event))
    except Exception:
        return 0
    return 0


def _answer(job: str, event: "Event") -> str:
    if job in ("session-start", "brief-rest"):
        return "" if _is_started_twice(event) else _start(job, event)
    if job == "turn-end":
        return _at_turn_end(event)
    from dent8.agents.sessions import moments

    if job == "after-tool":
        return moments.after_call(event, _opened)
    if job == "compaction":
        return moments.before_compaction(event)

    def brief_from_store(location: "home.Location", record: "Record") -> str:
        from dent8.agents.sessions.start import brief_at_prompt

        return brief_at_prompt(event, location, lambda: _opened(location.start), record)

    _fetch_if_due(event, at_a_start=False)
    kept = _to_keep(event)
    if kept:
        return kept
    answer = moments.at_prompt(event, brief_from_store, _opened)
    if event.client == "gemini" and event.session:
        from dent8.agents.sessions import above

        return above.with_first_prompt(event, answer)
    return answer


def _is_started_twice(event: "Event") -> bool:
    """Whether a client has borrowed this hook from Claude Code, and runs its own as well."""
    if event.client == event.installed_for or event.installed_for != "claude-code":
        return False
    from dent8.agents.clients.status import wired_jobs

    return "session-start" in wired_jobs(event.client)


def _start(job: str, event: "Event") -> str:
    location = event.location()
    if job == "brief-rest":
        return _rest_of_brief(event, location) if location else ""
    _fetch_if_due(event, at_a_start=not event.agent)
    if location is None:
        from dent8.agents.sessions import above

        _watch_start(event, None)
        return event.answer_a_start(*above.notice(event))
    from dent8.agents.background import BackgroundTask, Deadline

    # It mostly waits for git and the disk, and the brief needs nothing from it.
    watching = BackgroundTask(lambda: _watch_start(event, location), Deadline(_WATCH_SECONDS))
    try:
        from dent8.agents.sessions import start

        answer = start.at_start(event, location, lambda: _opened(location.start))
    finally:
        watching.result()
    if event.text("source") == "compact":
        return answer
    return event.also_showing(answer, _held_notes(event, location, is_start=True))


def _rest_of_brief(event: "Event", location: "home.Location") -> str:
    from dent8.agents.sessions import start

    return start.rest_of_brief(event, location, lambda: _opened(location.start))


def _at_turn_end(event: "Event") -> str:
    """Only the person can be told anything here."""
    from dent8.agents.sessions import lookout

    _, warning = lookout.warnings(event.session, None, _opened)
    notes = _held_notes(event, event.location(), is_start=False)
    return event.also_showing("", "\n".join(filter(None, (warning, notes))))


def _fetch_if_due(event: "Event", at_a_start: bool) -> None:
    from dent8.fetch_record import start_if_due

    location = event.location()
    if location and event.session:  # a probe has no session
        start_if_due(location, at_a_start)


def _fetch(root: str) -> int:
    """Nobody waits for this, or reads its output."""
    import signal

    from dent8.core.errors import Refused
    from dent8.project.background_fetch import fetch

    signal.alarm(_FETCH_SECONDS)
    try:
        fetch(root)
    except (Refused, OSError):
        return 1
    return 0


def _held_notes(event: "Event", location: "home.Location | None", is_start: bool) -> str:
    """For the person alone."""
    from dent8.agents.keeping.shown import may_have_news

    if not (location and may_have_news(event, location)):
        return ""
    from dent8.agents.keeping import offering

    offer = offering.at_start if is_start else offering.at_turn_end
    try:
        return offer(event, lambda: _opened(location.start))
    except Exception:
        return ""  # they still wait in review


def _to_keep(event: "Event") -> str:
    """The answer to a prompt that is meant for dent8. Any other is only looked at for files."""
    from dent8.agents.guard.payloads import is_keep_answer

    prompt, location = event.text("prompt"), event.location()
    if not (location and event.session) or event.agent:
        return ""
    if is_keep_answer(prompt):
        from dent8.agents.keeping.answering import answer

        return event.instead_of_prompt(f"dent8: {answer(event, lambda: _opened(location.start))}")
    if "@" in prompt or any(ending in prompt.lower() for ending in _IMAGES):
        from dent8.agents.watch.starts import note_attachments

        note_attachments(event, location)
    return ""


def _watch_start(event: "Event", location: "home.Location | None") -> None:
    from dent8.agents.sessions.events import project_of
    from dent8.agents.watch.starts import note_start

    try:
        in_project = location is not None and project_of(location)
        note_start(event, location if in_project else None)
        if not in_project:
            from dent8.agents.watch import no_project

            no_project.note_start(event)
    except OSError:
        return  # with no record its notes are held, and it still gets its brief


def _say(answer: str) -> None:
    if answer:
        print(answer, flush=True)


def _opened(folder: str) -> "Caller":
    from dent8.agents.sessions.greeting import LOCK_SECONDS
    from dent8.log.append import Door
    from dent8.project.open import open_caller

    return open_caller(Door("hook", for_agents=True), cwd=folder, wait_seconds=LOCK_SECONDS)


def _refresh(project: str, client: str) -> int:
    """Another hook starts this, and does not wait for long. Nobody reads its output."""
    import signal

    from dent8 import home
    from dent8.agents.sessions.catalogs import give_up
    from dent8.agents.sessions.refresh import refresh
    from dent8.core.errors import Refused
    from dent8.delivery.catalog_file import CatalogFile
    from dent8.log.append import Door
    from dent8.memory.api import caller_of
    from dent8.project.mine import open_personal
    from dent8.project.open import open_memory

    signal.alarm(_REFRESH_SECONDS)
    door = Door("hook", for_agents=True)
    try:
        own = open_personal(door) if project == home.personal_project() else None
        with own or open_memory(door, cwd=os.curdir) as memory:
            refresh(caller_of(memory), client, home.locate().root)
    except (Refused, OSError):
        give_up(CatalogFile(project, client, home.locate().root))
        return 1
    return 0
