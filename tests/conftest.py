"""Every test runs under a temporary HOME, with no variable of the shell that started it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from support.server import Hosted, Server
from support.shell import Repo
from support.witness import serving
from support.world import World

from dent8.agents.watch import processes

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "mutants", settings.get_profile("seeded"), phases=[Phase.explicit, Phase.generate]
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

KEPT = ("PATH", "TMPDIR", "CI", "PYTEST_")
THIS_PROCESS = processes.described(os.getpid())._replace(words=("pytest",))
SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if not name.startswith(KEPT):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("DENT8_FETCH", "off")  # a test says when its clones fetch
    for kind in ("data", "config", "state", "cache"):
        monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(folder / kind))
    (folder / ".gitconfig").write_text(
        "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n"
    )
    monkeypatch.chdir(folder)
    # A hook that runs in this process must not take whoever runs the tests for its client.
    monkeypatch.setattr(processes, "ancestors", lambda: iter([THIS_PROCESS]))
    return folder


@pytest.fixture
def reftable_git(home, monkeypatch):
    """Puts a git on the PATH that knows reftables. PYTEST_GIT names the folder of a newer one."""
    if os.environ.get("PYTEST_GIT"):
        monkeypatch.setenv("PATH", os.environ["PYTEST_GIT"], prepend=os.pathsep)
        return
    usage = subprocess.run(["git", "clone", "-h"], capture_output=True, text=True)
    if "ref-format" not in usage.stdout + usage.stderr:
        pytest.skip("reftables need git 2.45")


@pytest.fixture(scope="session")
def shared_data():
    """Other people's files, which are kept outside the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return SHARED_DATA


@pytest.fixture
def world():
    return World()


@pytest.fixture
def repo(home):
    """A git repository after `dent8 init --key`."""
    repo = Repo.made(home / "shop")
    assert repo.signed("init").code == 0
    return repo


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """One running witness, for any number of projects."""
    folder = tmp_path_factory.mktemp("witness")
    with serving(folder / "witness") as witness:
        yield witness


@pytest.fixture(scope="session")
def postgres():
    from support.postgres import Postgres, programs

    if programs() is None:
        missing = pytest.fail if os.environ.get("PYTEST_NEED_POSTGRES") else pytest.skip
        missing("PostgreSQL's server is not installed: apt-get install postgresql")
    running = Postgres()
    yield running
    running.remove()


@pytest.fixture(scope="session")
def database(postgres):
    """The URL of a database that many projects share. Its collation is not that of code points."""
    return postgres.database("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'")


@pytest.fixture(scope="session")
def server():
    """`dent8 serve`, shared by the tests that do it no harm. Each founds its own project on it."""
    with Server("--rate", "100000", "--allow-host", "dent8.test") as running:
        yield running


@pytest.fixture
def hosted(server, home):
    """A repository whose project is on that server."""
    return Hosted(server, home / "shop")
