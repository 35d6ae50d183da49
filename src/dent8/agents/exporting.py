"""Keeps the brief's trusted facts in an instruction file, for agents that no hook reaches."""

import os
from collections.abc import Iterator
from fnmatch import fnmatch
from typing import Literal, NamedTuple

from dent8.agents.files.block import with_block
from dent8.agents.files.block_check import BlockState, block_state
from dent8.agents.files.block_content import block_content
from dent8.agents.files.known import has_instruction_name
from dent8.core import limits
from dent8.core.errors import invalid
from dent8.core.hidden import visible
from dent8.disk import write_whole
from dent8.memory.api import Memory, caller_of
from dent8.memory.erasure.written_files import note_written
from dent8.memory.results import Result
from dent8.text_files import as_text, read_bytes


class Cap(NamedTuple):
    """How much of a file a client reads. It drops the rest without a word."""

    client: str
    pattern: str
    most: int
    unit: Literal["bytes", "characters", "lines"]


CAPS = (
    Cap("Codex", "*/agents.md", 32_768, "bytes"),
    Cap("Codex", "*/agents.override.md", 32_768, "bytes"),
    Cap("Claude Code", "*/memory/memory.md", 200, "lines"),
    Cap("Windsurf", "*/.windsurfrules", 6_000, "characters"),
    Cap("Windsurf", "*/global_rules.md", 6_000, "characters"),
    Cap("Windsurf", "*/.windsurf/rules/*", 12_000, "characters"),
)
NEAR = 0.9
PROSE = (".md", ".mdc", ".markdown", ".txt", "/.clinerules", "/.rules")


class Exported(Result, frozen=True, kw_only=True):
    status: Literal["ok", "out_of_date"]
    target: str
    count: int
    left_out: int  # trusted facts that the brief has no room for
    changed: bool
    size: int
    warnings: tuple[str, ...]
    scoped: int = 0  # decisions for some paths or branches, which the block leaves out too
    found: BlockState | None = None  # the block that the file had, if any


def export_block(memory: Memory, target: str | os.PathLike[str], check: bool = False) -> Exported:
    """Brings a file's block up to date. With `check`, only says whether it is."""
    caller = caller_of(memory)
    target = os.fspath(target)
    path = os.path.realpath(target)
    # The guard lets an agent export, so this must not be a way to spoil settings, keys or code.
    if not (path.lower().endswith(PROSE) or has_instruction_name(path)):
        raise invalid(
            f"{visible(path)} is no Markdown, text or rules file, and a block would spoil it. "
            "Name one such as AGENTS.md."
        )
    exists = os.path.lexists(path)
    old = as_text(read_bytes(path, limits.FILE_BYTES), path) if exists else ""
    block, found = block_content(caller, path, old), block_state(caller, path, old)
    # A block that was only wrapped anew stays, or a formatter and dent8 would undo each other.
    new = old if found == "current" else with_block(old, block.text)
    if new != old and not check:
        if not exists:
            _create(path)
        write_whole(path, new.encode())
    if not check:
        note_written(caller, path)
    return Exported(
        status="out_of_date" if check and new != old else "ok",
        target=target,
        count=len(block.lines),
        left_out=block.decisions.omitted["over_budget"],
        changed=new != old and not check,
        size=len(new.encode()),
        warnings=tuple(_warnings(target, new)),
        scoped=len(block.decisions.scoped),
        found=found,
    )


def _create(path: str) -> None:
    """Gives a new file the user's usual mode, for the draft that replaces it to copy."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "xb"):
        pass


def _warnings(target: str, text: str) -> Iterator[str]:
    real = os.path.realpath(target)
    names = {os.path.abspath(target), real}
    if os.path.realpath(link := os.path.join(os.path.dirname(real), "AGENTS.md")) == real:
        names.add(link)
    sizes = {"bytes": len(text.encode()), "characters": len(text), "lines": text.count("\n")}
    for cap in CAPS:
        size = sizes[cap.unit]
        if size > NEAR * cap.most and any(fnmatch(name.lower(), cap.pattern) for name in names):
            effect = "so it drops the end" if size > cap.most else "so little room is left"
            yield (
                f"The file has {size:,} {cap.unit} and {cap.client} reads {cap.most:,}, {effect}. "
                "Shorten it, or move the block to the top."
            )
