"""What a session reads in a repository with no project, for its user's `--when outside` rules.

It is kept in a record apart from the session's own. This repository may be a stranger's, so should
the session go on to a project, it is still one whose start the hooks did not see.
"""

from dent8 import home, rules_file
from dent8.agents.guard.effects import Effect
from dent8.agents.guard.payloads import ToolCall
from dent8.agents.sessions.events import Event
from dent8.agents.watch.reading import Reading


def is_wanted() -> bool:
    personal = home.personal_project()
    rules = rules_file.load(personal) if personal else None
    return any(rule.only_outside for rule in rules or ())


def reading_of(event: Event) -> Reading:
    return Reading(f"{event.session}-apart")


def note_start(event: Event) -> None:
    if event.session and not event.agent and is_wanted():
        from dent8.agents.watch.starts import begin

        begin(reading_of(event), event)


def note_call(call: ToolCall, effects: list[Effect], event: Event, place: home.Location) -> None:
    reading = reading_of(event)
    if reading.is_whole:
        from dent8.agents.watch.calls import note_reads

        note_reads(reading, call, effects, event, place)
