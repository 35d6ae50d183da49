"""`make fuzz`: feeds every parser of ours to atheris, each in a process and a folder of its own.

Bad input may be refused by name. Any other exception, a broken check or a hang is a fault.
"""

import argparse
import io
import json
import os
import pkgutil
import random
import re
import sys
import tempfile
from contextlib import redirect_stderr, suppress
from importlib import import_module
from pathlib import Path

import atheris
from assurance.targets import TARGETS

PACKAGES = ("agents", "core", "keys", "memory", "proof")
ODD_VALUES = (
    *(None, True, 0, -1, 1.5, 1e308, 2**31, 2**53, 2**63, -(2**63), 10**30, 253_402_300_799_999),
    *("", " ", "\0", "\n", "\ud800", "\u202e", "0" * 64, "dent8.token", "x" * 9000, [], {}, [[]]),
)


def load():
    """Each module is instrumented as it is imported, so those that load late are loaded now."""
    instrumenting = atheris.instrument_imports(include=["dent8"], enable_loader_override=False)
    with redirect_stderr(io.StringIO()), instrumenting:
        for name in (f"dent8.{package}" for package in PACKAGES):
            for module in pkgutil.iter_modules(import_module(name).__path__, f"{name}."):
                import_module(module.name)
        for name in ("text", "proofs", "logs"):
            import_module(f"assurance.targets.{name}")


def _places(root):
    pending = [root]
    for node in pending:
        keys = node if isinstance(node, dict) else range(len(node) if type(node) is list else 0)
        for key in keys:
            pending.append(node[key])
            yield node, key


class Mutator:
    """JSON is decoded in C, where atheris sees nothing. So most changes keep it well formed."""

    def __init__(self, seeds):
        self._known = {}
        for line in (line for seed in seeds for line in seed.splitlines()):
            with suppress(ValueError):
                for node, key in _places(json.loads(line)):
                    self._known.setdefault(str(key), []).append(json.dumps(node[key]))

    def __call__(self, data, longest, seed):
        chance, lines = random.Random(seed), data.split(b"\n")
        at = chance.choice([n for n, line in enumerate(lines) if line] or [0])
        with suppress(ValueError, IndexError, RecursionError):
            if self._known and chance.random() < 0.75:
                self._change(root := json.loads(lines[at]), chance)
                text = json.dumps(root, ensure_ascii=False, separators=(",", ":"))
                lines[at] = text.encode(errors="backslashreplace")
                return b"\n".join(lines)[:longest]
        return atheris.Mutate(data, longest)

    def _change(self, root, chance):
        node, key = chance.choice(list(_places(root)))
        how = chance.choice(["odd", "odd", "known", "known", "text", "text", "drop", "add"])
        if how == "drop":
            del node[key]
        elif how == "text" and isinstance(node[key], str):
            text = node[key].encode(errors="replace") or b" "
            node[key] = atheris.Mutate(text, len(text) + 20).decode(errors="replace")
        elif how == "add" and isinstance(node, list):
            node.append(json.loads(chance.choice(self._known.get("0", ["null"]))))
        elif how in ("add", "known"):
            key = chance.choice(list(self._known)) if how == "add" else key
            node[key] = json.loads(chance.choice(self._known.get(str(key), ["null"])))
        else:
            node[key] = chance.choice(ODD_VALUES)


def _in_child(target, folder, flags):
    os.environ.clear()
    os.environ["HOME"] = str(folder)
    os.chdir(folder)
    seeds = [seed.encode() if isinstance(seed, str) else seed for seed in target.seeds()]
    (corpus := folder / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)

    def one(data):
        try:
            target.run(data)
        except target.refusals:
            pass
        except Exception:
            (folder / "found-exception").write_bytes(data)
            raise

    longest = f"-max_len={max(1024, 2 * max(map(len, seeds)))}"
    arguments = ["fuzz", str(corpus), longest, "-artifact_prefix=found-", *flags]
    atheris.Setup(arguments, one, custom_mutator=Mutator(seeds))
    atheris.Fuzz()


def fuzz(name, runs, seed):
    """How many inputs were tried, and a report if one of them found a fault."""
    target = TARGETS[name]
    flags = [f"-runs={runs // target.cost}", f"-seed={seed}", "-timeout=60", "-print_final_stats=1"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        if (child := os.fork()) == 0:
            with open(folder / "output", "wb") as output:
                for stream in (1, 2):
                    os.dup2(output.fileno(), stream)
            try:
                _in_child(target, folder, flags)
            except BaseException:
                sys.excepthook(*sys.exc_info())
            finally:
                os._exit(1)
        failed = os.waitpid(child, 0)[1]
        said = (folder / "output").read_text(errors="replace")
        inputs = [path.read_bytes() for path in folder.glob("found-*")]
    tried = re.search(r"number_of_executed_units: (\d+)", said)
    report = re.sub(r"(?m)^(#\d|INFO|WARNING|stat::|0x|Base64|\t).*\n", "", said)[-3000:]
    return int(tried[1]) if tried else 0, failed and f"{report}\nThe input: {inputs!r:.3000}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="names of targets; by default all")
    parser.add_argument("--runs", type=int, default=50_000, help="inputs for the quickest targets")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    load()
    total, faults = 0, []
    for name in options.only or TARGETS:
        tried, fault = fuzz(name, options.runs, options.seed)
        total, faults = total + tried, faults + [name] * bool(fault)
        print(f"{name}: {tried:,} inputs,", f"a fault:\n{fault}" if fault else "ok", flush=True)
    print(f"{len(options.only or TARGETS)} targets, {total:,} inputs, {len(faults)} with a fault")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
