"""The guard's time on a call that it lets pass, as a ratio to `python -c "import json"`.

Whole processes, started in turn so that a busy machine slows them alike, compared by medians.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 150
TARGET = 1.3
SHELL_CALL = "cd src && npm test -- --watch=false 2>&1 | tail -20; git status --short"


def make_project(home: Path, environment: dict[str, str]) -> Path:
    root = home / "work" / "shop"
    for path, text in {
        "AGENTS.md": "- Use pnpm, never npm.\n" * 200 + "See @docs/style.md\n",
        "CLAUDE.md": "@AGENTS.md\n",
        "docs/style.md": "Short functions.\n" * 100,
        "src/cart/total.py": "",
    }.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    for arguments in (["init", "--quiet"], ["config", "dent8.project", "ab" * 32]):
        subprocess.run(["git", *arguments], cwd=root, env=environment, check=True)
    return root


def main() -> int:
    guard = [str(Path(sys.executable).with_name("dent8")), "hook", "guard", "--client", "codex"]
    with tempfile.TemporaryDirectory() as home:
        environment = {"HOME": home, "PATH": os.environ["PATH"]}
        root = make_project(Path(home), environment)

        def run(program: list[str], tool: str = "", **arguments: str) -> tuple[int, float]:
            payload = json.dumps({"cwd": str(root), "tool_name": tool, "tool_input": arguments})
            start = time.perf_counter()
            done = subprocess.run(
                program, input=payload.encode(), cwd=root, env=environment, capture_output=True
            )
            return done.returncode, time.perf_counter() - start

        if run(guard, "Edit", file_path=f"{root}/docs/style.md")[0] != 2:
            sys.exit("The guard is not guarding this project, so its time would mean nothing.")
        cases = {
            "import json": lambda: run([sys.executable, "-c", "import json"]),
            "file edit": lambda: run(guard, "Edit", file_path=f"{root}/src/cart/total.py"),
            "shell call": lambda: run(guard, "Bash", command=SHELL_CALL),
            "shell write": lambda: run(guard, "Bash", command="rm -rf dist; make > build.log"),
        }
        rounds = [{name: case() for name, case in cases.items()} for _ in range(ROUNDS)]
    if any(code for each in rounds for code, _ in each.values()):
        sys.exit("A call that should pass did not.")
    medians = {name: statistics.median(each[name][1] for each in rounds) for name in cases}
    for name, seconds in medians.items():
        print(f"{name:12} {seconds * 1000:5.1f} ms  {seconds / medians['import json']:.2f}x")
    return int(max(medians.values()) > TARGET * medians["import json"])


if __name__ == "__main__":
    sys.exit(main())
