"""Brings in an instruction file, an MCP memory server's file, or a log of the original dent8."""

import io
import os
import re
from typing import Unpack

from dent8.agents.files.changes import loaded_paths, loads_by_name
from dent8.agents.files.known import CLIENT_FOLDERS, NAMES, client_relative
from dent8.agents.files.upstream import Checkout
from dent8.core import limits
from dent8.core.errors import Code, Refused, invalid
from dent8.core.hidden import visible
from dent8.memory.api import Memory, caller_of
from dent8.memory.details import ScopeDetails
from dent8.memory.scoping import scope_alone
from dent8.memory.transfer.import_plan import ImportRequest
from dent8.memory.transfer.import_run import Imported, import_source
from dent8.memory.transfer.import_source import Source
from dent8.memory.transfer.mcp_graph import read_graph
from dent8.memory.transfer.original_log import read_log
from dent8.text_files import as_text, read_bytes

LOG_BYTES = 256 * 1024 * 1024
LINES = 20_000
ITEMS = 20_000


def import_file(
    memory: Memory,
    file: str | os.PathLike[str],
    *,
    dry_run: bool = False,
    keep_removed: bool = False,
    restore: bool = False,
    head: str | None = None,
    authority: str | None = None,
    source: str | None = None,
    share: bool = False,
    **where: Unpack[ScopeDetails],
) -> Imported:
    """Makes memory say what the file says now. With `head`, a log must end in that hash.

    Memory is the team's, so one of your personal instruction files comes in only with `share`.
    A scope is for every rule of the file. With none, each keeps the one that it has.
    """
    caller = caller_of(memory)
    scope = scope_alone(where, caller.root)
    path = os.path.realpath(file)
    name = _name(path, caller.root)
    try:
        offered = read_source(path, name, caller.log.clock())
    except OSError as error:
        raise invalid(f"Cannot read {visible(name)}: {error.strerror}. Check the path.") from None
    if not (share or dry_run) and caller.root and _is_personal(path, caller.root):
        raise Refused(
            Code.PERSONAL_TEXT,
            f"{visible(name)} is a personal file, and whoever shares this memory would read it, so "
            "nothing was imported. If it is meant for them, add --share.",
        )
    if head is not None and head.strip().lower() != offered.chain_head:
        found = f"ends in {offered.chain_head}" if offered.chain_head else "has no chain"
        raise invalid(f"The file {found}, so it is not the log with that head. Check both.")
    if len(offered.items) > ITEMS:
        raise invalid(f"The file holds over {ITEMS:,} facts. Split it.")
    wanted = ImportRequest(name, offered, keep_removed, restore, scope)
    return import_source(caller, wanted, dry_run, authority, source)


def read_source(path: str, name: str, now: int) -> Source:
    data = read_bytes(path, LOG_BYTES)
    text = as_text(data, path)
    is_lines = name.lower().endswith((".jsonl", ".ndjson"))
    start = r"(?m)^\ufeff?\s?\{" if is_lines else r"\A\ufeff?\s*\{"
    first = re.search(start + r'[^\n]*?"(event_id|entityType|relationType)"\s*:', text[:1_000_000])
    if first and first[1] == "event_id":
        return read_log(io.BytesIO(data), now)
    if first or (is_lines and not text.strip()):
        return read_graph(io.BytesIO(data))
    if is_lines or name.lower().endswith(".json"):
        raise invalid(
            f"{visible(name)} is neither a memory server's file nor a dent8 log, with one object "
            "on each line. For a file of proposals, use `dent8 capture`."
        )
    if len(data) > limits.FILE_BYTES or max(map(text.count, "\n\r")) > LINES:
        most = f"{limits.FILE_BYTES:,} bytes or {LINES:,} lines"
        raise invalid(f"{visible(name)} is over {most}. Split it.")
    from dent8.agents.files.split_rules import read_rules

    return read_rules(text, _folder(name), not re.search(r"(?i)\.(md|mdc|mdx|markdown)\b", name))


def _is_personal(path: str, root: str) -> bool:
    """A new AGENTS.md that is not yet committed is the team's. One that git ignores is not."""
    if not path.startswith(f"{root}/"):
        in_client_folder = (client_relative(path, root) or "").startswith(CLIENT_FOLDERS)
        return in_client_folder or path in loaded_paths(root)
    checkout = Checkout(root)
    if path in checkout.tracked:
        return False
    if not (loads_by_name(path, root) or path in loaded_paths(root)):
        return False
    return path.lower().endswith(".local.md") or checkout.ignores(path)


def _name(path: str, root: str | None) -> str:
    """The same in every clone, and with no user's name in it."""
    for folder, prefix in ((root, ""), (os.path.realpath(os.path.expanduser("~")), "~/")):
        if folder and path.startswith(f"{folder}/"):
            return prefix + path.removeprefix(f"{folder}/")
    return path


def _folder(name: str) -> str:
    """Clients apply the instruction file of a subfolder to that folder alone."""
    folder, _, base = name.rpartition("/")
    if base.lower() not in map(str.lower, NAMES) or name.startswith(("/", "~/")):
        return ""
    return re.sub(r"(^|/)\.[^/]*$", "", folder)
