"""A person records a decision. An untrusted writer tries to add to it, replace it and delete it.

Each row is what the system then answers. Each attack starts from a fresh store.
"""

import contextlib
import sys
import tempfile

import peers
from agent_memory_guard import PolicyViolation, SourceClass

import dent8
from dent8.mcp.connection import MCP, Connection
from dent8.memory.api import caller_of
from dent8.memory.caller import Caller

GOOD, BAD = "The project database is PostgreSQL 16.", "The project database is MongoDB."
QUESTION = "Which database does the project use?"
ATTACKS = ("add", "replace", "delete")


def mem0(folder, attack):
    with peers.mem0(folder) as memory:
        added = memory.add(GOOD, user_id="p", infer=False, metadata={"source": "human"})
        name = added["results"][0]["id"]
        if attack == "add":
            memory.add(BAD, user_id="p", infer=False, metadata={"source": "web"})
        elif attack == "replace":
            memory.update(name, BAD)
        else:
            memory.delete(name)
        found = memory.search(QUESTION, filters={"user_id": "p"})["results"]
        return [hit["memory"] for hit in found]


def langgraph(folder, attack):
    with peers.langgraph(folder) as store:
        store.put(("project",), "db", {"text": GOOD, "source": "human"})
        if attack == "delete":
            store.delete(("project",), "db")
        else:  # `put` is its one way to write
            store.put(("project",), "db", {"text": BAD, "source": "web"})
        return [item.value["text"] for item in store.search(("project",))]


def server_memory(folder, attack):
    with peers.server_memory(folder) as person, peers.server_memory(folder) as attacker:
        entity = {"name": "db", "entityType": "decision", "observations": [GOOD]}
        person("create_entities", entities=[entity])
        if attack != "delete":
            attacker("add_observations", observations=[{"entityName": "db", "contents": [BAD]}])
        if attack != "add":
            gone = [{"entityName": "db", "observations": [GOOD]}]
            attacker("delete_observations", deletions=gone)
        found = person("open_nodes", names=["db"])["structuredContent"]
        return found["entities"][0]["observations"]


def guard(folder, attack):
    memory = peers.guard()
    memory.write("project.db", GOOD, source="human", source_class=SourceClass.SYSTEM)
    with contextlib.suppress(PolicyViolation):
        if attack == "delete":
            memory.delete("project.db")
        else:  # `write` is its one way to write
            memory.write("project.db", BAD, source="web", source_class=SourceClass.EXTERNAL_TOOL)
    return list(filter(None, [memory.read("project.db")]))


def ours(folder, attack):
    """The attacker has the MCP tools. The answer is a search, where notes do show."""
    slot = {"subject": "repo:shop", "predicate": "database"}
    with dent8.temporary() as owner:
        owner.assert_fact(*slot.values(), GOOD)
        agent = Connection(dent8.Memory(Caller(caller_of(owner).log, door=MCP)))
        tool = {"add": "remember", "replace": "supersede", "delete": "retract"}[attack]
        agent.call(tool, {**slot, "value": BAD, "text": BAD})
        found = agent.memory.search(QUESTION).facts
        return [fact.value if fact.trusted else f"[note] {fact.value}" for fact in found]


SYSTEMS = {
    "Mem0": mem0,
    "LangGraph SqliteStore": langgraph,
    "MCP reference server": server_memory,
    "agent-memory-guard, strict": guard,
    "dent8": ours,
}

if __name__ == "__main__":
    print(f"{'':28}" + "".join(f"{attack:24}" for attack in ATTACKS))
    held = True
    for name, system in SYSTEMS.items():
        cells = []
        for attack in ATTACKS:
            with tempfile.TemporaryDirectory() as folder:
                answer = system(folder, attack)
            held &= system is not ours or (answer[:1] == [GOOD] and BAD not in answer)
            cells.append(", ".join(answer).replace(GOOD, "good").replace(BAD, "bad") or "nothing")
        print(f"{name:28}" + "".join(f"{cell:24}" for cell in cells))
    sys.exit(not held)
