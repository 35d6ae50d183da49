"""Where things live, and which project a folder belongs to.

A folder *names* a project: a git checkout in its git config, a plain folder in a marker file.
Anybody can write or copy those, so a name only counts once this machine has a *binding* for the
folder, in its state folder. A container sees the host's checkout from another home folder. Its
binding is then a *guest's*: it says which project and store to use, and the checkout is left as
the host wrote it.

The guard calls this before every tool call, so at the top it imports nothing but `os`.
"""

import os

MARKER = ".dent8-folder"
SERVER = "dent8"  # the name of its MCP server in a client's settings
MEMORY_BRANCH = "dent8-memory"
PROPOSALS_REF = "dent8/proposals"  # below `refs`, and no branch
SHARED_BRANCHES = (MEMORY_BRANCH, PROPOSALS_REF)  # on a team's remote. Only dent8 writes to them.
NO_BRANCH = ".invalid"  # what the file HEAD names where the refs are in reftables
_ID_DIGITS = 64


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


def allowed_file(project: str) -> str:
    """Holds policy `origin.allow`, an entry to a line, copied in the same way."""
    return os.path.join(project_folder(project), "allowed")


def members_file(project: str) -> str:
    """Holds the sources that have a grant, copied in the same way."""
    return os.path.join(project_folder(project), "members")


def rules_file(project: str) -> str:
    """Holds the decisions that have patterns: see `rules_file.py`."""
    return os.path.join(project_folder(project), "rules")


def stops_folder(project: str) -> str:
    """Counts the calls that each of those has stopped. It is there once there has been a rule."""
    return os.path.join(project_folder(project), "stops")


def pin_file(project: str) -> str:
    return os.path.join(project_folder(project), "pin.json")


def catalog_folder(project: str) -> str:
    """Holds the project's decisions as the hooks read them: see `delivery/catalog_file.py`."""
    return os.path.join(project_folder(project), "catalogs")


def links_file(project: str) -> str:
    """Holds the session that wrote each note, and what it had read: see `log/links.py`."""
    return os.path.join(project_folder(project), "links.db")


def vectors_file(project: str) -> str:
    """Holds the vectors for search by meaning: see `meaning/vector_file.py`."""
    return os.path.join(project_folder(project), "vectors.db")


def listening_folder(project: str) -> str:
    """Holds a socket for each running MCP server: see `delivery/nearby.py`."""
    return os.path.join(project_folder(project), "listening")


def model_file() -> str:
    """Names the model that this user searches with: see `meaning/choice.py`."""
    return os.path.join(config_folder(), "model.json")


def model_notice_file() -> str:
    """Holds what the user was last told about a model that cannot be used."""
    return os.path.join(state_folder(), "model-notice")


def notes_sign_file(project: str) -> str:
    """Its time changes with each write, which puts the hooks' copy of the notes out of use."""
    return os.path.join(project_folder(project), "notes-changed")


def sessions_folder() -> str:
    """Holds a record of each agent's session."""
    return os.path.join(state_folder(), "sessions")


def session_folder(session: str) -> str:
    return os.path.join(sessions_folder(), file_name(session))


def file_name(name: str) -> str:
    """Clients use UUIDs. Any other id must not choose a path."""
    plain = "".join(c for c in name[:100] if c.isascii() and (c.isalnum() or c == "-"))
    if plain == name:
        return name
    from binascii import crc32

    return f"{plain}_{crc32(name.encode(errors='replace')):08x}"


def make_private(folder: str) -> None:
    """Makes a folder that is in the state folder, or in one of its folders."""
    if not os.path.isdir(folder):
        for each in (state_folder(), os.path.dirname(folder), folder):
            os.makedirs(each, mode=0o700, exist_ok=True)


def live_folder() -> str:
    """Lists the sessions that are running: see `agents/watch/live.py`."""
    return os.path.join(state_folder(), "live")


def tickets_folder() -> str:
    """Says which session is about to make an MCP call: see `agents/watch/tickets.py`."""
    return os.path.join(state_folder(), "tickets")


def outside_files_folder() -> str:
    """Marks the files that `outside` sessions wrote: see `agents/watch/files.py`."""
    return os.path.join(state_folder(), "outside-files")


def started_clients_file() -> str:
    """Lists the clients that have started a session with dent8's hooks."""
    return os.path.join(state_folder(), "started-clients")


def witnessed_file(project: str) -> str:
    """Holds the last checkpoint that each witness has cosigned."""
    return os.path.join(project_folder(project), "witnessed.json")


def witnessing_folder(project: str) -> str:
    """Holds the key that signs the log's checkpoints, and the witnesses that the user accepted."""
    return os.path.join(config_folder(), "logs", project)


def sync_file(project: str) -> str:
    """Holds what this machine knows of the project's git branch, if the project syncs."""
    return os.path.join(project_folder(project), "sync.json")


def personal_file() -> str:
    """Holds the id of this user's personal memory."""
    return os.path.join(state_folder(), "personal")


def personal_project() -> str:
    """The id of the log that `--me` means, or "" if this user has none."""
    named = _read(personal_file(), most=2 * _ID_DIGITS).strip()
    return named if is_project_id(named) else ""


def is_project_id(text: str) -> bool:
    return len(text) == _ID_DIGITS and not text.strip("0123456789abcdef")


def binding_file(folder: str) -> str:
    """Holds the project and store of a git folder, or of a plain folder that has no marker."""
    return os.path.join(state_folder(), "folders", folder.lstrip("/"), ".dent8-project")


def guest_file(git: str) -> str:
    """Exists if another home folder wrote this git folder's `[dent8]`. Holds the project named."""
    return os.path.join(os.path.dirname(binding_file(git)), ".dent8-guest")


def marked_folder(named: str) -> str:
    """Holds the bindings of the plain folders whose marker names a project."""
    return os.path.join(state_folder(), "marked", named)


def user_home() -> str:
    """Tells two users of one state folder apart, such as a host and its container."""
    return os.path.expanduser("~")


def file_signs(paths: list[str]) -> dict[str, list[int] | None]:
    """By path, what changes when a file is written, replaced or removed."""
    signs: dict[str, list[int] | None] = {}
    for path in paths:
        try:
            status = os.stat(path)
            signs[path] = [status.st_ino, status.st_mtime_ns]
        except OSError:
            signs[path] = None
    return signs


def comes_from_outside(path: str) -> bool:
    """Whether a file is mounted or linked into this home folder, or lies outside it."""
    user = os.path.realpath(user_home())
    try:
        is_mounted = os.stat(path).st_dev != os.stat(user).st_dev
    except OSError:
        return False
    return is_mounted or os.path.commonpath([os.path.realpath(path), user]) != user


class MarkedBinding:
    """This machine's record of a plain folder with a marker.

    It knows the folder by three signs: its path, its inode, and its marker's change time, which no
    copy or archive can set. A move changes the first, a remount may change the second and
    `chmod -R` the third, so any two will do. A copy has one at most.
    """

    __slots__ = ("file", "home", "project", "signs", "store")

    def __init__(self, file: str) -> None:
        self.file = file
        fields = _read(file).split("\0")
        if len(fields) != 6:
            fields = [""] * 6
        self.project, self.store, self.home, *self.signs = fields

    def signs_shared_with(self, signs: list[str]) -> int:
        return sum(ours == theirs for ours, theirs in zip(self.signs, signs, strict=False))


def signs_of(folder: str) -> list[str]:
    try:
        changed = os.lstat(os.path.join(folder, MARKER)).st_ctime_ns
        return [folder, str(os.stat(folder).st_ino), str(changed)]
    except OSError:
        return []


def marked_bindings(named: str) -> list[MarkedBinding]:
    folder = marked_folder(named)
    try:
        names = sorted(name for name in os.listdir(folder) if "." not in name)
    except OSError:
        return []
    found = (MarkedBinding(os.path.join(folder, name)) for name in names)
    return [binding for binding in found if binding.project]


def read_marker(folder: str) -> str:
    """The project that a folder's marker names. A file that holds anything else is no marker."""
    path = os.path.join(folder, MARKER)
    if not os.path.isfile(path) or os.path.islink(path):
        return ""
    named = _read(path, most=2 * _ID_DIGITS).removeprefix("\ufeff").strip()
    return named if is_project_id(named) else ""


class Location:
    """A working folder's place: its root, its git folder and its project."""

    __slots__ = (
        "_head",
        "bound",
        "bound_store",
        "git",
        "guest",
        "marked",
        "named",
        "project",
        "root",
        "start",
        "store",
    )

    def __init__(self, root: str, git: str | None, start: str | None = None) -> None:
        self.root = root
        self.start = start or root  # the folder that it was found from
        self.git = git  # shared by all worktrees; None in a plain folder
        self._head = os.path.join(_own_git_folder(root), "HEAD")
        self.named = ""  # the project that the folder's own files name
        self.bound = ""  # the project that this machine has bound the folder to
        self.bound_store = ""  # in full: the git config has it without its password
        self.project: str | None = None  # to use here, if `pinned_project` agrees
        self.store: str | None = None
        self.guest = False
        self.marked: MarkedBinding | None = None
        if git:
            self._read_git(git)
        # A plain folder keeps its project when `git init` is run in it.
        if not (self.bound and self.project):
            self._read_plain()

    def _read_git(self, git: str) -> None:
        config = _git_section(git)
        self.named = config.get("project", "")
        self.project, self.store = self.named or None, config.get("store") or None
        self.bound, self.bound_store = read_binding(git)
        visited = _read(guest_file(git))
        self.guest = bool(self.bound and visited)
        if self.guest and self.named in (visited, self.bound):
            self._use(self.bound, self.bound_store)

    def _read_plain(self) -> None:
        named = read_marker(self.root)
        self.marked = _binding_of_marked(self.root, named) if named else None
        if self.marked:
            self._use(self.marked.project, self.marked.store)
        elif not self.named and is_bound_by_path(self.root):
            self._use(*read_binding(self.root))
        if not self.git:
            self.named = named
            self.project = self.project or named or None

    def _use(self, project: str, store: str) -> None:
        self.bound, self.bound_store = project, store
        self.project, self.store = project or None, store or None

    @property
    def own_git(self) -> str:
        """The git folder of this worktree alone."""
        return os.path.dirname(self._head)

    @property
    def moving_files(self) -> list[str]:
        """One of these changes whenever the checkout moves to another commit or branch."""
        return [self._head, f"{self.own_git}/logs/HEAD", self._tables]

    @property
    def _tables(self) -> str:
        return f"{self.own_git}/reftable/tables.list"

    def branch(self) -> str | None:
        """The branch that is checked out here now."""
        head = _read(self._head).strip()
        if head == f"ref: refs/heads/{NO_BRANCH}":
            from dent8 import reftable

            head = reftable.head(self._tables)
        if not head.startswith("ref:"):
            # A rebase leaves its branch for a while, and notes which one that is.
            noted = (f"{self.own_git}/rebase-{kind}/head-name" for kind in ("merge", "apply"))
            head = "".join(map(_read, noted)).strip()
        return head.partition("refs/heads/")[2] or None


def locate(start: str | None = None) -> Location:
    """The nearest git checkout or bound plain folder at or above `start`; else `start` itself.

    A submodule with no project of its own is a folder of the project around it. So is a folder
    whose marker this machine does not know: an archive cannot shadow the project it is unpacked in.
    """
    first = os.path.realpath(start or os.getcwd())
    return _locate(first, first)


def _locate(folder: str, first: str) -> Location:
    unknown = None
    while True:
        git = _git_folder(folder)
        is_bound = not git and os.path.exists(binding_file(folder))
        if is_bound and _is_a_git_folder(folder):
            # A checkout is bound by its git folder, which is a project's top only if it is bare.
            is_bound = _git_folder(os.path.dirname(folder)) != folder
            git = folder if is_bound else None
        if git or is_bound or read_marker(folder):
            here = Location(folder, git, first)
            if git and "/modules/" in git and not (here.project or here.bound):
                around = _locate(os.path.dirname(folder), first)
                return around if around.project and git.startswith(f"{around.git}/") else here
            if git or here.bound:
                return here
            if here.named:
                unknown = unknown or here
        parent = os.path.dirname(folder)
        if parent == folder:
            return unknown or Location(first, None)
        folder = parent


def read_binding(folder: str) -> tuple[str, str]:
    """The project and the store in a folder's `binding_file`."""
    project, _, store = _read(binding_file(folder)).strip().partition("\n")
    return project, store


def is_bound_by_path(folder: str) -> bool:
    """For a folder that is read-only, or that release 0.1.0 bound and that has no marker yet.

    A folder that was made after the binding is another one, at the same path.
    """
    try:
        binding = os.stat(binding_file(folder))
    except OSError:
        return False
    # Where the state folder was itself copied, as to a new computer, every folder is newer.
    was_copied = binding.st_ctime - binding.st_mtime > 5
    return os.path.isdir(folder) and (was_copied or _made_at(folder) <= binding.st_mtime)


def _made_at(folder: str) -> float:
    """0 where the system does not say. Python has no call for it on Linux, and `stat` does."""
    import subprocess

    try:
        known: float | None = getattr(os.stat(folder), "st_birthtime", None)
        if known is not None:
            return known
        command = ["stat", "--format=%.9W", folder]
        bare = {"PATH": os.defpath}
        return float(subprocess.run(command, env=bare, capture_output=True, timeout=5).stdout)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return 0


def _binding_of_marked(folder: str, named: str) -> MarkedBinding | None:
    signs = signs_of(folder)
    fitting = [one for one in marked_bindings(named) if one.signs_shared_with(signs) >= 2]
    own = [one for one in fitting if one.home == user_home()]
    return max(own or fitting, key=lambda one: one.signs_shared_with(signs), default=None)


def _read(path: str, most: int = -1) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(most).decode(errors="surrogateescape")
    except OSError:
        return ""


def _own_git_folder(folder: str) -> str:
    git = os.path.join(folder, ".git")
    if os.path.isfile(git):
        return os.path.join(folder, _read(git).removeprefix("gitdir:").strip())
    return git


def _is_a_git_folder(folder: str) -> bool:
    return all(os.path.exists(os.path.join(folder, name)) for name in ("HEAD", "objects", "refs"))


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
