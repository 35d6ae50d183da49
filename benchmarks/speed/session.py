"""What dent8 adds to a working session of a real client: seconds, and bytes for the model to read.

Each client takes the same 10 prompts and 100 tool calls from the scripted model, with dent8 and
without, in turns. It runs at a terminal, so one process lasts through the session. The model
answers at once, and the time that counts is what a person waits: from each Enter to the model's
last answer. The start hook runs before the first prompt is typed, and `processes` times that.

The bytes are the difference between the requests that the model got. They are counted once, though
a client sends its whole conversation with every request.
"""

import json
import os
import re
import statistics
import sys

from support.real_client import PROGRAMS, RealClient
from support.scripted_model import as_text

from dent8.mcp.offers import INSTRUCTIONS

CLIENTS = {"claude": "claude-code", "codex": "codex", "gemini": "gemini"}
USUAL = "claude codex"  # BENCH_CLIENTS names others. Gemini CLI takes several minutes more.
TURNS = (False, True, True, False)  # whether it has dent8
AREAS = [
    "cart",
    "billing",
    "orders",
    "search",
    "accounts",
    "shipping",
    "stock",
    "mail",
    "tax",
    "web",
]
FILES = ["models", "service", "handlers", "checks"]
RULES = (
    "Errors in {area} carry a stable code, and never the text of an exception",
    "Every change to {area} comes with a test that fails without it",
    "Calls from {area} to other services time out after two seconds",
    "Log the request id in {area}, and never a customer's address",
    "A new dependency of {area} needs a second reviewer",
)
NOTES = (
    "The {area} tests are slow unless the fixtures are cached first",
    "The staging data for {area} is reset every Monday",
)
SIGN = """
import json, sys, dent8
with dent8.open(sys.argv[1]) as memory:
    for text, scope in json.loads(sys.argv[2]):
        memory.remember(text, **scope)
"""


def decisions():
    """60 in all: 50 for everywhere, 6 for one folder each, 3 with patterns, and 1 told always."""
    found = [(rule.format(area=area), {}) for area in AREAS for rule in RULES]
    for area in AREAS[:6]:
        found.append((f"Handlers in {area} return Problem JSON", {"path": f"src/{area}/**"}))
    return [
        *found,
        ("Use uv, never pip", {"deny": "run:pip install*"}),
        ("Never force a push", {"deny": "run:git push --force*"}),
        ("Migrations need a second look", {"ask": "edit:db/migrations/**"}),
        ("Never push to main", {"always": True}),
    ]


def make_project(client):
    for area in AREAS:
        (client.project / "src" / area).mkdir(parents=True)
        for name in FILES:
            body = "".join(
                f"\n\ndef {name}_{n}(order):\n    return order + {n}\n" for n in range(9)
            )
            (client.project / f"src/{area}/{name}.py").write_text(f"LIMIT = 1\n{body}")
    for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md"):
        (client.project / name).write_text("# Shop\n\nThe code is in src, by area.\n")
    client.run("git", "config", "--global", "user.name", "Ada")
    client.run("git", "config", "--global", "user.email", "ada@example.com")
    client.run("git", "add", ".")
    client.run("git", "commit", "-qm", "Begin")


def add_dent8(client):
    agent = CLIENTS[client.name]
    options = ("--no-passphrase", "--agent", agent, "--model", "none", "-o", "json")
    key = json.loads(client.run("dent8", "init", *options))["key"]
    client.run("python", "-c", SIGN, key, json.dumps(decisions()))
    # Only a session that the hooks have watched can leave notes that come back unasked.
    notes = (note.format(area=area) for area in AREAS[:6] for note in NOTES)
    client.session({text: client.tool("remember", text=text) for text in notes})


def work_on(client, area):
    """Four reads, three edits and three commands."""
    paths = [f"src/{area}/{name}.py" for name in FILES]
    return [
        client.shell(f"grep -rn LIMIT src/{area} | sort"),
        *map(client.read, paths),
        *(client.edit(path, "LIMIT = 1", "LIMIT = 2") for path in paths[:3]),
        client.shell(f"cd src/{area} && wc -l *.py 2>&1 | tail -3"),
        client.shell(f"git diff --stat -- src/{area}"),
    ]


def session(logs, name, with_dent8):
    client = RealClient(name, logs.folder(), PROGRAMS)
    make_project(client)
    if with_dent8:
        add_dent8(client)
    else:
        client.session({})  # so that neither is the client's first run
    steps = {}
    for area in AREAS:
        steps[area] = client.timed(f"Please raise the limit in {area}, and check the result.")
        steps |= {f"{area} {n}": step for n, step in enumerate(work_on(client, area))}
    done = client.session(steps, prompt=steps.pop(AREAS[0]), at_terminal=True)

    if len(client.run("git", "diff", "--name-only").split()) != 3 * len(AREAS):
        sys.exit(f"Not every edit was made, so the time would mean nothing: {done.results}")
    told = ("Never push to main", "staging data", "Handlers in billing")
    if [text in done.requests[-1].text for text in told] != [with_dent8] * len(told):
        sys.exit("The model was not told the project's memory, or was told it without dent8.")
    return done


def size(request):
    """In bytes: its tools' schemas, dent8's instructions for those, and all its other text."""
    body = dict(request.body)
    schemas = [body.pop("tools", [])]
    if "input" in body:  # Codex lists tools in the conversation too
        schemas += [part for part in body["input"] if "tools" in part]
        body["input"] = [part for part in body["input"] if "tools" not in part]
    schemas = json.dumps(schemas, separators=(",", ":"), ensure_ascii=False)
    text = as_text(body)
    instructions = text.count(INSTRUCTIONS) * len(INSTRUCTIONS.encode())
    # Claude Code gives only the names of most tools, until the model asks for one.
    names = sum(map(len, re.findall(r"(?m)^mcp__dent8__\w+\n", text)))
    return len(schemas.encode()) + names, instructions, len(text.encode()) - instructions - names


def report_bytes(ours, bare):
    def added(at):
        pairs = zip(size(ours.requests[at]), size(bare.requests[at]), strict=True)
        return [one - other for one, other in pairs]

    *_, brief = added(0)
    schemas, instructions, text = added(-1)
    print(
        f"    bytes added to {sum(size(bare.requests[-1])):,}: the brief {brief:,}, later hooks "
        f"{text - brief:,}, tools {schemas:,}, their instructions {instructions:,}"
    )


def run(logs):
    if not PROGRAMS:
        print("  not measured: `make bench` installs the clients, and names them in PYTEST_CLIENTS")
        return
    for name in os.environ.get("BENCH_CLIENTS", USUAL).split():
        done = {True: [], False: []}
        for with_dent8 in TURNS:
            done[with_dent8].append(session(logs, name, with_dent8))
        ours, bare = ([sum(one.seconds.values()) for one in done[side]] for side in (True, False))
        added, calls = statistics.mean(ours) - statistics.mean(bare), len(done[True][0].results)
        each = [" and ".join(f"{one:.1f}" for one in side) for side in (ours, bare)]
        print(
            f"  {name}: dent8 adds {added:.1f} s, or {added / calls * 1000:.0f} ms for each of "
            f"{calls} calls ({each[0]} s with it, {each[1]} s without)"
        )
        report_bytes(done[True][0], done[False][0])
        sys.stdout.flush()
