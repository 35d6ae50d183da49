"""What review needs from a checkout's instruction files.

Which files an agent loads, and how they are sealed, is known to `dent8.agents`, which this package
may not import. So review names what it needs here, and `dent8.project` supplies it when it opens a
memory. Two things wait: a file that differs from its seal, which is in no log, and an edit that an
agent has proposed, which is a proposal in the log until a person applies it.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, Protocol

from dent8.memory.caller import Caller
from dent8.memory.cataloguing import Loaded
from dent8.memory.results import Result
from dent8.memory.shown import About, Shown

FILES = "file"  # the kind that asks the inbox for the instruction files alone
Arrival = Literal["pull", "branch", "export", "upgrade"]


class FileItem(Result, frozen=True, kw_only=True):
    """A changed file or a proposed edit. Its text is fit to print: hidden characters are spelt."""

    id: str
    kind: Literal["new", "changed", "deleted", "edit"]
    path: str
    diff: tuple[str, ...]
    warning: bool = False
    shared: bool = False  # its seal would be in the trusted chain, which teammates read
    arrived_by: Arrival | None = None
    remarks: tuple[str, ...] = ()
    source: str | None = None  # who proposed the edit
    reason: str | None = None
    cannot_approve: str | None = None
    cannot_reject: str | None = None

    @property
    def shown(self) -> Shown:
        """Its id is a digest of what was shown, so nothing more is needed to hold it to that."""
        if self.kind == "edit":
            return Shown(self.id, about=About.EDIT)
        return Shown(self.id, about=About.CHANGED_FILE)


class FileDecision(Result, frozen=True, kw_only=True):
    id: str
    path: str
    action: Literal["sealed", "applied", "restored", "removed"]
    kept: str | None = None  # where the copy of what it replaced lies
    remarks: tuple[str, ...] = ()  # on what became of imported rules


class InstructionFiles(Protocol):
    """The files as one operation found them: what it checks is what it then signs."""

    def items(self) -> list[FileItem]:
        """Changes that raise a warning, then proposed edits, then what git brought."""
        ...

    def changed(self, change_id: str) -> FileItem | None:
        """The change with this id, or None if no change could have it. One that is gone raises."""
        ...

    def seal(self, change_ids: Sequence[str]) -> tuple[list[FileDecision], int]:
        """Accepts changes. The number is how many signatures that took."""
        ...

    def check_edits(self, edit_ids: Sequence[str], change_ids: Sequence[str]) -> None:
        """Refuses unless all could be applied in this order, once those changes are sealed."""
        ...

    def apply(self, edit_id: str) -> tuple[FileDecision, int]:
        """Makes a proposed edit and seals the file. The number is of signatures too."""
        ...

    def loaded_by(self, client: str, imported: Sequence[str]) -> Loaded:
        """The rules that a client loads by itself, which a brief need not repeat."""
        ...

    def restore(self, change_ids: Sequence[str]) -> Iterator[FileDecision]:
        """Undoes changes one by one, and keeps a copy of each."""
        ...


FilesOf = Callable[[Caller], InstructionFiles]
