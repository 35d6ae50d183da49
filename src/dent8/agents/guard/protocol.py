"""What the rules for one program ask of the shell that runs it, which is `scripts.Shell`.

Only the type checker imports this, so the guard does not pay for `typing`.
"""

from typing import Protocol

from dent8.agents.guard.effects import Effect
from dent8.agents.guard.shell import Command


class Shell(Protocol):
    folder: str
    variables: dict[str, list[str]]
    effects: list[Effect]
    links: dict[str, str]
    root: str
    listed: set[str]
    branch: str | None
    cleared: bool
    in_terminal: bool

    def paths(self, words: list[str]) -> list[str]:
        """The files that these words name, with wildcards expanded."""
        ...

    def add(self, kind: str, words: list[str]) -> None:
        """Records an effect on each of those files."""
        ...

    def input_of(self, command: Command) -> list[str]:
        """The texts that reach a command's standard input."""
        ...

    def call(self, words: list[str], command: Command) -> None:
        """Follows a command that the program runs."""
        ...

    def call_with(self, words: list[str], files: list[str], mark: str, command: Command) -> None:
        """The same, with each file in the place of the mark, or with them all at the end."""
        ...

    def files_listed(self, command: Command) -> list[str]:
        """Those of the files that a command lists which the guard cares about."""
        ...
