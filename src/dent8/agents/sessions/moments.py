"""What the hooks add while an agent works: at a prompt, at a tool call, and after a compaction.

Each function returns the hook's whole answer, which is mostly nothing. An agent whose record shows
no brief is given one first, as after a compaction that the client does not follow with a start.
"""

import os
import time

from dent8 import home
from dent8.agents.guard.effects import Effect, paths_in
from dent8.agents.guard.payloads import ToolCall
from dent8.agents.sessions import lookout
from dent8.agents.sessions.catalogs import current_catalogs
from dent8.agents.sessions.events import Event, project_of
from dent8.agents.sessions.record import LOADS_NO_MORE, Record
from dent8.core.grouped_lines import size
from dent8.delivery.place import Place
from dent8.delivery.telling import HOOK_BYTES, Telling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from dent8.agents.sessions.lookout import OpenIn

    # Gives an agent the whole brief from the store, and notes that in its record.
    Briefer = Callable[[home.Location, Record], str]

# How old, in seconds, the catalog of a store that teammates write to may be.
_AGE_AT_A_PROMPT = 1
_AGE_AT_A_CALL = 15
# The tools after which a client loads the rules for a file by itself.
_USES = {"read": "read", "readfile": "read", "view": "read", "write": "write", "writefile": "write"}
_LEAD = "lead"  # characters of the start text, which Copilot CLI puts before a subagent's prompt


def at_prompt(event: Event, brief_from_store: "Briefer", open_in: "OpenIn") -> str:
    location = event.location()
    if not (location and event.session and event.hears_at_prompts):
        return ""
    prompt, text = event.text("prompt"), ""
    if event.client == "gemini":
        from dent8.agents.sessions import gemini

        gemini.at_prompt(event)
    project = project_of(location)
    with Record(event.session, event.agent) as record:
        # Copilot CLI runs this hook while its start hook is still at work.
        start_is_coming = event.is_copilot_cli and record.is_new
        if project and project not in record.heard and not start_is_coming:
            text = brief_from_store(location, record)
            text = record.after_a_loss() + text
    catalogs = current_catalogs(location, event.reader, _AGE_AT_A_PROMPT)
    warning, to_person = lookout.warnings(event.session, event.agent, open_in)
    text += warning
    with Record(event.session, event.agent) as record:
        telling = Telling(catalogs, Place(location), record.heard, event.session)
        if start_is_coming and not telling.has_started():
            telling.start()
        prompt = prompt[record.counts.pop(_LEAD, 0) :]
        room = HOOK_BYTES - _capped_size(event, text)
        text += telling.at_prompt(prompt, room, lambda asked: _near(project, asked))
    _note_uses(location, telling)
    name = "BeforeAgent" if event.client == "gemini" else "UserPromptSubmit"
    return _answer(event, name, text, to_person)


def _near(project: str, prompt: str) -> dict[str, float] | None:
    from dent8.delivery.nearby import ask_server  # a tool call has no use for it

    return ask_server(project, prompt) if project else None


def before_call(call: ToolCall, effects: list[Effect], event: Event, open_in: "OpenIn") -> str:
    """For a call that the guard lets pass. It adds nothing until some session has had a start."""
    if not (event.session and os.path.exists(home.started_clients_file())):
        return ""
    if event.client == "gemini" and call.tool == "invokeagent":
        from dent8.agents.sessions import gemini

        return gemini.brief_subagent(event)
    if not event.hears_before_calls:
        return ""
    return _answer(event, "PreToolUse", *_for_call(event, event.agent, call, effects, open_in))


def after_call(event: Event, open_in: "OpenIn") -> str:
    location = event.location()
    if not (location and event.session) or event.hears_before_calls:
        return ""
    agent: str | None = event.agent
    if event.client == "gemini":
        from dent8.agents.sessions import gemini

        agent = gemini.agent_to_tell(event)
    if agent is None:
        return ""
    call = ToolCall(event.payload, event.client)
    effects = call.effects(location.start, location.root)
    return _answer(event, "AfterTool", *_for_call(event, agent, call, effects, open_in))


def before_compaction(event: Event) -> str:
    """The next hook gives the brief again. Codex starts a main agent anew, but not a subagent."""
    restarts = event.client == "codex" and not event.agent
    if event.session and os.path.isdir(home.session_folder(event.session)) and not restarts:
        with Record(event.session, event.agent) as record:
            record.forget()
    return ""


def note_lead(record: Record, text: str) -> None:
    record.counts[_LEAD] = len(text)


def _for_call(
    event: Event, agent: str, call: ToolCall, effects: list[Effect], open_in: "OpenIn"
) -> tuple[str, str]:
    """For the agent, and for the person."""
    location = event.location()
    if location is None:
        return lookout.warnings(event.session, agent, open_in)
    catalogs = current_catalogs(location, event.reader, _AGE_AT_A_CALL)
    script = " ".join(call.scripts())
    warning, to_person = lookout.warnings(event.session, agent, open_in)
    with Record(event.session, agent) as record:
        place = Place(location)
        telling = Telling(catalogs, place, record.heard, event.session)
        text = ""
        if not telling.has_started():
            text = telling.start(None if event.client == "gemini" else HOOK_BYTES)
            text = text and record.after_a_loss() + text
        text += warning
        paths = paths_in(effects, by_shell=bool(script))
        paths += place.named_in(call.pattern())
        use = "" if script or LOADS_NO_MORE in record.counts else _USES.get(call.tool, "")
        text += telling.at_call(paths, script, use, HOOK_BYTES - _capped_size(event, text))
    _note_uses(location, telling)
    return text, to_person


def _answer(event: Event, name: str, to_agent: str, to_person: str) -> str:
    if event.is_copilot_cli:  # a warning about an agent must not depend on it to be passed on
        return event.also_showing(event.answer(name, to_agent), to_person)
    return event.answer(name, to_agent, to_person)


def _note_uses(location: home.Location, telling: Telling) -> None:
    if telling.notes_said:
        from dent8.delivery import note_uses

        note_uses.add(project_of(location), telling.notes_said, int(time.time() * 1000))


def _capped_size(event: Event, text: str) -> int:
    """How much of a hook's room a brief has taken."""
    if event.client == "gemini":
        return 0
    return size(text)
