"""Finds withdrawn rules in a checkout's files, and deletes erased ones from them.

A rule is found by its words, in the file as it is now. It is taken out of the file and, apart from
that, out of the text that was sealed. So the new seal holds only what a person has approved, and a
change that nobody has seen still waits in review.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial

from dent8.agents.drift import is_in_step
from dent8.agents.files import seals
from dent8.agents.files.block import with_block, without_block
from dent8.agents.files.block_content import block_content
from dent8.agents.files.changes import FileChange, FileChanges, loaded_paths, shown_name
from dent8.agents.files.content import Content, content_of, read_content
from dent8.agents.files.cutting import Cut, FileRule, cut, rules_in
from dent8.agents.files.reading import NotFollowed, read_text
from dent8.agents.files.sealed_text import sealed_text
from dent8.agents.following import Following
from dent8.agents.importing import Imports
from dent8.core.copies import Deleted, RuleLines, RuleText, Texts
from dent8.core.errors import Refused
from dent8.core.fact import MEMO_PREDICATES, Fact, short
from dent8.core.outline import Outline, wording
from dent8.core.state import SEP
from dent8.disk import write_whole
from dent8.keys.machine import Machine
from dent8.log.same_value import facts_ever_in
from dent8.log.snapshot import Snapshot
from dent8.memory.caller import Caller
from dent8.memory.transfer.import_run import drop_places
from dent8.memory.twins import Rules

_SETTINGS = (".json", ".jsonc", ".toml", ".jsonl", ".ndjson")


class RuleFiles:
    """It reads the files when it is made, so make it before the rules are erased.

    `taken` are the facts of an erasure. Those that an earlier one took have no text any more, and
    are looked for by their place in the file that was sealed.
    """

    def __init__(
        self, caller: Caller, rules: Sequence[RuleText], taken: Collection[Fact] = ()
    ) -> None:
        self._caller, self._taken = caller, {short(fact.id) for fact in taken}
        self._survey, self._imports = FileChanges(caller), Imports.of(caller)
        self._names = {
            os.path.realpath(self._imports.path_of(name)): name for name in self._imports.by_name
        }
        with caller.log.snapshot() as snapshot:
            recovered = (self._by_place(snapshot, fact) for fact in taken if fact.erased)
            self._rules = [*rules, *filter(None, recovered)]
            self._others = {
                path: self._staying(snapshot, name) for path, name in self._names.items()
            }
        self._now = {path: read_content(path) for path in self._paths()}
        self._cuts = {path: self._cut(path, now) for path, now in self._now.items()}
        self._as_sealed = {
            path
            for path, one in self._cuts.items()
            if one and path in self._survey.seals and self._survey.is_sealed(path, self._now[path])
        }

    def found(self) -> list[RuleLines]:
        return [
            RuleLines(
                path=path,
                name=shown_name(path, self._survey.root),
                lines=one.lines,
                is_loaded=path in self._loaded,
                can_go=one.left is not None,
                is_sealed=path in self._as_sealed,
            )
            for path, one in self._cuts.items()
            if one
        ]

    def delete(self) -> Deleted:
        """Call it once the rules are erased."""
        left, remarks = self._write_files()
        changes = list(self._new_seals(left))
        # Nobody reviews these. Only one that said what was signed can be signed again unseen.
        unwatched = {
            path: content
            for path, content in left.items()
            if path in self._names.keys() - self._loaded and self._was_in_step(path)
        }
        try:
            remarks += Following(self._caller, self._survey, changes, unwatched).accept().remarks
            names = [self._names[path] for path in left if path in self._names]
            drop_places(self._caller, names, self._taken)
        except Refused as error:
            remarks.append(f"The deletion is not signed. {error.message}")
        remarks += (
            f"{shown_name(path, self._survey.root)} has another change, which nobody has approved. "
            "It waits in `dent8 review`."
            for path in left
            if path in self._loaded and path not in self._as_sealed
        )
        return Deleted(
            tuple(left), tuple(self._old_seals({c.path for c in changes})), tuple(remarks)
        )

    # Finding

    @cached_property
    def _loaded(self) -> set[str]:
        return loaded_paths(self._survey.root)

    def _paths(self) -> list[str]:
        """A name in the log could be any path, so it counts only inside the checkout."""
        if not self._rules:
            return []
        named = (os.path.realpath(self._imports.path_of(rule.file)) for rule in self._rules)
        inside = {p for p in (*self._names, *named) if p.startswith(f"{self._survey.root}/")}
        return sorted(p for p in self._loaded | inside if not p.lower().endswith(_SETTINGS))

    def _staying(self, snapshot: Snapshot, name: str) -> list[str]:
        """The values of a file's other rules that have the same words, under other headings."""
        prefix = self._imports.by_name[name].subject + SEP + MEMO_PREDICATES
        facts = (f for f in snapshot.trusted.believed(prefix) if short(f.id) not in self._taken)
        values = (wording(value.text, (), 0) for value in map(snapshot.value, facts) if value)
        endings = tuple(rule.own_words for rule in self._rules)
        return [value for value in values if value.endswith(endings)]

    def _cut(self, path: str, content: Content | None) -> Cut | None:
        if content is None or content.text is None or not self._rules:
            return None
        with suppress(Refused):  # the erasure then lists the lines, as for any other file
            name = self._names.get(path) or os.path.basename(path)
            return cut(name, content.text, partial(self._goes, path))
        return None

    def _goes(self, path: str, there: FileRule) -> bool:
        """In its own file a rule may have moved under another heading, but not in any other."""
        value = wording(there.value, (), 0)
        for rule in self._rules:
            if there.own_words != rule.own_words:
                continue
            if not rule.wordings.isdisjoint((there.wording, value)):
                return True
            home = os.path.realpath(self._imports.path_of(rule.file))
            if path == home or (path not in self._names and not os.path.exists(home)):
                return not any(other.endswith(value) for other in self._others.get(home, ()))
        return False

    def _by_place(self, snapshot: Snapshot, fact: Fact) -> RuleText | None:
        """Only a seal from before the erasure, with every other rule in its place, will do."""
        rules = Rules(snapshot)
        outline = rules.outline_of(fact.subject) or Outline("")
        path = os.path.realpath(self._imports.path_of(outline.name))
        sealed, places = self._survey.seals.get(path), [row.fact for row in outline.rows]
        if short(fact.id) not in places or not sealed or sealed.fact.origin.time > fact.changed_at:
            return None
        try:
            there = rules_in(outline.name, sealed_text(self._survey, path))
        except (Refused, NotFollowed):
            return None
        if len(there) != len(places):
            return None
        for name, rule in zip(places, there, strict=True):
            known = rules.text_of(snapshot.resolve(name)) if name else None
            if known and known.own_words != rule.own_words:
                return None
        rule = there[places.index(short(fact.id))]
        return RuleText(outline.name, rule.own_words, frozenset([rule.wording]))

    # Deleting

    def _write_files(self) -> tuple[dict[str, Content], list[str]]:
        """By path, what each file that lost a rule holds now; and why another did not."""
        left, remarks = {}, []
        for path, one in self._cuts.items():
            if one is None or one.left is None:
                continue
            name = shown_name(path, self._survey.root)
            if read_content(path) != self._now[path]:
                remarks.append(f"{name} has changed meanwhile, and is left as it is.")
                continue
            data = self._with_fresh_block(path, one.left).encode()
            try:
                write_whole(path, data)
            except OSError as error:
                remarks.append(f"{name} cannot be written: {error.strerror}.")
            else:
                left[path] = content_of(data)
        return left, remarks

    def _with_fresh_block(self, path: str, text: str) -> str:
        """The new seal must not hold the rule in dent8's block either."""
        if without_block(text) != text and any(name in text for name in self._taken):
            return with_block(text, block_content(self._caller, path, text).text)
        return text

    def _new_seals(self, left: dict[str, Content]) -> Iterator[FileChange]:
        """A seal goes on standing for a file that still has the rule."""
        for path, sealed in self._survey.seals.items():
            content = left.get(path) if path in self._as_sealed else None
            if content is None and (path in left or not self._cuts.get(path)):
                one = self._cut(path, sealed.seal.content)
                if one and one.left is not None:
                    content = content_of(self._with_fresh_block(path, one.left).encode())
            if content:
                name = shown_name(path, self._survey.root)
                yield FileChange(path, name, sealed, content, sealed.fact.trusted, None)

    def _was_in_step(self, path: str) -> bool:
        def text_of(asked: str) -> str:
            before = self._now.get(os.path.realpath(asked))
            if before and before.text is not None:
                return before.text
            return read_text(asked)

        return bool(is_in_step(self._caller, self._imports, self._names[path], text_of))

    def _old_seals(self, resealed: set[str]) -> Iterator[str]:
        """Those that hold a rule. One with no text has a digest, which would test a guess."""
        texts, machine = Texts(r.own_words for r in self._rules), Machine(self._caller.project_id)
        with self._caller.log.snapshot() as snapshot:
            for path in resealed:
                subject = self._survey.seals[path].fact.subject
                facts = facts_ever_in(snapshot, subject, seals.PREDICATE)
                for old in seals.opened(snapshot, (f for f in facts if not f.open), machine):
                    content = old.seal.content
                    if content and (content.withheld or texts.found_in(content.text or "")):
                        yield old.fact.id
