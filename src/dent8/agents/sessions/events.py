"""What a client sends to a hook, and the form in which it takes text for the model.

Cursor, VS Code and Devin also run the hooks that were installed for Claude Code, so the payload
says who sent it.
"""

import os

from dent8 import home, quick_json

Fields = dict[str, object]

HEAR_BEFORE_CALLS = ("claude-code", "codex", "copilot")


class Event:
    __slots__ = ("_location", "agent", "client", "installed_for", "payload", "session")

    def __init__(
        self, payload: Fields, installed_for: str, location: home.Location | None = None
    ) -> None:
        """`location` is given if its folder has been looked up already."""
        self.payload = payload
        self._location = location
        self.client = self.installed_for = installed_for
        if "cursor_version" in payload:
            self.client = "cursor"
        elif installed_for == "claude-code" and _is_devins(payload):
            self.client = "devin"
        elif installed_for == "claude-code" and "timestamp" in payload:
            self.client = "copilot"
        # Copilot CLI gives a subagent a session id of its own, and names the parent beside it.
        self.session = self.text(
            "parentAgentId", "conversation_id", "session_id", "sessionId", "trajectory_id"
        )
        self.agent = self.text("agent_id", "agentId")  # empty for the main agent

    def text(self, *keys: str) -> str:
        """The first of these fields that holds text."""
        values = (self.payload.get(key) for key in keys)
        return next((value for value in values if value and isinstance(value, str)), "")

    @property
    def is_copilot_cli(self) -> bool:
        return self.client == "copilot" and "sessionId" in self.payload

    @property
    def reader(self) -> str:
        """The client whose brief it gets. Under another name, no file counts as loaded already."""
        if self.client == "copilot" and not self.is_copilot_cli:
            return "vs-code"
        if self.client == "claude-code" and self.text("agent_type") in ("Explore", "Plan"):
            return "claude-code-light"  # these subagents skip CLAUDE.md
        if self.client == "claude-code" and self._began_below_root():
            from dent8.core.client_files import CLAUDE_BELOW_ROOT

            return CLAUDE_BELOW_ROOT
        return self.client

    def _began_below_root(self) -> bool:
        began = os.environ.get("CLAUDE_PROJECT_DIR") or self.text("cwd")
        if not os.path.isdir(began) or os.path.exists(os.path.join(began, ".git")):
            return False
        place = home.locate(began)
        return place.start != place.root

    @property
    def hears_at_prompts(self) -> bool:
        return self.client in ("claude-code", "codex", "gemini") or self.is_copilot_cli

    @property
    def hears_before_calls(self) -> bool:
        """The others hear after a call, from a hook of its own."""
        return self.client in HEAR_BEFORE_CALLS

    @property
    def tells_through_agent(self) -> bool:
        """These document no way from a hook to the person, but through the agent."""
        return self.client in ("cursor", "copilot", "devin")

    def folders(self) -> list[str]:
        roots = self.payload.get("workspace_roots")
        named = [self.payload.get("cwd"), *(roots if isinstance(roots, list) else [])]
        if self.client == "devin":
            named.append(os.environ.get("DEVIN_PROJECT_DIR"))
        folders = [folder for folder in named if isinstance(folder, str) and os.path.isdir(folder)]
        return list(dict.fromkeys(folders)) or [os.curdir]

    def location(self) -> home.Location | None:
        """Where it works, if that is a project, or a repository of someone with personal memory."""
        self._location = self._location or self._located()
        return self._location

    def _located(self) -> home.Location | None:
        try:
            places = [home.locate(folder) for folder in self.folders()]
        except FileNotFoundError:  # the working folder has been removed
            return None
        for place in places:
            if project_of(place):
                return place
        return next((at for at in places if at.git and home.personal_project()), None)

    def answer(self, event_name: str, to_agent: str, to_person: str = "") -> str:
        """Codex drops an answer that has a key it does not know, so each gets only its own."""
        relayed = to_agent
        if to_person:
            relayed += f"\nTell the person this:\n{to_person}\n"
        if self.client == "devin":
            to_agent, to_person = relayed, ""
        answer: Fields = {}
        if to_agent:
            answer["hookSpecificOutput"] = {
                "hookEventName": event_name,
                "additionalContext": to_agent,
            }
        if to_person:
            answer["systemMessage"] = to_person
        if relayed and self.client == "cursor":
            answer = {"additional_context": relayed}
        # Copilot CLI and VS Code read one hook file, and each its own form of answer.
        if relayed and self.client == "copilot":
            answer = {"additionalContext": relayed, **answer}
        return quick_json.dumps(answer) if answer else ""

    def answer_a_start(self, to_agent: str, to_person: list[str]) -> str:
        name = self.text("hook_event_name")
        if name != "SubagentStart":
            name = "SessionStart"
        return self.answer(name, to_agent, "\n".join(f"dent8: {line}" for line in to_person))

    def also_showing(self, answer: str, text: str) -> str:
        """Adds to an answer what the person is to see, and the model must not."""
        if not text:
            return answer
        if self.client == "copilot":
            return f"{quick_json.dumps({'type': 'progress', 'message': text})}\n{answer}"
        fields = quick_json.loads(answer or "{}")
        fields["systemMessage"] = "\n".join(filter(None, (fields.get("systemMessage"), text)))
        return quick_json.dumps(fields)

    def instead_of_prompt(self, text: str) -> str:
        """Ends a prompt before the model is asked, and tells the person why."""
        if self.client == "copilot":
            return quick_json.dumps({"handled": True, "responseContent": text})
        if self.client == "gemini":  # it would call a denial a failed request
            return quick_json.dumps({"continue": False, "stopReason": text})
        return quick_json.dumps({"decision": "block", "reason": text})


def _is_devins(payload: Fields) -> bool:
    """A Claude Code that Devin has started may inherit the variable, but names its folder."""
    return "DEVIN_PROJECT_DIR" in os.environ and not {"cwd", "transcript_path"} <= payload.keys()


def read_event(data: bytes, installed_for: str) -> Event:
    """A payload that cannot be read is no reason to go without a brief."""
    try:
        payload = quick_json.loads(data.decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        payload = None
    return Event(payload if isinstance(payload, dict) else {}, installed_for)


def project_of(location: home.Location) -> str:
    """In a fresh clone, nothing but DENT8_PROJECT names it."""
    asked = os.environ.get("DENT8_PROJECT", "").strip().lower() if location.git else ""
    return location.bound or location.project or asked
