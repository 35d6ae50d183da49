"""Runs a real coding agent against the scripted model, in namespaces that have only loopback.

Run as a program, this is the part inside the namespaces.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from support import scripted_model

TESTS = Path(__file__).resolve().parents[1]
PORT = 8080  # the network is the run's own, so no port is taken
URL = f"http://127.0.0.1:{PORT}"
KEY = "a-key-for-the-scripted-model"
SECONDS = 170

# What a person allows when the client asks. Codex's flag stands for trusting the two hooks.
ARGUMENTS = {
    "claude": ["-p", "go", "--allowedTools", "Bash,Write,Edit,mcp__dent8"],
    "codex": ["exec", "go", "-s", "danger-full-access", "--dangerously-bypass-hook-trust"],
    "gemini": ["-p", "go", "-m", "gemini-2.5-flash", "--yolo"],
}
MODEL_VARIABLES = {
    "claude": {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    },
    "codex": {"SCRIPTED_KEY": KEY},
    "gemini": {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": KEY},
}


class RealClient:
    """A user who has signed in to one client, and a git repository of theirs."""

    def __init__(self, name, folder, programs):
        self.name, self.folder = name, Path(folder).resolve()
        self.program = Path(programs, name).resolve(strict=True)
        self.home, self.project = self.folder / "home", self.folder / "shop"
        for made in (self.home, self.project, self.folder / "tmp"):
            made.mkdir()
        tools = {str(Path(shutil.which(tool)).parent) for tool in ("node", "ip", "git")}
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
            approved = {"customApiKeyResponses": {"approved": [KEY[-20:]]}}
            return {
                ".claude.json": {"hasCompletedOnboarding": True, **approved},
                ".claude/settings.json": {},
            }
        if self.name == "codex":
            return {
                ".codex/config.toml": 'model_provider = "scripted"\n'
                "check_for_update_on_startup = false\n"
                f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{URL}/v1"\n'
                'env_key = "SCRIPTED_KEY"\nwire_api = "responses"\n'
            }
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

    def shell(self, command):
        name, key = {
            "claude": ("Bash", "command"),
            "codex": ("exec_command", "cmd"),
            "gemini": ("run_shell_command", "command"),
        }[self.name]
        patience = {"yield_time_ms": 30_000} if self.name == "codex" else {}
        return {"name": name, "args": {key: command, **patience}}

    def write(self, path, line):
        if self.name == "codex":
            patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n"
            return {"name": "apply_patch", "args": patch}
        arguments = {"file_path": str(self.project / path), "content": f"{line}\n"}
        return {"name": "Write" if self.name == "claude" else "write_file", "args": arguments}

    def tool(self, name, **arguments):
        if self.name == "codex":
            return {"namespace": "mcp__dent8", "name": name, "args": arguments}
        prefix = "mcp__dent8__" if self.name == "claude" else "mcp_dent8_"
        return {"name": prefix + name, "args": arguments}

    def session(self, calls):
        """Has the model make the calls. Returns its first request, and each call's result."""
        plan = {"name": self.name, "program": str(self.program), "calls": list(calls.values())}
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
        turns = json.loads(done.stdout)
        results = max(map(scripted_model.answered, turns), key=len, default=[])
        assert len(results) == len(calls), (results, done.stderr)
        return json.dumps(turns[0]), dict(zip(calls, results, strict=True))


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
    turns = scripted_model.serve(PORT, plan["calls"])
    del os.environ["PYTHONPATH"]
    subprocess.run(
        [plan["program"], *ARGUMENTS[plan["name"]]],
        cwd=project,
        env=os.environ | MODEL_VARIABLES[plan["name"]],
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        timeout=SECONDS,
        start_new_session=True,
        check=True,
    )
    json.dump(turns, sys.stdout)


if __name__ == "__main__":
    _inside()
