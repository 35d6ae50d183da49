"""Where things live, and which project a folder belongs to.

The guard calls this before every tool call, so it imports nothing but `os`.
"""

import os


def _xdg(variable: str, fallback: str) -> str:
    base = os.environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(fallback), "dent8")


def data_folder() -> str:
    """Holds the stores."""
    return _xdg("XDG_DATA_HOME", "~/.local/share")


def config_folder() -> str:
    """Holds the keys."""
    return _xdg("XDG_CONFIG_HOME", "~/.config")


def state_folder() -> str:
    """Holds the pins."""
    return _xdg("XDG_STATE_HOME", "~/.local/state")


def project_folder(project: str) -> str:
    """Holds one project's pin, and what else this machine knows of it apart from the store."""
    return os.path.join(state_folder(), "projects", project)


def guard_mode_file(project: str) -> str:
    """Holds policy `guard` as one word, copied from the verified chain, for the guard to read."""
    return os.path.join(project_folder(project), "guard")


def witnessed_file(project: str) -> str:
    """Holds the last checkpoint that each witness has cosigned."""
    return os.path.join(project_folder(project), "witnessed.json")


def witnessing_folder(project: str) -> str:
    """Holds the key that signs the log's checkpoints, and the witnesses that the user accepted."""
    return os.path.join(config_folder(), "logs", project)


def sync_file(project: str) -> str:
    """Holds what this machine knows of the project's git branch, if the project syncs."""
    return os.path.join(project_folder(project), "sync.json")


def binding_file(folder: str) -> str:
    """Holds the project id of a git folder or a plain folder, where no checkout can change it."""
    return os.path.join(state_folder(), "folders", folder.lstrip("/"), ".dent8-project")


class Location:
    """A working folder's place: its root, its git folder and the project that it names."""

    __slots__ = ("_head", "bound", "bound_store", "git", "project", "root", "store")

    def __init__(self, root: str, git: str | None) -> None:
        self.root = root
        self.git = git  # shared by all worktrees; None in a plain folder
        self._head = os.path.join(_own_git_folder(root), "HEAD")
        self.bound, _, store = _read(binding_file(git or root)).strip().partition("\n")
        self.bound_store = store  # in full: the git config has it without its password
        config = _git_section(git) if git else {"project": self.bound, "store": store}
        self.project = config.get("project") or None
        self.store = config.get("store") or None

    def branch(self) -> str | None:
        """The branch that is checked out here now."""
        return _read(self._head).strip().partition("ref: refs/heads/")[2] or None


def locate(start: str | None = None) -> Location:
    """The nearest git checkout or bound plain folder at or above `start`; else `start` itself.

    A submodule with no project of its own is a folder of the project around it.
    """
    first = folder = os.path.realpath(start or os.getcwd())
    while True:
        git = _git_folder(folder)
        if git or os.path.exists(binding_file(folder)):
            here = Location(folder, git)
            if git and "/modules/" in git and not (here.project or here.bound):
                around = locate(os.path.dirname(folder))
                return around if around.project and git.startswith(f"{around.git}/") else here
            return here
        if folder == (parent := os.path.dirname(folder)):
            return Location(first, None)
        folder = parent


def _read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="surrogateescape")
    except OSError:
        return ""


def _own_git_folder(folder: str) -> str:
    git = os.path.join(folder, ".git")
    if os.path.isfile(git):
        return os.path.join(folder, _read(git).removeprefix("gitdir:").strip())
    return git


def _git_folder(folder: str) -> str | None:
    git = _own_git_folder(folder)
    if not os.path.exists(os.path.join(git, "HEAD")):
        return None
    return os.path.realpath(os.path.join(git, _read(os.path.join(git, "commondir")).strip()))


def _git_section(git: str) -> dict[str, str]:
    """The `[dent8]` section as `git config` writes it. Starting git would cost every command."""
    section: dict[str, str] = {}
    inside = False
    for line in map(str.strip, _read(os.path.join(git, "config")).split("\n")):
        if line.startswith("["):
            inside = line.lower().startswith("[dent8]")
        elif inside and "=" in line:
            name, _, value = line.partition("=")
            section[name.strip().lower()] = "\\".join(
                '"'.join(piece.replace('"', "") for piece in part.split('\\"'))
                for part in value.strip().split("\\\\")
            )
    return section
