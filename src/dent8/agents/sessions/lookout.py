"""Notices, while a session runs, that an instruction file has come to differ from its seal.

The guard reads only a call's text, and so misses some edits. A start therefore leaves the files'
signs in the session's folder, and each later hook compares them. Only a difference opens the store,
where the files are judged as at a start. Each listener is told of each change once: the person,
the main agent, and every subagent. A hook that cannot reach one of them leaves that to the next.
"""

import fcntl
import os
import time

from dent8 import home, quick_json
from dent8.agents.files.signs import Signs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from dent8.agents.files.changes import FileChange
    from dent8.memory.caller import Caller

    OpenIn = Callable[[str], Caller]  # opens the memory of a folder

MAIN_AGENT, PERSON = "", "the person"  # a subagent listens under its id
_MOST_SECONDS = 5
_RETRY_SECONDS = 30  # after a look that failed, so that a dead store does not slow every call
_GIT_SECONDS = 10  # an older lock on git's index has been left behind


class _Lookout:
    def __init__(self, signs: Signs, git: str) -> None:
        self.signs = signs
        self.git = git
        self.unsealed: list[str] = []  # the ids of the changes that warned at the last look
        self.told: dict[str, list[str]] = {}  # of those, by listener
        self.asked: list[str] = []  # the files of a call that the guard has just put to the person
        self.retry_at = 0  # if the last look failed

    def is_behind(self, listeners: list[str]) -> bool:
        return bool(self.retry_at) or any(map(self.untold, listeners))

    def untold(self, listener: str) -> set[str]:
        told = self.told.get(listener, self.told.get(MAIN_AGENT, []))
        return set(self.unsealed).difference(told)


def begin(
    session: str, location: home.Location, signs: Signs, unsealed: list[str], listeners: list[str]
) -> None:
    """A start has told `listeners` of `unsealed`. The signs were taken before it looked."""
    lookout = _Lookout(signs, location.own_git)
    earlier = _load(session)
    if earlier and earlier.signs.root != signs.root and PERSON not in listeners:
        return  # a subagent in a worktree of its own
    lookout.unsealed = unsealed
    lookout.told = (earlier.told if earlier else {}) | dict.fromkeys(listeners, unsealed)
    _save(session, lookout)


def note_asked(session: str, paths: list[str]) -> None:
    """If these have changed by the next hook, the person has said yes, and needs no warning."""
    lookout = _load(session)
    if lookout:
        lookout.asked += filter(lookout.signs.is_unchanged, paths)
        _save(session, lookout)


def warnings(session: str, agent: str | None, open_in: "OpenIn") -> tuple[str, str]:
    """For an agent and for the person, mostly nothing. With no agent, only the person listens."""
    listeners = [] if agent is None else [agent]
    if not agent:
        listeners.append(PERSON)  # nobody reads along with a subagent
    lookout = _load(session)
    if lookout is None:
        return "", ""
    has_moved, _ = lookout.signs.renew()
    if not (has_moved or lookout.asked or lookout.is_behind(listeners)):
        return "", ""
    try:
        with open(f"{_path(session)}.lock", "wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            news = _look(session, listeners, open_in)
    except OSError:
        return "", ""  # a parallel call's hook is looking, or nothing can be noted as told
    if not any(news.values()):
        return "", ""
    from dent8.agents.files.cautions import just_changed

    return just_changed(news[agent] if agent is not None else [], news.get(PERSON, []))


def _look(session: str, listeners: list[str], open_in: "OpenIn") -> "dict[str, list[FileChange]]":
    lookout = _load(session)
    if lookout is None or 0 < lookout.retry_at - time.time() <= _RETRY_SECONDS:
        return {}
    if _git_is_at_work(lookout.git):
        return {}
    _, files_differ = lookout.signs.renew()
    news = {}
    if files_differ or lookout.is_behind(listeners):
        try:
            files, changes = _unsealed(lookout.signs.root, open_in)
        except Exception:
            lookout.retry_at = int(time.time()) + _RETRY_SECONDS
        else:
            lookout.signs.add(files)
            news = _tell(lookout, changes, listeners)
    lookout.asked = []
    _save(session, lookout)
    return news


def _tell(
    lookout: _Lookout, changes: "list[FileChange]", listeners: list[str]
) -> "dict[str, list[FileChange]]":
    lookout.retry_at = 0
    lookout.unsealed = [change.id for change in changes]
    allowed = [change.id for change in changes if change.path in lookout.asked]
    lookout.told = {listener: told + allowed for listener, told in lookout.told.items()}
    news = {}
    for listener in listeners:
        untold = lookout.untold(listener)
        news[listener] = [change for change in changes if change.id in untold]
    # A change that is undone and then made again is news again.
    for listener, told in lookout.told.items():
        lookout.told[listener] = [name for name in told if name in lookout.unsealed]
    lookout.told |= dict.fromkeys(listeners, lookout.unsealed)
    return news


def _unsealed(root: str, open_in: "OpenIn") -> "tuple[list[str], list[FileChange]]":
    """The files that load now, and the changes among them that warn."""
    from dent8.agents.background import Deadline
    from dent8.agents.files.changes import FileChanges
    from dent8.agents.files.search import find_instruction_files

    def look() -> "tuple[list[str], list[FileChange]]":
        files = find_instruction_files(root)
        with open_in(root) as caller:
            changes = FileChanges(caller).changes(files)
        return files, [change for change in changes if change.arrived_by is None]

    return Deadline(_MOST_SECONDS).run(look)


def _git_is_at_work(git: str) -> bool:
    """In the middle of a checkout, the files are of one commit and HEAD is another."""
    try:
        return abs(time.time() - os.stat(f"{git}/index.lock").st_mtime) < _GIT_SECONDS
    except OSError:
        return False


def _path(session: str) -> str:
    return os.path.join(home.session_folder(session), "files")


def _load(session: str) -> _Lookout | None:
    try:
        with open(_path(session), "rb") as file:
            where, (unsealed, told, asked, retry_at) = quick_json.loads(file.read())
        root, files, folders, git = where
        folders = {path: [name, sign] for path, (name, sign) in folders.items()}
        lookout = _Lookout(Signs(root, {**files}, folders), git)
        lookout.unsealed, lookout.told = [*unsealed], {**told}
        lookout.asked, lookout.retry_at = [*asked], int(retry_at)
    except (OSError, ValueError, TypeError, AttributeError, RecursionError):
        return None
    return lookout


def _save(session: str, lookout: _Lookout) -> None:
    signs = lookout.signs
    where = [signs.root, signs.files, signs.folders, lookout.git]
    text = quick_json.dumps(
        [where, [lookout.unsealed, lookout.told, lookout.asked, lookout.retry_at]]
    )
    draft = f"{_path(session)}.{os.getpid()}"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(text.encode())
    os.replace(draft, _path(session))
