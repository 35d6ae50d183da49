"""`dent8` alone: the state of this project, and the one next step.

It gives counts and no stored text, so it has nothing to hold back from an agent. It looks for no
key.
"""

import os

from dent8 import home
from dent8.agents.clients.status import wiring_state
from dent8.cli.output import answer
from dent8.cli.signing import opened_project
from dent8.core.errors import Code, Refused
from dent8.core.hidden import visible
from dent8.keys import agent_marker
from dent8.memory.api import Memory, caller_of
from dent8.memory.brief import show_waiting
from dent8.memory.results import Result
from dent8.memory.status import count_facts
from dent8.render.facts import counted

_MOST_NOTES = 1000  # that are counted, so that a flood of them does not slow this down
_INIT = "dent8 init"
_JOIN = "dent8 join PROJECT_ID"
_REVIEW = "dent8 review"
_REMEMBER = 'dent8 remember "Use pnpm, never npm"'
_CONTEXT = "dent8 context"
_PURPOSES = {
    _INIT: "set dent8 up for this folder and your coding agents",
    _JOIN: "ask an owner for the id of your team's project, and join it",
    _REVIEW: "go through what waits",
    _REMEMBER: "sign a first decision of your own",
    _CONTEXT: "see what agents are told",
}


class Overview(Result, frozen=True, kw_only=True):
    root: str
    project_id: str | None = None
    decisions: int = 0
    notes: int = 0
    truncated: bool = False  # there are more notes than that
    waiting: dict[str, int]
    agents: tuple[str, ...] = ()  # that are connected on this machine
    next_step: str


def overview() -> None:
    here = home.locate()
    try:
        state = _of_project(opened_project(), here.root)
    except Refused as error:
        # A folder that names a project has something wrong with it, and the refusal says what.
        if error.code is not Code.NO_PROJECT or here.project or here.bound:
            raise
        first_step = _JOIN if _team_has_a_project(here) else _INIT
        state = Overview(root=here.root, waiting={}, next_step=first_step)
    answer(state, _told(state))


def _team_has_a_project(here: home.Location) -> bool:
    from dent8.sync.start import fetched_project  # only a folder with no project needs it

    return fetched_project(here) is not None


def _of_project(memory: Memory, root: str) -> Overview:
    decisions, notes = count_facts(caller_of(memory), most_notes=_MOST_NOTES + 1)
    waiting, clients = memory.waiting(), wiring_state(root)
    agents = tuple(one.client.name for one in clients if one.is_wired)
    if agent_marker(os.environ):
        next_step = _CONTEXT  # the others are for a person
    elif not agents and any(one.detected for one in clients):
        next_step = _INIT
    elif waiting:
        next_step = _REVIEW
    else:
        next_step = _CONTEXT if decisions else _REMEMBER
    return Overview(
        root=root,
        project_id=memory.project_id,
        decisions=decisions,
        notes=min(notes, _MOST_NOTES),
        truncated=notes > _MOST_NOTES,
        waiting=waiting,
        agents=agents,
        next_step=next_step,
    )


def _told(state: Overview) -> str:
    root = visible(state.root)
    if state.project_id is None:
        lines = [f"There is no dent8 project in {root}."]
    else:
        notes = ("over " if state.truncated else "") + counted(state.notes, "note")
        lines = [
            f"{root} has {counted(state.decisions, 'decision')} and {notes}.",
            f"Waiting for review: {show_waiting(state.waiting)}.",
            f"Connected agents: {', '.join(state.agents) or 'none'}.",
        ]
    lines.append(f"Next, {_PURPOSES[state.next_step]}: {state.next_step}")
    return "\n".join([*lines, "`dent8 --help` lists the commands."])
