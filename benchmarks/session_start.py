"""The session-start hook's time, as a ratio to `dent8 context`, which only prints the brief.

Whole processes, started in turn so that a busy machine slows them alike, compared by medians.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 30
SOURCE_FILES, RULE_FILES = 5000, 20


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        environment = {"HOME": home, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        root = Path(home, "shop")
        names = [f"src/{n % 50}/{n}.py" for n in range(SOURCE_FILES)]
        for name in names + [f".claude/rules/{n}.md" for n in range(RULE_FILES)]:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text("Use pnpm, never npm.\n" * 50)

        def run(command: str, folder: Path = root) -> float:
            start = time.perf_counter()
            options = {"cwd": folder, "env": environment, "input": b"{}", "capture_output": True}
            subprocess.run(command.split(), check=True, **options)
            return time.perf_counter() - start

        for command in ("git init", "git add .", "dent8 init --no-passphrase --agent none"):
            run(command)
        cases = {
            "context": lambda: run("dent8 context"),
            "in a project": lambda: run("dent8 hook session-start"),
            "outside one": lambda: run("dent8 hook session-start", Path(home)),
        }
        rounds = [{name: case() for name, case in cases.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in cases}
    for name, seconds in medians.items():
        print(f"{name:13} {seconds * 1000:5.0f} ms  {seconds / medians['context']:.2f}x")


if __name__ == "__main__":
    main()
