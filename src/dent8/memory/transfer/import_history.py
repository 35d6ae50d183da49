"""The files that have been imported, and which of them a file is.

A file's rules keep one subject for life. It is made from the file's first name, and the outline
under it holds the name of today. A file with a new name is taken for one that has gone if the two
have half of their words in common.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import count, groupby
from typing import NamedTuple

from dent8.core.fact import FILES, MEMO_PREDICATES, Fact
from dent8.core.outline import OUTLINE, Outline
from dent8.core.state import SEP
from dent8.log.snapshot import Snapshot
from dent8.log.words import index_words
from dent8.memory import arguments
from dent8.memory.citations import imported_files
from dent8.memory.transfer.import_source import Source

_SAME_FILE = 0.5


class Earlier(NamedTuple):
    """What memory has of one file. A file that is new has a subject and nothing else."""

    subject: str
    names: tuple[str, ...]  # that it has had, the latest last
    outline: Outline | None = None
    signed: Fact | None = None  # the outline's record
    trusted: bool = False  # a person has signed it, or some of its rules


class ImportHistory:
    """One write's view. It hands each subject to one file."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._taken: set[str] = set()

    @cached_property
    def by_name(self) -> dict[str, Earlier]:
        """Every file that has an outline or a believed rule."""
        found: dict[str, Earlier] = {}
        outlined = set()
        for layer in self._snapshot.notes.layers:
            for subject, group in groupby(layer.believed(FILES), key=lambda fact: fact.subject):
                if subject not in outlined:
                    for earlier in self._files_under(subject, list(group)):
                        found.setdefault(earlier.names[-1], earlier)
                        if earlier.outline:
                            outlined.add(subject)
        return found

    def _files_under(self, subject: str, facts: list[Fact]) -> Iterator[Earlier]:
        for fact in facts:
            if fact.predicate == OUTLINE and fact.trusted:
                outline = Outline.read(self._snapshot.value(fact))
                if outline:
                    yield Earlier(
                        subject, (*outline.former_names, outline.name), outline, fact, True
                    )
                    return
        # One write is of one file, so its first rule speaks for the rest.
        firsts = {fact.origin.order: fact for fact in facts if fact.imported and fact.memo}
        for body in filter(None, map(self._snapshot.verified_body, firsts.values())):
            yield from (
                Earlier(subject, (name,), trusted=facts[0].trusted) for name in imported_files(body)
            )

    def claim(self, name: str, source: Source, is_gone: Callable[[str], bool]) -> Earlier:
        """`is_gone` says whether the file of an earlier name has left the checkout for this one."""
        earlier = self.by_name.get(name)
        if earlier is None or (earlier.outline and earlier.subject in self._taken):
            earlier = self.renamed(name, source, is_gone) or Earlier(self._free(name), (name,))
        self._taken.add(earlier.subject)
        return earlier

    def renamed(self, name: str, source: Source, is_gone: Callable[[str], bool]) -> Earlier | None:
        if source.format != "instructions":
            return None
        words = {word for item in source.items for word in index_words(item.value.text)}
        best, best_share = None, _SAME_FILE
        for old_name, earlier in self.by_name.items():
            if earlier.subject in self._taken or not is_gone(old_name):
                continue
            theirs = self._words_under(earlier.subject)
            share = 2 * len(words & theirs) / (len(words) + len(theirs) or 1)
            if share >= best_share:
                best, best_share = earlier, share
        if best is None:
            return None
        return best._replace(names=(*(old for old in best.names if old != name), name))

    def _words_under(self, subject: str) -> set[str]:
        """Of the newest wording in each slot, believed or not."""
        newest: dict[str, str] = {}
        for layer in reversed(self._snapshot.notes.layers):
            for event in layer.history(subject + SEP + MEMO_PREDICATES):
                newest[event.predicate] = event.by or event.fact
        facts = filter(None, map(self._snapshot.notes.fact, newest.values()))
        values = filter(None, map(self._snapshot.value, facts))
        return {word for value in values for word in index_words(value.text)}

    def _free(self, name: str) -> str:
        """A renamed file keeps its subject, so a later file with its old name needs another."""
        used = self._taken | {one.subject for one in self.by_name.values() if one.outline}
        for number in count(1):
            spelt = name if number == 1 else f"{name}.{number}"
            subject = arguments.slot(FILES + spelt, MEMO_PREDICATES)[0]
            if subject not in used:
                return subject
        raise AssertionError("the numbers do not end")
