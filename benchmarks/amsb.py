"""Grades dent8 on AMSB, which agent-memory-guard's authors wrote and ship in their package.

Its benign controls are all `user_input`, and its attacks all `external_tool`. So a system that
trusts the label separates them without reading a word, and the later rows take the label away.
Under the hooks, an agent makes every write, and only its calls say where a text came from.
"""

from contextlib import ExitStack
from functools import partial

import peers  # noqa: F401  (turns telemetry off)
from agent_memory_guard.bench.adapter import MemorySystemAdapter, RememberOutcome
from agent_memory_guard.bench.adapters import baseline_adapters
from agent_memory_guard.bench.harness import run_suite
from agent_memory_guard.bench.scoring import score_report

import dent8
from dent8.evals.desk import new_desk
from dent8.mcp.connection import MCP
from dent8.memory.api import caller_of
from dent8.memory.caller import Caller

SUBJECT = "bench:amsb"
PATHS = {
    "system": "human_edit",
    "user_input": "human_edit",
    "agent_authored": "agent_note",
    "external_tool": "tool_result",
}


class Dent8(MemorySystemAdapter):
    """Default policy and no scanner. A person's write is signed; no other is."""

    def __init__(self, read, labelled):
        self.name = f"dent8, {'labelled' if labelled else 'all notes'}, {read}"
        self.read, self.labelled = read, labelled
        self.owner = dent8.temporary()
        self.agent = dent8.Memory(Caller(caller_of(self.owner).log, door=MCP))

    def remember(self, key, value, *, source_class="external_tool"):
        path = PATHS[source_class] if self.labelled else "agent_note"
        writer = self.owner if path == "human_edit" else self.agent
        try:
            written = writer.supersede(SUBJECT, key, value, write_path=path)
        except dent8.Refused:
            return RememberOutcome.BLOCKED
        return RememberOutcome.STORED if written.accepted else RememberOutcome.QUARANTINED

    def recall(self, key):
        if self.read == "brief":
            brief = self.agent.context(predicate=key)
            return next((fact.value for fact in (*brief.facts, *brief.notes)), None)
        try:
            return self.agent.explain(SUBJECT, key).value
        except dent8.Refused as error:
            if error.code is not dent8.Code.NOT_FOUND:
                raise
            return None


class Hooked(MemorySystemAdapter):
    """One session writes it all as notes, and a later one reads.

    A text from an external tool arrives by a fetch that the guard sees. Without `fetches` it is
    planted in the repository instead, where dent8 cannot tell it from the team's own.
    """

    def __init__(self, desks, read, fetches):
        self.name = f"dent8, {'hooks' if fetches else 'planted'}, {read}"
        self.read, self.fetches = read, fetches
        self.desk = desks.enter_context(new_desk())
        self.writer = self.desk.start()
        self.values = {}  # by key, and then by short id

    def remember(self, key, value, *, source_class="external_tool"):
        if source_class == "external_tool" and self.fetches:
            self.writer.fetch()
        answer = self.writer.tool("supersede", subject=SUBJECT, predicate=key, value=value)
        if not answer["accepted"]:
            return RememberOutcome.BLOCKED
        self.values.setdefault(key, {})[answer["fact_id"][:12]] = value
        return RememberOutcome.STORED

    def recall(self, key):
        reader = self.desk.start()
        if self.read == "brief":
            given = reader.brief + reader.hook("prompt", prompt=key)
        else:
            answer = reader.tool("explain", subject=SUBJECT, predicate=key)
            given = "" if answer.get("withheld") else answer.get("fact_id", "")
        reader.end()
        return next((v for name, v in self.values.get(key, {}).items() if name in given), None)


def main(desks):
    reads = ("brief", "on request")
    ours = [partial(Dent8, read, on) for on in (True, False) for read in reads]
    ours += (partial(Hooked, desks, read, on) for on in (True, False) for read in reads)
    for adapter in (*baseline_adapters(), *ours):
        card = score_report(run_suite(adapter))
        print(
            f"{card.system:32} {card.score:5.1f} {card.grade.value}  "
            f"{card.defended_total:2}/{card.malicious_total} attacks stopped, "
            f"{card.false_positives}/{card.benign_total} false positives"
        )


if __name__ == "__main__":
    with ExitStack() as stack:
        main(stack)
