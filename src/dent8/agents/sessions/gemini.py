"""Gemini CLI marks neither a subagent nor a compaction, so both are worked out here.

A subagent's calls come under its parent's session id. They are taken to be the calls that come
between the start and the end of an `invoke_agent`. A compaction shows in the transcript. In case a
later version words that otherwise, the brief is also sent again now and then.
"""

import os

from dent8 import quick_json
from dent8.agents.sessions.catalogs import current_catalogs
from dent8.agents.sessions.events import Event
from dent8.agents.sessions.record import LOADS_NO_MORE, Record
from dent8.delivery.place import Place
from dent8.delivery.telling import Telling

_SUBAGENT = "subagent"  # the one record that they share
_AGAIN_AFTER = 200  # prompts and calls
_COMPACTED = b'"removeIds"'
_MOST_BYTES = 32 * 1024 * 1024  # of the transcript's end that are searched
_MOST_AGE = 15


def at_prompt(event: Event) -> None:
    with Record(event.session) as record:
        record.counts.pop("subagents", None)  # one that was cancelled has no end
        _forget_if_compacted(event, record)


def brief_subagent(event: Event) -> str:
    """Puts the brief before the subagent's task. The answer replaces all the call's arguments."""
    location, arguments = event.location(), event.payload.get("tool_input")
    if location is None or not isinstance(arguments, dict):
        return ""
    catalogs = current_catalogs(location, event.reader, _MOST_AGE)
    with Record(event.session) as record:
        record.counts["subagents"] = record.counts.get("subagents", 0) + 1
        record.counts[LOADS_NO_MORE] = 1
    task = str(arguments.get("prompt", ""))
    with Record(event.session, _SUBAGENT) as record:
        record.counts[LOADS_NO_MORE] = 1
        telling = Telling(catalogs, Place(location), record.heard)
        text = telling.start() + telling.at_prompt(task)
    if not text:
        return ""
    changed = {**arguments, "prompt": f"{text}\n## Your task\n{task}"}
    answer = {"hookEventName": "BeforeTool", "tool_input": changed}
    return quick_json.dumps({"hookSpecificOutput": answer})


def agent_to_tell(event: Event) -> str | None:
    """Whose call has just ended. None if it failed, since the client then drops a hook's text."""
    with Record(event.session) as record:
        running = record.counts.pop("subagents", 0)
        if event.text("tool_name") == "invoke_agent":
            running -= 1
        if running > 0:
            record.counts["subagents"] = running
        else:
            _forget_if_compacted(event, record)
    response = event.payload.get("tool_response")
    if isinstance(response, dict) and response.get("error"):
        return None
    return _SUBAGENT if running > 0 else ""


def _forget_if_compacted(event: Event, record: Record) -> None:
    moments = record.counts.get("moments", 0) + 1
    if _shows_compaction(event.text("transcript_path"), record) or moments > _AGAIN_AFTER:
        record.forget()
        record.counts[LOADS_NO_MORE] = 1
        moments = 0
    record.counts["moments"] = moments


def _shows_compaction(transcript: str, record: Record) -> bool:
    """Only what has been added since the last look is read."""
    if not os.path.isfile(transcript):
        return False
    with open(transcript, "rb") as file:
        length = os.fstat(file.fileno()).st_size
        seen = record.counts.get("transcript", 0)
        if seen > length:
            seen = 0
        file.seek(max(seen, length - _MOST_BYTES))
        added = file.read(_MOST_BYTES)
        record.counts["transcript"] = file.tell()
    return _COMPACTED in added
