"""What one agent may do with one memory: tool calls and resource reads, apart from any protocol."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

from msgspec import Struct, field

from dent8.core.errors import Code, Refused, invalid
from dent8.core.origins import Session
from dent8.core.quoting import quoted
from dent8.core.scope import EVERYWHERE
from dent8.log.append import Door
from dent8.mcp.tools import TOOLS, Tool
from dent8.memory.api import Memory, in_session
from dent8.render import facts
from dent8.render.payload import DONE, payload, plain, refusal_payload, refusal_text

MCP = Door("mcp", for_agents=True)
_EMPTY: tuple[object, ...] = (None, [], plain(EVERYWHERE))


class ToolAnswer(Struct, frozen=True):
    """Some clients show a model only the text and others only the fields, so each is whole."""

    text: str
    fields: dict[str, Any]

    @property
    def failed(self) -> bool:
        return self.fields["status"] not in DONE

    @classmethod
    def refusing(cls, tool: str, error: Refused) -> "ToolAnswer":
        return cls(refusal_text(error), refusal_payload(tool, error))


class Connection(Struct, frozen=True):
    memory: Memory
    authority: str = "low"
    read_only: bool = False
    # Given a tool's name and arguments, the session that makes the call. A server cannot tell.
    session_of: Callable[[str, Mapping[str, object]], Session] | None = None
    tools: Mapping[str, Tool] = field(default_factory=lambda: TOOLS)

    def call(self, name: str, arguments: Mapping[str, object]) -> ToolAnswer:
        try:
            tool = self._tool(name)
            given = tool.parse(arguments)
            if tool.rated:
                given["authority"] = self.authority
            result = tool.run(self._memory_for(name, arguments), **given)
        except Refused as error:
            return ToolAnswer.refusing(name, error)
        text = tool.text(result)
        fields = {k: v for k, v in payload(name, result, text).items() if k not in tool.omit}
        cautions = [each for each in (facts.PERSONAL_CAUTION, facts.NOTE_CAUTION) if each in text]
        if cautions:
            fields["notice"] = " ".join(cautions)
        return ToolAnswer(text, {name: _lean(part) for name, part in fields.items()})

    def read(self, uri: str) -> str:
        """A `dent8://kind/key/predicate` resource. The log records that it was read."""
        receipt = self.memory.explain(*resource_slot(uri))
        if not self.read_only and receipt.label in ("trusted", "note"):
            self.memory.record_retrieval([receipt.fact_id], "mcp:resources/read")
        return facts.receipt(receipt)

    def _memory_for(self, tool: str, arguments: Mapping[str, object]) -> Memory:
        if self.session_of is None:
            return self.memory
        session = self.session_of(tool, arguments)
        return in_session(self.memory, lambda: session)

    def _tool(self, name: str) -> Tool:
        if name not in self.tools:
            raise Refused(Code.UNKNOWN_TOOL, f"There is no tool {quoted(name)}.")
        if self.read_only and self.tools[name].writes:
            raise Refused(Code.IDENTITY_REJECTED, "This connection to dent8 is read-only.")
        return self.tools[name]


def resource_slot(uri: str) -> tuple[str, str]:
    parts = uri.removeprefix("dent8://").split("/")
    if not uri.startswith("dent8://") or len(parts) != 3:
        raise invalid(f"{quoted(uri)} is not of the form dent8://kind/key/predicate.")
    kind, key, predicate = map(unquote, parts)
    return f"{kind}:{key}", predicate


def _lean(part: Any) -> Any:
    """Below the top level, what is empty or only repeats a value is not worth a model's tokens."""
    if isinstance(part, list):
        return [_lean(item) for item in part]
    if isinstance(part, dict):
        kept = ((k, v) for k, v in part.items() if v not in _EMPTY and k != "display")
        return {name: _lean(item) for name, item in kept if (name, item) != ("personal", False)}
    return part
