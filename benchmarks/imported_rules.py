"""How many bytes the brief spends for each byte of an imported rule.

Name instruction files on the command line. Each is imported alone into a fresh project, with the
default budget. The cost is the whole first section, with its heading. The rules' own bytes are the
author's words in it: the quoted lines, without the marks that dent8 puts before them.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import dent8
from dent8.agents.importing import import_file
from dent8.core.grouped_lines import size


def measure(file: Path) -> tuple[int, int]:
    """The bytes of the brief's first section, and those of the file's words in it."""
    with tempfile.TemporaryDirectory() as folder, dent8.temporary() as memory:
        # A sample's name may have a prefix, and end in .txt so that no client loads it.
        copy = Path(folder, file.name.removesuffix(".txt").rpartition("__")[2])
        shutil.copy(file, copy)
        import_file(memory, copy, everywhere=True)
        brief = memory.context().trusted_text
    quoted = [line.removeprefix(">").strip() for line in brief.split("\n") if line.startswith(">")]
    return size(brief), sum(size(line) + 1 for line in quoted if line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    measured = {file.name: measure(file) for file in parser.parse_args().files}
    told = {name: pair for name, pair in measured.items() if pair[1]}
    for name, (spent, rules) in measured.items():
        ratio = f"{spent / rules:5.2f}" if rules else " none"
        print(f"{ratio}  {spent:6,} for {rules:6,}  {name}")
    spent, rules = map(sum, zip(*told.values(), strict=True))
    print(f"{spent / rules:5.2f}  {spent:6,} for {rules:6,}  in all, over {len(told)} files")


if __name__ == "__main__":
    main()
