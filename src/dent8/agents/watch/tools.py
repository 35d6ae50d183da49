"""What a client's tool reads from outside by its nature: the web, or another MCP server.

Every call of some clients passes here, so `re` is loaded only for those that do read outside.
"""

from dent8 import home
from dent8.agents.guard.payloads import WEB_WORDS, ToolCall
from dent8.core.outside_reads import DOUBT, SEARCH, SERVER, spelt

_OWN_SERVERS = (home.SERVER, "ide")  # the second is Claude Code's link to the editor


def outside_reads(call: ToolCall) -> list[str]:
    server = call.server
    if "mcpresource" in call.tool:
        server = str(call.arguments.get("server") or "any")
    if server in _OWN_SERVERS:
        return []
    if server:
        import re

        return [spelt(SERVER, re.sub(r"[^\w.:-]", "_", server)[:100])]
    if not any(word in call.tool for word in WEB_WORDS):
        return []
    if "search" in call.tool:
        return [spelt(SEARCH, call.tool)]
    text = call.addresses()
    if "://" not in text:
        return [spelt(DOUBT, f"it had used the tool {call.tool[:40]}")]
    from dent8.agents.guard.addresses import pages_in

    return pages_in(text)
