"""Keeps imports in step with their files: the signature that approves a change updates its rules.

Only text that a person has approved is read: what the changes hold, and files that are as they
were sealed. An included file is read through the file that includes it, for its scope and headings.
"""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from dent8.agents.files.changes import FileChange, FileChanges, accept
from dent8.agents.files.content import Content, read_content
from dent8.agents.files.reading import NotFollowed, RuleReader, name_of, nothing_in
from dent8.agents.files.rule_scope import is_beyond_root, is_rule_file
from dent8.agents.files.seals import storable
from dent8.agents.importing import Imports
from dent8.core.errors import Refused
from dent8.core.hidden import visible
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.transfer.import_history import ImportHistory
from dent8.memory.transfer.import_plan import ImportRequest
from dent8.memory.transfer.import_run import ImportedRule, add_import
from dent8.memory.transfer.import_source import Source


class Accepted(NamedTuple):
    signatures: int
    remarks: tuple[str, ...]  # on what became of imported rules


class Following:
    """Some changes of files, and the imports that they bear on.

    `unsealed` are approved contents, by path, of files that take no seal.
    """

    def __init__(
        self,
        caller: Caller,
        survey: FileChanges,
        changes: Sequence[FileChange],
        unsealed: Mapping[str, Content] | None = None,
    ) -> None:
        self._caller, self._survey, self._changes = caller, survey, changes
        self._imports = Imports.of(caller)
        self._approved = {change.path: change.now for change in changes}
        self._approved |= unsealed or {}
        self._waiting: list[str] = []
        self._entries: list[ImportedRule] = []
        self._wanted = self._requests() if self._imports.by_name else []

    def accept(self) -> Accepted:
        """Seals the changes, and signs the rules with them."""
        also = self._add_rules if self._wanted else None
        signatures = accept(self._caller, self._survey, self._changes, also)
        return Accepted(signatures, tuple(self._said()))

    def _add_rules(self, builder: WriteBuilder) -> None:
        if builder.in_trusted_chain:
            self._entries = add_import(self._caller, builder, self._wanted)

    def _said(self) -> list[str]:
        lines = []
        for name in dict.fromkeys(entry.file for entry in self._entries):
            entries = [entry for entry in self._entries if entry.file == name]
            counts = Counter(entry.action for entry in entries if entry.action != "left_out")
            if counts:
                done = ", ".join(f"{count:,} {action}" for action, count in counts.items())
                lines.append(f"The rules imported from {name} follow it: {done}.")
            for entry in entries:
                if entry.action == "left_out" and "comment" not in (entry.reason or ""):
                    lines.append(
                        f"Not imported from {name}, line {entry.first_line}: {entry.reason}"
                    )
        return [visible(line) for line in (*lines, *self._waiting)]

    def _requests(self) -> list[ImportRequest]:
        imports = self._imports
        reader = RuleReader(imports.root, imports.has_scopes, self._approved_text)
        deleted: dict[str, Source] = {}
        for name in self._changed_imports():
            path = imports.path_of(name)
            is_gone = not os.path.exists(path) and self._approved.get(path) is None
            if is_gone and self._is_changed(path):
                deleted[name] = nothing_in(name)
            else:
                self._read(reader, imports.outermost(name))
        sources = reader.sources | deleted
        sources |= self._renamed(sources)
        for old, new in self._half_renamed(deleted).items():
            del sources[old]
            self._waiting.append(f"The rules of {old} stay, and move to {new} once you approve it.")
        requests = imports.requests(sources, self._approved_text) if sources else []
        return list(map(imports.as_last_time, requests))

    def _half_renamed(self, deleted: dict[str, Source]) -> dict[str, str]:
        """By its old name, each deleted file whose new name still waits in review."""
        imports, found = self._imports, {}
        for change in self._survey.changes() if deleted else ():
            name, text = name_of(change.path, imports.root), change.now and change.now.text
            is_new = change.path not in self._approved and name not in imports.by_name
            if not (text and is_new and is_rule_file(name)) or is_beyond_root(name):
                continue
            reader = RuleReader(imports.root, imports.has_scopes, self._approved_text)
            with suppress(Refused), self._caller.log.snapshot() as snapshot:
                reader.read(name, text)
                history = ImportHistory(snapshot)
                earlier = history.renamed(name, reader.sources[name], deleted.__contains__)
                if earlier:
                    found[earlier.names[-2]] = name
        return found

    def _changed_imports(self) -> list[str]:
        """A file counts if a person signed its import, or that of a file which includes it."""
        names = []
        for name, earlier in self._imports.by_name.items():
            if not earlier.trusted or is_beyond_root(name):
                continue
            includes = earlier.outline.includes if earlier.outline else ()
            new_includes = [inner for inner in includes if inner not in self._imports.by_name]
            if any(self._is_changed(self._imports.path_of(one)) for one in (name, *new_includes)):
                names.append(name)
        return names

    def _is_changed(self, path: str) -> bool:
        return path in self._approved or os.path.realpath(path) in self._approved

    def _read(self, reader: RuleReader, name: str) -> None:
        try:
            reader.read(name, self._approved_text(self._imports.path_of(name)))
        except NotFollowed as why:
            self._waiting.append(
                f"The rules imported through {name} stay as they were, as it {why}"
            )

    def _renamed(self, sources: dict[str, Source]) -> dict[str, Source]:
        """The new files among the changes that are an imported one under another name."""
        imports, found = self._imports, dict[str, Source]()
        for path, content in self._approved.items():
            name = name_of(path, imports.root)
            is_new = content and name not in imports.by_name and name not in sources
            if not (is_new and is_rule_file(name)) or is_beyond_root(name):
                continue
            if all(os.path.isfile(imports.path_of(old)) for old in imports.by_name):
                continue
            reader = RuleReader(imports.root, imports.has_scopes, self._approved_text)
            self._read(reader, name)
            for one in imports.requests(sources | reader.sources):
                with self._caller.log.snapshot() as snapshot:
                    history = ImportHistory(snapshot)
                    if one.name == name and history.renamed(name, one.source, one.is_gone):
                        found |= reader.sources
        return found

    def _approved_text(self, path: str) -> str:
        real = os.path.realpath(path)
        if not real.startswith(f"{self._survey.root}/"):
            raise NotFollowed("is outside the repository.")
        if real not in self._survey.checkout.tracked and self._survey.checkout.ignores(real):
            raise NotFollowed("git ignores. `dent8 import --share` takes it.")
        content = self._approved.get(real)
        if real not in self._approved:
            content = read_content(real)
            if not self._survey.is_sealed(real, content):
                raise NotFollowed("has a change that nobody has approved yet.")
        shown = storable(content)
        if shown is None or shown.text is None:
            raise NotFollowed("could not be shown. Look at it, and then run `dent8 import`.")
        return shown.text


def what_follows(imports: Imports, path: str, is_deleted: bool) -> str | None:
    """For a review card."""
    for name, earlier in imports.by_name.items():
        imported = imports.path_of(name)
        if earlier.trusted and path in (imported, os.path.realpath(imported)):
            if is_deleted and not (earlier.outline and earlier.outline.keeps_removed):
                return "Approving also ends the rules imported from it, unless it was only renamed."
            return "Approving also updates the rules imported from it."
    return None
