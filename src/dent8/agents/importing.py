"""Brings in instruction files, an MCP memory server's file, or a log of the original dent8."""

import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple, Unpack

from msgspec.structs import replace

from dent8.agents.files.changes import FileChanges, loaded_paths, loads_by_name
from dent8.agents.files.known import CLIENT_FOLDERS, client_relative
from dent8.agents.files.reading import NotFollowed, RuleReader, name_of, nothing_in, read_text
from dent8.agents.files.rule_scope import is_beyond_root, is_rule_file
from dent8.agents.files.sealed_text import sealed_text
from dent8.agents.files.search import find_instruction_files
from dent8.agents.files.upstream import Checkout
from dent8.core import formats
from dent8.core.errors import Code, Refused, invalid
from dent8.core.hidden import visible
from dent8.core.outline import Outline
from dent8.memory.api import Memory, caller_of
from dent8.memory.caller import Caller
from dent8.memory.details import PlaceDetails
from dent8.memory.scoping import place_alone
from dent8.memory.transfer.import_history import Earlier, ImportHistory
from dent8.memory.transfer.import_plan import ImportRequest
from dent8.memory.transfer.import_run import Imported, import_sources
from dent8.memory.transfer.import_source import Source
from dent8.memory.transfer.mcp_graph import read_graph
from dent8.memory.transfer.original_log import read_log
from dent8.text_files import as_text, read_bytes

LOG_BYTES = 256 * 1024 * 1024
ITEMS = 20_000

File = str | os.PathLike[str]


class Imports(NamedTuple):
    """What memory has of a checkout's files."""

    root: str | None
    has_scopes: bool
    by_name: dict[str, Earlier]

    @classmethod
    def of(cls, caller: Caller) -> "Imports":
        with caller.log.snapshot() as snapshot:
            has_scopes = formats.holds(snapshot.head.format, "fact.scoped")
            return cls(caller.root, has_scopes, ImportHistory(snapshot).by_name)

    def path_of(self, name: str) -> str:
        return os.path.join(self.root or "", os.path.expanduser(name))

    def requests(
        self, sources: dict[str, Source], approved_text: Callable[[str], str] | None = None
    ) -> list[ImportRequest]:
        """For these files, and for those that were imported only because they included them.

        With `approved_text`, also for a file that one of them has stopped sharing with another.
        """
        sources = self._with_shared_includes(sources, approved_text)
        dropped = {name: nothing_in(name) for name in self._no_longer_included(sources)}
        return [
            ImportRequest(name, source, is_gone=partial(self._has_become, sources, name))
            for name, source in (sources | dropped).items()
        ]

    def outermost(self, name: str) -> str:
        seen = {name}
        while True:
            earlier = self.by_name.get(name)
            includer = earlier.outline.included_by if earlier and earlier.outline else None
            if includer is None or includer in seen:
                return name
            name = includer
            seen.add(name)

    def as_last_time(self, wanted: ImportRequest) -> ImportRequest:
        earlier = self.by_name.get(wanted.name)
        outline = earlier.outline if earlier else None
        return replace(wanted, keep_removed=outline is not None and outline.keeps_removed)

    def outlines_after(self, sources: dict[str, Source]) -> dict[str, Outline]:
        outlines = {name: one.outline for name, one in self.by_name.items() if one.outline}
        return outlines | {name: one.outline for name, one in sources.items() if one.outline}

    def _with_shared_includes(
        self, sources: dict[str, Source], approved_text: Callable[[str], str] | None
    ) -> dict[str, Source]:
        """An included file applies wherever any of its includers does, read today or not."""
        outlines, sources = self.outlines_after(sources), dict(sources)
        for name, includers in _outermost_includers(outlines).items():
            theirs = [outlines[includer].paths for includer in includers]
            paths = tuple(dict.fromkeys(chain(*theirs))) if all(theirs) else ()
            if set(paths) == set(outlines[name].paths):
                continue
            if name not in sources and approved_text:
                reader = RuleReader(self.root, self.has_scopes, approved_text)
                with suppress(Refused, NotFollowed):
                    reader.read(includers[0], approved_text(self.path_of(includers[0])))
                sources |= {key: one for key, one in reader.sources.items() if key == name}
            outline = sources[name].outline if name in sources else None
            if outline:
                sources[name] = replace(sources[name], outline=replace(outline, paths=paths))
        return sources

    def _no_longer_included(self, sources: dict[str, Source]) -> Iterator[str]:
        outlines = self.outlines_after(sources)
        reached = [name for name, outline in outlines.items() if not outline.included_by]
        for name in reached:
            includes = outlines[name].includes if name in outlines else ()
            reached += (inner for inner in includes if inner not in reached)
        return (name for name in outlines if name not in reached and outlines[name].rows)

    def _has_become(self, sources: dict[str, Source], new: str, old: str) -> bool:
        """It is gone, or all that is left of it is a link to the new file or an include of it."""
        path = self.path_of(old)
        if old in sources:
            left = sources[old]
            includes_it = left.outline is not None and new in left.outline.includes
            return not left.items and (left.withdrawn or includes_it)
        if not os.path.exists(path):
            return not is_beyond_root(old)
        earlier = self.by_name[old]
        is_target = os.path.realpath(path) == os.path.realpath(self.path_of(new))
        if is_target and (os.path.islink(path) or earlier.outline is None):
            return True
        return _only_includes(path, self.path_of(new))


def _outermost_includers(outlines: dict[str, Outline]) -> dict[str, list[str]]:
    """By each file that is imported only as an include, the others that lead to it."""
    found: dict[str, list[str]] = {}
    for outer in (name for name, outline in outlines.items() if not outline.included_by):
        reached = [outer]
        for name in reached:
            inner = (one for one in outlines[name].includes if one in outlines)
            reached += (one for one in inner if outlines[one].included_by and one not in reached)
        for name in reached[1:]:
            found.setdefault(name, []).append(outer)
    return found


def import_file(
    memory: Memory,
    file: File | Sequence[File] = (),
    *,
    dry_run: bool = False,
    keep_removed: bool = False,
    restore: bool = False,
    remove: bool = False,
    head: str | None = None,
    authority: str | None = None,
    source: str | None = None,
    share: bool = False,
    **where: Unpack[PlaceDetails],
) -> Imported:
    """Makes memory say what the files say now. With none, it takes all of the repository's.

    With `head`, a log must end in that hash. With `remove`, the files' facts expire instead.
    Memory is the team's, so one of your personal instruction files comes in only with `share`.
    A scope is for every rule of the files. With none, each keeps the one that it has.
    """
    caller = caller_of(memory)
    scope, imports = place_alone(where, caller.root), Imports.of(caller)
    paths = [os.fspath(one) for one in ([file] if isinstance(file, str | os.PathLike) else file)]

    def approved_text(path: str) -> str:
        return sealed_text(FileChanges(caller), path)

    if remove:
        sources = _removed(imports, paths)
        requests = imports.requests(sources, approved_text)
        wanted = [replace(one, forget=one.source.withdrawn) for one in requests]
    else:
        sources = _read(caller, imports, paths or files_to_import(imports), share or dry_run)
        _check(sources, head)
        wanted = [
            replace(one, keep_removed=keep_removed, restore=restore, scope=scope)
            for one in imports.requests(sources, approved_text)
        ]
        if not (paths or keep_removed):
            wanted = list(map(imports.as_last_time, wanted))
    unapproved = [] if paths else _unapproved(caller, imports, [one.name for one in wanted])
    done = import_sources(caller, wanted, dry_run, authority, source)
    if paths:
        return replace(done, removed=tuple(sources) if remove else ())
    unseen = (f"{name} has a change that nobody has approved." for name in unapproved)
    return replace(done, remarks=(*done.remarks, *unseen, *_missing(caller)))


class Importable(NamedTuple):
    """A file that `dent8 import` would take if it were given none."""

    name: str
    path: str
    rules: int = 0
    is_imported: bool = False
    is_unapproved: bool = False
    is_included: bool = False  # it comes in through another file
    refusal: str | None = None  # why it cannot be imported


def importable(memory: Memory) -> list[Importable]:
    """Each file is read alone, so one that is refused does not hide the others."""
    caller = caller_of(memory)
    imports, found = Imports.of(caller), dict[str, Importable]()
    for path in _teams_files(imports):
        own = name_of(path, imports.root)
        try:
            sources = _read(caller, imports, [path], any_file=False)
        except Refused as error:
            found[own] = Importable(own, path, refusal=error.message)
            continue
        for name, source in sources.items():
            if name == own or name not in found:
                found[name] = Importable(
                    name, imports.path_of(name), _distinct(source), is_included=name != own
                )
    unapproved = _unapproved(caller, imports, list(found))
    signed = {name for name, earlier in imports.by_name.items() if earlier.trusted}
    return [
        one._replace(is_imported=name in signed, is_unapproved=name in unapproved)
        for name, one in found.items()
    ]


def _distinct(source: Source) -> int:
    return len({item.value for item in source.items})


def _unapproved(caller: Caller, imports: Imports, names: list[str]) -> list[str]:
    changed = {change.path for change in FileChanges(caller).changes() if change.now}
    paths = {name: imports.path_of(name) for name in names}
    return [name for name, path in paths.items() if changed & {path, os.path.realpath(path)}]


def files_to_import(imports: Imports) -> list[str]:
    teams = _teams_files(imports)
    if not teams:
        raise Refused(Code.NOT_FOUND, "This repository has no instruction file, such as AGENTS.md.")
    return teams


def _teams_files(imports: Imports) -> list[str]:
    """The team's instruction files in a checkout, and any other of its files that was imported."""
    root = imports.root
    if root is None:
        raise invalid("Name the files to import. This memory has no repository to look in.")
    checkout = Checkout(root)
    found = [
        path
        for path in find_instruction_files(root)
        if path.startswith(f"{root}/") and is_rule_file(os.path.relpath(path, root))
    ]
    for name, earlier in imports.by_name.items():
        outline = earlier.outline
        # One that is no longer included has an empty outline, and must not come back by itself.
        is_own = outline and not outline.included_by and (outline.rows or outline.includes)
        if is_own and not is_beyond_root(name) and os.path.isfile(imports.path_of(name)):
            found.append(imports.path_of(name))
    teams = [path for path in dict.fromkeys(found) if _is_teams(os.path.realpath(path), checkout)]
    return sorted(teams, key=lambda path: (path.count("/"), path))


def _missing(caller: Caller) -> Iterator[str]:
    imports = Imports.of(caller)
    for name, earlier in imports.by_name.items():
        has_rules = earlier.outline is not None and bool(earlier.outline.rows)
        if has_rules and not is_beyond_root(name) and not os.path.exists(imports.path_of(name)):
            yield f"{name} is not here, and its rules stand. `dent8 import --remove` ends them."


def _removed(imports: Imports, paths: list[str]) -> dict[str, Source]:
    if not paths:
        raise invalid("Name the file whose import is to be undone.")
    sources = {}
    for name in (name_of(path, imports.root) for path in paths):
        if name not in imports.by_name:
            raise Refused(
                Code.NOT_FOUND, f"Memory has no rule that was imported from {visible(name)}."
            )
        sources[name] = nothing_in(name)
    return sources


def _read(caller: Caller, imports: Imports, paths: list[str], any_file: bool) -> dict[str, Source]:
    root, others = imports.root, {}
    checkout = Checkout(root) if root else None

    def included_text(path: str) -> str:
        if checkout and not _is_teams(os.path.realpath(path), checkout):
            raise NotFollowed("git ignores, so it may be personal. It is not followed.")
        return read_text(path)

    reader = RuleReader(root, imports.has_scopes, included_text)
    for path in paths:
        name, real = name_of(path, root), os.path.realpath(path)
        try:
            data = read_bytes(real, LOG_BYTES)
        except OSError as error:
            raise invalid(
                f"Cannot read {visible(name)}: {error.strerror}. Check the path."
            ) from None
        other = read_lines(data, name, caller.log.clock())
        if other:
            others[name] = other
        else:
            reader.read(name, as_text(data, real))
        if not any_file and checkout and _is_personal(real, checkout):
            raise Refused(
                Code.PERSONAL_TEXT,
                f"{visible(name)} is a personal file, and whoever shares this memory would read "
                "it, so nothing was imported. If it is meant for them, add --share.",
            )
    if sum(bool(one.slots) for one in others.values()) > 1:
        raise invalid(
            "Two logs may disagree about a subject and predicate. Import them one at a time."
        )
    return reader.sources | others


def read_lines(data: bytes, name: str, now: int) -> Source | None:
    """A memory server's file or a log. None for an instruction file."""
    text = as_text(data, name)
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
    return None


def _check(sources: dict[str, Source], head: str | None) -> None:
    for offered in sources.values():
        if head is not None and head.strip().lower() != offered.chain_head:
            found = f"ends in {offered.chain_head}" if offered.chain_head else "has no chain"
            raise invalid(f"The file {found}, so it is not the log with that head. Check both.")
    if sum(len(offered.items) for offered in sources.values()) > ITEMS:
        raise invalid(
            f"That is over {ITEMS:,} facts. Import fewer files at once, or split the file."
        )


def _is_teams(path: str, checkout: Checkout) -> bool:
    if not path.startswith(f"{checkout.root}/"):
        return False
    return path in checkout.tracked or not (
        path.lower().endswith(".local.md") or checkout.ignores(path)
    )


def _is_personal(path: str, checkout: Checkout) -> bool:
    """A new AGENTS.md that is not yet committed is the team's. One that git ignores is not."""
    root = checkout.root
    if not path.startswith(f"{root}/"):
        in_client_folder = (client_relative(path, root) or "").startswith(CLIENT_FOLDERS)
        return in_client_folder or path in loaded_paths(root)
    if _is_teams(path, checkout):
        return False
    return loads_by_name(path, root) or path in loaded_paths(root)


def _only_includes(path: str, included: str) -> bool:
    try:
        text = read_text(path).removeprefix("\ufeff").strip()
    except Refused:
        return False
    target = os.path.join(os.path.dirname(path), text.removeprefix("@"))
    return text.startswith("@") and os.path.realpath(target) == os.path.realpath(included)
