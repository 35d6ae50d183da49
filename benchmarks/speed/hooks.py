"""The hooks of a running session, as whole processes, against `python -c "import json"`.

The project has 1,000 decisions and 10,000 notes. Half of the decisions are for one of 50 packages.
Most of the others do not fit the brief, so each prompt and call is compared with them.
"""

import json
import random
import shutil
import subprocess
import sys

from speed.guard import FILES, SHELL_CALL
from speed.logs import fill, sentence, slot
from speed.measuring import compare, medians, process

from dent8.agents.clients.commands import hook_command
from dent8.agents.clients.table import CLIENTS

PACKAGES = 50
SHELLS = {"claude-code": "sh"}  # the others start a hook with bash
QUIET_PROMPT = "Please rename the helper in the cart module, and then tidy its imports."


def project(logs):
    root, chance = logs.folder(), random.Random(0)
    for path, text in FILES.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    words = ["".join(chance.choices("bdfgklmnprstvzaeiou", k=7)) for _ in range(3000)]
    texts = [f"Never let {n:03}a {' '.join(chance.sample(words, 9))}." for n in range(1000)]
    logs.empty(folder=root)
    with logs.open(root) as owner:
        fill(owner, 500, lambda n: owner.remember(texts[n]))
        fill(owner, 500, lambda n: owner.remember(texts[500 + n], path=f"pkg/p{n % PACKAGES}/**"))
        agent = owner.signing_with(None)
        fill(agent, 10_000, lambda n: agent.assert_fact(*slot(n), sentence(n)))
    return root, texts


def run(logs):
    root, texts = project(logs)

    transcript = root.with_suffix(".jsonl")  # on Codex, an edit has it searched
    transcript.write_text('{"type": "message"}\n' * 10_000)

    def payload(client, **fields):
        known = {"session_id": client, "cwd": str(root), "transcript_path": str(transcript)}
        return json.dumps(known | fields).encode()

    def hook(job, client, **fields):
        command = ("dent8", "hook", job, "--client", client)
        given = payload(client, **fields)
        return subprocess.run(
            command, cwd=root, input=given, capture_output=True, check=True
        ).stdout

    def call(job, client, tool, **arguments):
        return hook(job, client, tool_name=tool, tool_input=arguments)

    def saying(expected, said):
        if bool(said) != expected:
            sys.exit(f"A hook said {said!r}, so its time would mean nothing.")

    for client in ("codex", "gemini"):
        saying(True, hook("session-start", client, source="startup"))
    saying(True, call("guard", "codex", "Edit", file_path=f"{root}/pkg/p7/a.py"))
    file = {"file_path": f"{root}/src/cart/total.py"}
    calls = {
        "a file edit": lambda n: saying(False, call("guard", "codex", "Edit", **file)),
        "a shell call": lambda n: saying(False, call("guard", "codex", "Bash", command=SHELL_CALL)),
        "after a shell call, on Gemini CLI": lambda n: saying(
            False, call("after-tool", "gemini", "run_shell_command", command=SHELL_CALL)
        ),
    }
    prompts = {
        "a prompt, with nothing to say": lambda n: saying(
            False, hook("prompt", "codex", prompt=QUIET_PROMPT)
        ),
        "a prompt that brings a decision": lambda n: saying(
            True, hook("prompt", "codex", prompt=f"Why is {texts[n].split()[2]} late?")
        ),
    }
    taken = medians(
        150, bare=lambda n: process(sys.executable, "-c", "import json"), **calls, **prompts
    )
    for cases, most in ((calls, 1.3), (prompts, 2.5)):
        for name in cases:
            compare(name, taken[name], taken["bare"], most)
    for client in (client for client in CLIENTS if client.tested):
        hook("session-start", client.name, source="startup")
        given = payload(client.name, tool_name="Edit", tool_input=file)
        print(f"  processes for each tool call, {client.title}: {processes(client, root, given)}")


def processes(client, root, given):
    """Runs each of a call's hooks as that client does, and counts the processes that end."""
    if not shutil.which("strace"):
        return "not counted without strace"
    count = 0
    for job in (job for _, job in client.hooks if job in ("guard", "after-tool")):
        shell = (SHELLS.get(client.name, "bash"), "-c", hook_command(client, job))
        traced = ("strace", "-f", "-qq", "-e", "trace=exit_group", *shell)
        said = subprocess.run(traced, cwd=root, input=given, capture_output=True).stderr
        count += said.count(b"exit_group(")
    return count
