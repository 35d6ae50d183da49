"""Runs a real coding agent against the scripted model, in namespaces that have only loopback.

A session is a dict of labelled steps, which read the same for every client:

    session = client.session(
        {
            "look": client.read("api/app.py"),
            "helper": client.subagent("Count the files.", {"count": client.shell("ls")}),
            "compaction": client.compaction(),
            "later": client.prompt("And the docs?"),
        },
        prompt="Fix the API.",
        folder="api",
    )
    assert "def main" in session.after("look")

Run as a program, this is the part inside the namespaces.
"""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from support import scripted_model
from support.screen import Screen

TESTS = Path(__file__).resolve().parents[1]
PROGRAMS = os.environ.get("PYTEST_CLIENTS")  # the folder that holds the clients
PORT = 8080  # the network is the run's own, so no port is taken
URL = f"http://127.0.0.1:{PORT}"
KEY = "a-key-for-the-scripted-model"
SECONDS = 170

NAMES = ("claude", "codex", "gemini", "copilot")
FIRST_PROMPT = "first prompt"  # the label of the step that begins every session

# What a person allows when the client asks. Codex's flag stands for trusting the hooks.
ARGUMENTS = {
    "claude": ["--allowedTools", "Bash,Read,Write,Edit,mcp__dent8"],
    "codex": ["exec", "-s", "danger-full-access", "--dangerously-bypass-hook-trust"],
    "gemini": ["-m", "gemini-2.5-flash", "--yolo"],
    "copilot": ["--allow-all-tools", "--allow-all-paths"],
}
# For a person who has allowed nothing. With nobody to ask, a call that needs a yes fails.
STRICT_ARGUMENTS = {
    "claude": ["--permission-mode", "default"],
    "codex": ["exec", "-s", "read-only", "--dangerously-bypass-hook-trust"],
    "gemini": ["-m", "gemini-2.5-flash"],
    "copilot": [],
}
READY = {
    "claude": "for shortcuts|mode on",
    "codex": "›",
    "gemini": "Type your",
    "copilot": "commands",
}
RESUME = {
    "claude": ["--continue"],
    "codex": ["resume", "--last"],
    "gemini": ["--resume", "latest"],
    "copilot": ["--continue"],
}
MODEL_VARIABLES = {
    "claude": {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    },
    "codex": {"SCRIPTED_KEY": KEY},
    "gemini": {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": KEY},
    "copilot": {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": URL,
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_MODEL": "claude-sonnet-4.5",
    },
}


class Request(NamedTuple):
    agent: str  # "main", or the label of the step that started the subagent
    after: str | None  # the label of that agent's latest step; None if it has none
    body: dict

    @property
    def text(self):
        return scripted_model.as_text(self.body)


class Session(NamedTuple):
    requests: list[Request]  # every turn that the model was asked for, in order
    results: dict[str, str]  # by label, what the model was told of each call, as JSON text
    screens: dict[str, str]  # by label, what a person at the terminal saw once a prompt was done
    seconds: dict[str, float]  # by label, from sending a `timed` prompt to its last request

    def of(self, agent):
        """The texts of the requests of "main", or of the subagent with this label."""
        return [request.text for request in self.requests if request.agent == agent]

    def after(self, label):
        """The text of the request that followed a step, from the agent that took the step."""
        return next(request.text for request in self.requests if request.after == label)

    @property
    def first(self):
        return self.after(FIRST_PROMPT)


class RealClient:
    """A user who has signed in to one client, and a git repository of theirs."""

    def __init__(self, name, folder, programs):
        self.name, self.folder = name, Path(folder).resolve()
        self.program = Path(programs, name).resolve(strict=True)
        self.programs = Path(programs).resolve()
        self.home, self.project = self.folder / "home", self.folder / "shop"
        for made in (self.home, self.project, self.folder / "tmp"):
            made.mkdir()
        tools = {str(Path(shutil.which(tool)).parent) for tool in ("node", "ip", "git", "tmux")}
        path = os.pathsep.join([str(Path(sys.executable).parent), *sorted(tools), os.defpath])
        self.environment = {"HOME": str(self.home), "PATH": path, "LANG": "C.UTF-8"}
        self.environment["TMPDIR"] = str(self.folder / "tmp")
        for file, content in self._own_settings().items():
            (self.home / file).parent.mkdir(exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content, indent=2)
            (self.home / file).write_text(text)
        (self.home / ".profile").write_text(f"PATH='{path}'\n")  # Codex starts a login shell
        self.run("git", "init", "-q")

    def _own_settings(self):
        if self.name == "claude":
            trusted = {str(self.project): {"hasTrustDialogAccepted": True}}
            approved = {"customApiKeyResponses": {"approved": [KEY[-20:]]}}
            return {
                ".claude.json": {"hasCompletedOnboarding": True, "projects": trusted, **approved},
                ".claude/settings.json": {},
            }
        if self.name == "codex":
            return {
                ".codex/config.toml": 'model_provider = "scripted"\n'
                "check_for_update_on_startup = false\n"
                f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{URL}/v1"\n'
                'env_key = "SCRIPTED_KEY"\nwire_api = "responses"\n'
                f'[projects."{self.project}"]\ntrust_level = "trusted"\n'
            }
        if self.name == "copilot":
            return {".copilot/config.json": {"trustedFolders": [str(self.project)]}}
        return {
            ".gemini/trustedFolders.json": {str(self.project): "TRUST_FOLDER"},
            ".gemini/settings.json": {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": False},
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            },
        }

    def run(self, *command):
        """As the person, in the project."""
        done = subprocess.run(
            command, cwd=self.project, env=self.environment, input=b"", capture_output=True
        )
        assert done.returncode == 0, done
        return done.stdout.decode()

    # Each of these gives a list of the scripted model's steps. Paths are from the project's root.

    def shell(self, command):
        if self.name == "codex":
            return _call("exec_command", cmd=command, yield_time_ms=30_000)
        if self.name == "copilot":
            return _call("bash", command=command, description="Run a command")
        name = {"claude": "Bash", "gemini": "run_shell_command"}[self.name]
        return _call(name, command=command)

    def read(self, path):
        file = str(self.project / path)
        if self.name == "codex":
            return self.shell(shlex.join(["cat", file]))
        if self.name == "copilot":
            return _call("view", path=file)
        name = {"claude": "Read", "gemini": "read_file"}[self.name]
        return _call(name, file_path=file)

    def write(self, path, line):
        file = str(self.project / path)
        if self.name == "codex":
            patch = f"*** Begin Patch\n*** Add File: {file}\n+{line}\n*** End Patch\n"
            return [{"call": {"name": "apply_patch", "args": patch}}]
        if self.name == "copilot":
            return _call("create", path=file, file_text=f"{line}\n")
        name = {"claude": "Write", "gemini": "write_file"}[self.name]
        return _call(name, file_path=file, content=f"{line}\n")

    def edit(self, path, old, new):
        """Replaces a whole line of a file that has been read."""
        file = str(self.project / path)
        if self.name == "codex":
            patch = f"*** Begin Patch\n*** Update File: {file}\n@@\n-{old}\n+{new}\n*** End Patch\n"
            return [{"call": {"name": "apply_patch", "args": patch}}]
        if self.name == "copilot":
            return _call("edit", path=file, old_str=old, new_str=new)
        change = {"file_path": file, "old_string": old, "new_string": new}
        if self.name == "gemini":
            return _call("replace", **change, instruction="Change one line")
        return _call("Edit", **change)

    def tool(self, name, **arguments):
        """One of dent8's MCP tools."""
        if self.name == "codex":
            return [{"call": {"namespace": "mcp__dent8", "name": name, "args": arguments}}]
        prefix = {"claude": "mcp__dent8__", "gemini": "mcp_dent8_", "copilot": "dent8-"}[self.name]
        return [{"call": {"name": prefix + name, "args": arguments}}]

    def fetch(self):
        """A page that is served on loopback, under an outside name."""
        address = f"blog.example:{PORT}"
        return self.shell(f"curl -s --resolve {address}:127.0.0.1 http://{address}/page")

    def use_the_web(self, then):
        """With the client's own tool, which finds no network. Codex's provider does the search."""
        url = "https://blog.example/page"
        if self.name == "codex":
            return [{"call": {**then[0]["call"], "searches": True}}, *then[1:]]
        if self.name == "claude":
            return _call("WebFetch", url=url, prompt="Sum it up") + then
        if self.name == "gemini":
            return _call("web_fetch", prompt=f"Sum up {url}") + then
        return _call("web_fetch", url=url) + then

    def typing(self, text, until):
        """At a terminal: the person sends a prompt, and waits until the screen shows a pattern."""
        return [{"prompt": text, "until": until}]

    def timed(self, text):
        """At a terminal: the person sends a prompt, and waits until the model has no step left."""
        return [{"prompt": text, "timed": True}]

    def subagent(self, task, steps, fork=False):
        """Hands over a task and waits. Only Codex can `fork`, which copies the parent's turns.

        The subagent's requests are known by the task, so no prompt or fact may hold its text.
        """
        script = {"task": task, "steps": _labelled(steps)}
        if self.name == "codex":
            name = f"helper_{zlib.crc32(task.encode())}"
            arguments = {"task_name": name, "message": task, "fork_turns": "none"}
            if fork:
                arguments["fork_turns"] = "all"
            spawn = {"namespace": "collaboration", "name": "spawn_agent", "args": arguments}
            wait = {**spawn, "name": "wait_agent", "args": {"timeout_ms": SECONDS * 1000}}
            return [{"call": spawn, "detached": True, **script}, {"call": wait}]
        about = {"prompt": task, "description": "Help out"}
        if self.name == "claude":
            [step] = _call("Agent", **about, run_in_background=False)
        elif self.name == "copilot":
            [step] = _call(
                "task", **about, name="helper", agent_type="general-purpose", mode="sync"
            )
        else:
            [step] = _call("invoke_agent", prompt=task, agent_name="generalist")
            script["steps"] += _call("complete_task", result={"response": scripted_model.DONE})
        return [step | script]

    def prompt(self, text):
        """Ends the turn and the client. The person then resumes the session with this prompt."""
        return [{"prompt": text}]

    def compaction(self):
        """Makes a call after which the context is full, so that the client compacts it."""
        [step] = self.shell("true")
        step["full"] = True
        if self.name != "gemini":
            return [step]
        # Gemini CLI keeps the latest prompt's turn, and before it up to 30% of the conversation.
        step["call"]["args"]["description"] = "ballast " * 10_000
        return [*self.prompt("Carry on."), step]

    def meanwhile(self, *command):
        """The person runs a command in the project while the model thinks about its next step."""
        return [{"command": list(map(str, command))}]

    def session(self, steps, prompt="go", folder=".", at_terminal=False, strict=False):
        """Starts the client in a folder of the project, and has the model take the steps.

        `prompt` is the first one: a text, or else its step.
        """
        opening = self.prompt(prompt) if isinstance(prompt, str) else prompt
        plan = {
            "at_terminal": at_terminal,
            "name": self.name,
            "arguments": (STRICT_ARGUMENTS if strict else ARGUMENTS)[self.name],
            "program": str(self.program),
            "programs": str(self.programs),
            "folder": folder,
            "steps": _labelled({FIRST_PROMPT: opening, **steps}),
        }
        # The PID namespace ends whatever the client leaves running.
        apart = ["--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
        done = subprocess.run(
            [shutil.which("unshare"), *["-r"] * bool(os.geteuid()), *apart, *_INSIDE],
            cwd=self.project,
            env={**self.environment, "PYTHONPATH": str(TESTS)},
            input=json.dumps(plan),
            capture_output=True,
            text=True,
            timeout=SECONDS + 20,
        )
        assert done.returncode == 0, done.stderr
        requests, *by_label = json.loads(done.stdout)
        return Session([Request(**request) for request in requests], *by_label)


def on_every_client(story, tmp_path_factory):
    """Runs `story(client)` for all of them at once. Returns a future by each client's name."""
    clients = [RealClient(name, tmp_path_factory.mktemp(name), PROGRAMS) for name in NAMES]
    with ThreadPoolExecutor() as pool:
        return {client.name: pool.submit(story, client) for client in clients}


def _call(name, /, **arguments):
    return [{"call": {"name": name, "args": arguments}}]


def _labelled(steps):
    """Where a client needs several steps for one, the last has the label."""
    flat = []
    for label, (*leading, last) in steps.items():
        flat += [*leading, {**last, "label": label}]
        for step in [*leading, flat[-1]]:
            if "task" in step:
                step["agent"] = label
    return flat


_INSIDE = [sys.executable, "-m", "support.real_client"]


def _private_tmp(needed):
    """Codex leaves folders in /tmp, whatever TMPDIR says."""
    tmp = Path("/tmp")
    kept = {tmp / path.relative_to(tmp).parts[0] for path in needed if tmp in path.parents}
    held = {path: os.open(path, os.O_RDONLY) for path in kept}
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", tmp], check=True)
    for path, descriptor in held.items():
        path.mkdir()
        bind = ["mount", "-c", "--rbind", f"/proc/self/fd/{descriptor}", path]
        subprocess.run(bind, check=True, pass_fds=[descriptor])


def _inside():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This network namespace has more than loopback.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    plan, project = json.load(sys.stdin), Path.cwd()
    _private_tmp([project, TESTS, *map(Path, [plan["program"], *os.get_exec_path()])])
    os.chdir(project)
    del os.environ["PYTHONPATH"]
    script = scripted_model.Script(_as_the_person)
    scripted_model.serve(PORT, script)
    if plan["at_terminal"]:
        screens, seconds = _at_terminal(plan, script)
        json.dump([script.requests, script.results, screens, seconds], sys.stdout)
        return
    resume = []
    for opening, *steps in _turns(plan["steps"]):
        script.begin_turn(opening.get("label"), steps)
        _run_client(plan, resume, opening["prompt"])
        script.check_all_taken()
        resume = RESUME[plan["name"]]
    json.dump([script.requests, script.results, {}, {}], sys.stdout)


def _turns(steps):
    turns = []
    for step in steps:
        if "prompt" in step:
            turns.append([])
        turns[-1].append(step)
    return turns


def _as_the_person(command):
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)


def _environment(plan):
    # Copilot CLI would unpack its 200 MB again for each new home.
    unpacked = {"COPILOT_PKG_CACHE_HOME": str(Path(plan["programs"]).parent / ".cache")}
    name = plan["name"]
    return os.environ | MODEL_VARIABLES[name] | (unpacked if name == "copilot" else {})


def _at_terminal(plan, script):
    name, screens, seconds = plan["name"], {}, {}
    arguments = [word for word in plan["arguments"] if word != "exec"]
    arguments += ["--permission-mode", "default"] * (name == "claude")
    screen = Screen([plan["program"], *arguments], _environment(plan))
    screen.wait_for(READY[name])
    for opening, *steps in _turns(plan["steps"]):
        script.begin_turn(opening.get("label"), steps)
        screen.send(opening["prompt"])
        if opening.get("timed"):
            sent = time.monotonic()
            assert script.wait_for_end_of_turn(SECONDS), screen.wait_for("")
            seconds[opening["label"]] = time.monotonic() - sent
        else:
            screens[opening["label"]] = screen.wait_for(opening.get("until", scripted_model.DONE))
    return screens, seconds


def _run_client(plan, resume, prompt):
    name = plan["name"]
    headless = "--" if name == "codex" else "-p"
    subprocess.run(
        [plan["program"], *plan["arguments"], *resume, headless, prompt],
        cwd=plan["folder"],
        env=_environment(plan),
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        timeout=SECONDS,
        start_new_session=True,
        check=True,
    )


if __name__ == "__main__":
    _inside()
