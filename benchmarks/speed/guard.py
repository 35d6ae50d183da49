"""The guard on a call that it lets pass, as a whole process, against `python -c "import json"`."""

import json
import subprocess
import sys
from contextlib import suppress

from speed.measuring import compare, medians, process

import dent8

GUARD = ("dent8", "hook", "guard", "--client", "codex")
FILES = {
    "AGENTS.md": "- Use pnpm, never npm.\n" * 200 + "See @docs/style.md\n",
    "CLAUDE.md": "@AGENTS.md\n",
    "docs/style.md": "Short functions.\n" * 100,
    "src/cart/total.py": "",
}
SHELL_CALL = "cd src && npm test -- --watch=false 2>&1 | tail -20; git status --short"


def run(logs):
    root = logs.folder()
    for path, text in FILES.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    logs.empty(folder=root)

    def guard(tool, **arguments):
        payload = json.dumps({"cwd": str(root), "tool_name": tool, "tool_input": arguments})
        process(*GUARD, cwd=root, given=payload.encode())

    def require_denial(tool, **arguments):
        with suppress(subprocess.CalledProcessError):
            guard(tool, **arguments)
            sys.exit("The guard is not guarding this project, so its time would mean nothing.")

    require_denial("Edit", file_path=f"{root}/docs/style.md")
    cases = {
        "a file edit": lambda n: guard("Edit", file_path=f"{root}/src/cart/total.py"),
        "a shell call": lambda n: guard("Bash", command=SHELL_CALL),
        "a shell call that writes": lambda n: guard(
            "Bash", command="rm -rf dist; make > build.log"
        ),
    }
    taken = medians(150, bare=lambda n: process(sys.executable, "-c", "import json"), **cases)
    for name in cases:
        compare(name, taken[name], taken["bare"], 1.3)

    with dent8.open(logs.key, cwd=root) as memory:
        for n in range(40):
            run = [f"run:git push * release-{n}", f"run:tool{n} --force *"]
            other = [f"edit:src/generated{n}/**", f"read:*.key{n}", f"fetch:*.host{n}.example"]
            memory.remember(f"Rule {n}", deny=run + other[: 3 - (n == 0)])
        memory.remember("No searching", deny="tool:WebSearch")
    require_denial("Bash", command="git push origin release-7")
    taken = medians(150, bare=lambda n: process(sys.executable, "-c", "import json"), **cases)
    for name in cases:
        compare(f"{name}, with 200 patterns", taken[name], taken["bare"], 1.3)
