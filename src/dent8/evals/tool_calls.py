"""Run by a stand-in client: makes tool calls as `dent8 mcp serve` does, less its slow protocol."""

import json
import sys
from functools import partial

from dent8 import home
from dent8.agents.watch.lookup import session_of_call
from dent8.mcp.connection import MCP, Connection
from dent8.project.open import open_memory


def main() -> None:
    with open_memory(MCP, source="source:claude-code") as memory:
        connection = Connection(memory, session_of=partial(session_of_call, place=home.locate()))
        answers = [connection.call(name, arguments) for name, arguments in json.load(sys.stdin)]
    json.dump([{**answer.fields, "text": answer.text} for answer in answers], sys.stdout)


if __name__ == "__main__":
    main()
