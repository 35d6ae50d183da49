"""After an erasure: the copies of its text on this machine, outside the store.

The sweep looks where dent8 puts text: the project's checkouts, the files that it has written or
read a queue from, the state folder, and stores that were set aside. It changes only what is dent8's
own and can be made again, which is an exported block, and the kept texts of an erased seal. Any
other file may be someone's only copy of something, so it is listed with a command.
"""

import codecs
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress

from dent8 import home
from dent8.agents import edits
from dent8.agents.exporting import PROSE
from dent8.agents.files import kept_texts, seals
from dent8.agents.files.block import find_block, split_lines, with_block
from dent8.agents.files.block_content import block_content
from dent8.agents.files.known import has_instruction_name
from dent8.agents.files.search import NOT_THE_PROJECTS, find_instruction_files
from dent8.core.copies import Copy, Sought, Swept
from dent8.core.errors import Refused
from dent8.core.events import Role
from dent8.core.governance import grant_for_key
from dent8.disk import write_whole
from dent8.keys.machine import Machine
from dent8.memory.caller import Caller
from dent8.memory.erasure.written_files import written_files
from dent8.memory.transfer import failed_lines
from dent8.project import log_copies
from dent8.project.binding import git, noted
from dent8.shell_quoting import shell
from dent8.store.urls import default_url
from dent8.sync import history
from dent8.sync.branch import Branch
from dent8.sync.git import Git
from dent8.sync.record import RecordFile

_QUEUES = (".jsonl", ".ndjson", failed_lines.SUFFIX)
_SETTINGS = (".json", ".jsonc", ".toml")  # deleting a line would break one
_LARGEST_TEXT = 64 * 1024 * 1024
# BSD's sed takes the suffix of a backup file as a word of its own.
_SED = ("sed", "-i", "") if sys.platform == "darwin" else ("sed", "-i")


def sweep(url: str, caller: Caller, sought: Sought, dry_run: bool) -> Swept:
    """`url` is the store in use, whose files are left alone."""
    run = _Sweep(caller, sought, dry_run, url)
    project, roots = caller.project_id, _checkouts(caller)
    in_use = log_copies.files_of(url)
    found = {path for root in roots for path in _files_below(root, NOT_THE_PROJECTS)}
    written = written_files(project)
    # In these, a line that holds the text is a copy. Other files count only for dent8's block.
    ours = {*written, *(path + failed_lines.SUFFIX for path in written)}
    ours |= {path for path in found if path.endswith(_QUEUES)}
    ours |= set(_files_below(os.path.join(home.project_folder(project), "replaced")))
    for root in roots:
        ours |= {p for p in find_instruction_files(root) if not p.endswith(_SETTINGS)}
        ours |= {os.path.join(root, name) for name in sought.imported_from}
    ours = set(map(os.path.realpath, ours))
    aside = log_copies.set_aside(url, project)
    for path in sorted((found | ours | aside) - in_use):
        if not os.path.isfile(path):
            continue
        try:
            if path in aside or log_copies.is_made_from_log(path, path in written):
                run.log_file(path, is_store=path in aside)
            elif path in ours or path.lower().endswith(PROSE) or has_instruction_name(path):
                run.text_file(path, path in ours)
        except OSError as error:
            if path in ours or path in aside:
                detail = f"{path} cannot be read ({error.strerror}), and may hold it."
                run.copies.append(Copy("file", path, detail))
    run.kept_texts()
    run.copies += _elsewhere(caller, sought, url)
    return Swept(tuple(run.cleared), tuple(run.copies))


class _Sweep:
    def __init__(self, caller: Caller, sought: Sought, dry_run: bool, url: str) -> None:
        self._url = url
        self.cleared: list[str] = []
        self.copies: list[Copy] = []
        self._caller, self._sought, self._dry_run = caller, sought, dry_run

    def log_file(self, path: str, is_store: bool) -> None:
        copy = log_copies.copy_in(path, self._caller.project_id, self._sought, is_store)
        if copy and not self._is_current(path):
            self.copies.append(copy)

    def _is_current(self, path: str) -> bool:
        """A file that has the log's newest entry may be the very store behind a server."""
        if log_copies.files_of(self._url):
            return False  # no server is in use, so the store's own files are known
        is_default = path in log_copies.files_of(default_url(self._caller.project_id))
        if self._dry_run and not is_default:
            return False  # so has a fresh backup, until the erasure is written
        with self._caller.log.snapshot() as snapshot:
            newest = snapshot.reader.last()
        return newest is not None and log_copies.has_entry(path, newest.hash)

    def text_file(self, path: str, every_line: bool) -> None:
        if os.path.getsize(path) > _LARGEST_TEXT:
            raise OSError(0, "it is too large to search")
        with open(path, "rb") as file:
            data = file.read()
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            # No command that works on lines of bytes could edit it.
            if every_line and self._sought.texts.found_in(data.decode("utf-16", "replace")):
                self.copies.append(Copy("file", path, f"{path} holds it. Edit the file."))
            return
        text = data.decode(errors="surrogateescape")
        block = _block_in(text)
        # An id is this project's alone, where the text may be in another project's block too.
        stale = any(name in block for name in self._sought.ids)
        if stale:
            text = self._export_again(path, text)
        numbers = []
        if every_line or stale:
            block = _block_in(text)
            # What is left in a block belongs to a fact that stays, and goes when that is erased.
            outside = text.replace(block, "\n" * block.count("\n")) if block else text
            numbers = self._sought.texts.lines_in(outside.split("\n"))
        if numbers:
            self.copies.append(_lines(path, numbers))
        if (stale or numbers) and self._is_committed(path):
            detail = f"Git's history of {path} holds it. Only rewriting that history removes it."
            self.copies.append(Copy("git", path, detail))

    def _export_again(self, path: str, text: str) -> str:
        """Returns what the file then holds."""
        try:
            if not self._dry_run:
                text = self._with_new_block(path, text)
        except (OSError, Refused) as error:
            why = error.message if isinstance(error, Refused) else f"{error.strerror}."
            detail = f"dent8's block in {path} holds it, and could not be written: {why}"
            self.copies.append(
                Copy("file", path, detail, shell("dent8", "export", "--target", path))
            )
        else:
            self.cleared.append(path)
        return text

    def _with_new_block(self, path: str, text: str) -> str:
        new = with_block(text, block_content(self._caller, path, text).text)
        write_whole(path, new.encode(errors="surrogateescape"))
        return new

    def _is_committed(self, path: str) -> bool:
        folder, name = os.path.split(path)
        with suppress(Refused):
            committed = git(folder, "cat-file", "blob", f"HEAD:./{name}")
            named = any(fact in committed for fact in self._sought.ids)
            return named or self._sought.texts.found_in(committed)
        return False

    def kept_texts(self) -> None:
        """The texts of personal files, which seals name but do not hold."""
        project = self._caller.project_id
        gone = {p for subject in self._sought.emptied for p in kept_texts.paths(project, subject)}
        try:
            gone |= set(self._texts_of_erased_seals_and_edits())
        except OSError as error:  # the erasure stands, and must be reported
            folder = kept_texts.folder(project)
            detail = f"{folder} cannot be searched ({error.strerror}), and may hold it."
            self.copies.append(Copy("file", folder, detail))
        for path in kept_texts.paths(project):
            if path in gone and self._removed(path):
                self.cleared.append(path)
            elif path in gone or self._holds(path):
                detail = f"{path}, the sealed text of a personal file, holds it."
                self.copies.append(Copy("file", path, detail, shell("rm", "-f", path)))

    def _texts_of_erased_seals_and_edits(self) -> Iterator[str]:
        """The paths of the kept texts that those name."""
        if not self._sought.personal:
            return
        project = self._caller.project_id
        machine = Machine(project)
        for subject, body in self._sought.personal:
            sealed = seals.kept_name(body.value, subject, machine) if body.value else None
            names = {sealed, *edits.kept_names(body)}
            for path in kept_texts.paths(project, subject):
                if os.path.basename(path) in names:
                    yield path

    def _removed(self, path: str) -> bool:
        with suppress(OSError):
            if not self._dry_run:
                os.remove(path)
            return True
        return False

    def _holds(self, path: str) -> bool:
        with suppress(OSError), open(path, "rb") as file:
            return self._sought.texts.found_in(file.read().decode(errors="replace"))
        return False


def _block_in(text: str) -> str:
    """Empty if the text has no block, or its markers are damaged: then all lines are the user's."""
    if "dent8 managed block" not in text:
        return ""
    lines = split_lines(text.removeprefix("\ufeff"))
    with suppress(Refused):
        return "".join(lines[number] for number in find_block(lines) or ())
    return ""


def _lines(path: str, numbers: list[int]) -> Copy:
    where = f"line {numbers[0]}"
    if len(numbers) > 1:
        where = f"{len(numbers):,} lines, from {where}"
    script = ";".join(f"{number}d" for number in numbers)
    detail = f"{path} holds it, on {where}. Edit the file, or delete those lines."
    return Copy("file", path, detail, shell(*_SED, script, path))


def _checkouts(caller: Caller) -> set[str]:
    """This one, its worktrees, and the project's other clones on this machine."""
    project = caller.project_id
    known = {mark for mark in noted(project, "repositories").splitlines() if os.path.isabs(mark)}
    if caller.root:
        known.add(caller.root)
    for root in list(filter(os.path.isdir, known)):
        with suppress(Refused):
            known.update(
                re.findall("(?m)^worktree (.*)", git(root, "worktree", "list", "--porcelain"))
            )
    places = (home.locate(root) for root in known if os.path.isdir(root))
    roots = {place.root for place in places if project in (place.project, place.bound)}
    return roots | ({caller.root} if caller.root else set())


def _files_below(top: str, skipped: set[str] | None = None) -> Iterator[str]:
    """Regular files, whether git ignores them or not. No link is followed."""
    passed = {".git", ".venv", *(skipped or ())}
    for folder, folders, names in os.walk(os.path.realpath(top)):
        folders[:] = [name for name in folders if name not in passed]
        paths = (os.path.join(folder, name) for name in names)
        yield from (path for path in paths if not os.path.islink(path))


def _elsewhere(caller: Caller, sought: Sought, url: str) -> Iterator[Copy]:
    """What the team's branch and other people's machines hold."""
    again = f"dent8 erase {sought.named}"
    if not sought.trusted:
        return
    if not caller.log.in_git:
        if not url.startswith(("sqlite:", "file:")):
            detail = f"Teammates' exports and backups may hold it. `{again}` finds them there."
            yield Copy("teammates", "", detail)
        return
    record = RecordFile(caller.project_id).read()
    shared = Branch(Git(caller.root or record.clone, online=False), record.remote)
    branch = shared.name
    expire = shell("git", "reflog", "expire", "--expire-unreachable=now", f"refs/remotes/{branch}")
    prune = f"{expire} && git gc --prune=now"
    theirs = f"`dent8 sync && {again} && {prune}`. Ask the remote's host to prune too."
    if not history.may_hold(shared, sought.in_chain):
        detail = f"The history of {branch} is clear of it. This clone may still have older commits."
        yield Copy("git", branch, detail, prune)
        yield Copy("teammates", branch, f"A teammate's machine may hold it until they run {theirs}")
        return
    held = f"Git history still holds the text, on the branch {branch}."
    if _is_owner(caller):
        yield Copy("git", branch, f"{held} An owner purges it.", "dent8 sync --purge")
    else:
        yield Copy("git", branch, f"{held} An owner purges it, with `dent8 sync --purge`.")
    yield Copy("git", branch, "After the purge, this clone still has the old commits.", prune)
    detail = f"Each teammate's machine holds it. After the purge they run {theirs}"
    yield Copy("teammates", branch, detail)


def _is_owner(caller: Caller) -> bool:
    if caller.signer is None:
        return False
    with caller.log.snapshot() as snapshot:
        grant = grant_for_key(snapshot.trusted, caller.signer.public_key)
        return grant is not None and grant.role is Role.OWNER and grant.active(snapshot.now)
