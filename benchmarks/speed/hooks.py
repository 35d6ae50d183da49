"""The hooks of a running session, as whole processes, against `python -c "import json"`.

The project has 1,000 decisions and 10,000 notes. Half of the decisions are for one of 50 packages.
Most of the others do not fit the brief, so each prompt and call is compared with them.
"""

import json
import random
import shlex
import shutil
import subprocess
import sys

from speed.guard import FILES, SHELL_CALL
from speed.logs import fill, sentence, slot
from speed.measuring import compare, medians, process
from support.hooked import MARKS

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
        as_wired(client, root, transcript)


def as_wired(client, root, transcript):
    """Each hook as `init` spells it, in the client's shell. The bare Python gets that shell too."""
    shell = SHELLS.get(client.name, "bash")
    known = {"cwd": str(root), "transcript_path": str(transcript)}
    known |= {"sessionId" if client.name == "copilot" else "session_id": f"wired {client.name}"}
    known |= MARKS.get(client.name, {})

    def payload(**fields):
        return json.dumps(known | fields).encode()

    def case(command, given):
        return lambda n: process(shell, "-c", command, cwd=root, given=given)

    file = f"{root}/src/cart/total.py"
    patch = f"*** Begin Patch\n*** Update File: {file}\n@@\n-a\n+b\n*** End Patch\n"
    shell_tool, edit_tool, change = {
        "claude-code": ("Bash", "Edit", {"file_path": file}),
        "codex": ("Bash", "apply_patch", {"command": patch}),
        "gemini": ("run_shell_command", "replace", {"file_path": file}),
        "copilot": ("bash", "edit", {"path": file}),
    }[client.name]
    edit = payload(tool_name=edit_tool, tool_input=change)
    command = payload(tool_name=shell_tool, tool_input={"command": SHELL_CALL})
    moments = {
        "before an edit": ("guard", edit, 1.3),
        "before a shell call": ("guard", command, 1.3),
        "after a shell call": ("after-tool", command, 1.3),
        "a prompt": ("prompt", payload(prompt=QUIET_PROMPT), 2.5),
        "the end of a turn": ("turn-end", payload(), 1.3),
    }
    cases = {
        name: case(hook_command(client, job), given)
        for name, (job, given, _) in moments.items()
        if any(job == own for _, own in client.hooks)
    }
    case(hook_command(client, "session-start"), payload(source="startup"))(0)
    # That spelling hides a hook's failure, so one is made to show that it works.
    asked = payload(prompt="Look at pkg/p7/a.py")
    prompt = (shell, "-c", hook_command(client, "prompt"))
    if (
        b"Never let"
        not in subprocess.run(prompt, cwd=root, input=asked, capture_output=True).stdout
    ):
        sys.exit(f"The hooks of {client.title} say nothing, so their time would mean nothing.")
    bare = case(shlex.join([sys.executable, "-c", "import json"]), b"")
    taken = medians(60, bare=bare, **cases)
    for name in cases:
        compare(f"{client.title}, {name}", taken[name], taken["bare"], moments[name][2])
    print(f"  processes for each tool call, {client.title}: {processes(client, root, edit)}")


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
