"""Single keys and edited lines from the person at the terminal."""

import os
import re
import shutil
import sys
import termios
import textwrap
import tty
from collections.abc import Collection

import click

from dent8.cli.output import remark

_LABEL = re.compile(r"  [A-Z][A-Za-z0-9 ]{11}| *[0-9]+  ")


def show(text: str) -> None:
    """Long lines go on behind a bar, so that no stored text can pose as a line of its own."""
    width = max(shutil.get_terminal_size().columns - 1, 40)
    for line in text.split("\n"):
        gutter = "| ".rjust(label.end() if (label := _LABEL.match(line)) else 4)
        remark(textwrap.fill(line, width, subsequent_indent=gutter, break_on_hyphens=False))


def choose(choices: dict[str, str]) -> str:
    """One of these keys, or `q` if the person interrupts.

    What was typed before the question is dropped, so that no key answers for an unseen item.
    Pasted text and arrow keys arrive as several bytes at once, and are dropped too.
    """
    terminal = sys.stdin.fileno()
    before = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal, termios.TCSAFLUSH)
        click.echo(_legend(choices) + " ", nl=False, err=True)
        while (typed := os.read(terminal, 4096)) not in (b"", b"\x04"):
            if (key := typed.strip().decode(errors="replace")) in choices:
                return key
    except KeyboardInterrupt:
        pass
    finally:
        termios.tcsetattr(terminal, termios.TCSANOW, before)
        click.echo(err=True)
    return "q"


def _legend(choices: dict[str, str]) -> str:
    """On as many lines as it needs, with no choice cut in two."""
    width, lines = shutil.get_terminal_size().columns - 2, [""]
    for key, label in choices.items():
        choice = f"[{key}]{label[1:]}" if label[0] == key else f"[{key}] {label}"
        if lines[-1] and len(lines[-1]) + len(choice) > width:
            lines.append("")
        lines[-1] += f"{choice}  "
    return "\n".join(line.rstrip() for line in lines)


def ask(prompt: str, start: str = "") -> str | None:
    """A line, which the person edits from `start`. None if they interrupt."""
    import readline

    readline.set_startup_hook(lambda: readline.insert_text(start))
    try:
        return input(prompt).strip()
    except (KeyboardInterrupt, EOFError):
        click.echo(err=True)
        return None
    finally:
        readline.set_startup_hook()


def ask_numbers(prompt: str, offered: Collection[int]) -> set[int] | None:
    """Some of the offered numbers, typed as `1 3 5-9` or `rest`. None if the person interrupts."""
    while (typed := ask(prompt)) is not None:
        if typed.lower() in ("all", "rest"):
            return set(offered)
        words = re.sub(r"\s*-\s*", "-", typed).replace(",", " ").split()
        spans = [re.fullmatch(r"([0-9]{1,3})(?:-([0-9]{1,3}))?", word) for word in words]
        ranges = [range(int(s[1]), int(s[2] or s[1]) + 1) if s else range(0) for s in spans]
        picked = {number for span in ranges for number in span}
        if all(ranges) and picked <= set(offered):
            return picked
        remark("Give numbers from the list that are still open, as in 1 3 5-9, or `rest`.")
    return None
