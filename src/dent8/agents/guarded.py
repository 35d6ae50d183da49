"""Joins the guard to what the other hooks keep: a session's record, and the copies of the log."""

import os

from dent8 import home
from dent8.agents.guard.effects import REPLACE, WRITE, Effect
from dent8.agents.guard.hook import Session
from dent8.agents.guard.payloads import ToolCall
from dent8.agents.sessions.events import Event
from dent8.agents.watch.reading import TRANSCRIPT, Reading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dent8.agents.sessions.lookout import OpenIn

_CHANGING = (WRITE, REPLACE)


class GuardedSession(Session):
    def __init__(self, client: str, open_in: "OpenIn") -> None:
        self._client = client
        self._open_in = open_in
        self._asked: tuple[str, list[Effect]] | None = None  # a call that may run, and did not pass

    def on_run(self, call: ToolCall, effects: list[Effect], place: home.Location) -> None:
        if place.bound or place.project:
            from dent8.agents.watch.calls import note_call
        else:
            from dent8.agents.watch.no_project import note_call

        event = Event(call.payload, self._client)
        note_call(call, effects, event, place)
        self._asked = event.session, effects
        if event.session and os.path.exists(home.sync_file(place.bound)):
            from dent8.fetch_record import start_if_due

            start_if_due(place)

    def on_pass(self, call: ToolCall, effects: list[Effect], place: home.Location | None) -> None:
        """The guard denies a call that makes it fail, so nothing may be raised from here."""
        self._asked = None
        try:
            from dent8.agents.sessions.moments import before_call

            event = Event(call.payload, self._client, place)
            answer = before_call(call, effects, event, self._open_in)
        except Exception:
            return
        if answer:
            print(answer, flush=True)

    def finish(self) -> None:
        """Once the guard has answered, it notes the files of a call that was put to the person."""
        if self._asked is None:
            return
        from contextlib import suppress

        from dent8.agents.sessions.lookout import note_asked

        session, effects = self._asked
        paths = [os.path.realpath(path) for kind, path in effects if kind in _CHANGING]
        with suppress(OSError, ValueError):  # the person then gets a warning too
            note_asked(session, paths)

    def has_read_outside(self, call: ToolCall, place: home.Location) -> bool:
        """When in doubt, it has."""
        from dent8.agents.watch import no_project
        from dent8.agents.watch.starts import begin_late
        from dent8.agents.watch.taint import outside_reads_of

        event = Event(call.payload, self._client)
        if not event.session:
            return True
        if place.bound or place.project:
            reading = Reading(event.session)
            if not reading.exists:
                begin_late(reading, event, place)
        else:
            reading = no_project.reading_of(event)
        if event.client == "codex":  # its first call may follow a search that no hook saw
            reading.add(TRANSCRIPT, event.text("transcript_path"))
        return bool(outside_reads_of(reading))

    def look_again(self, call: ToolCall, project: str, place: home.Location) -> None:
        from dent8.agents.sessions.catalogs import refresh_rules

        refresh_rules(project, place, Event(call.payload, self._client).reader)
