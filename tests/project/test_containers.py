"""A container has the host's checkout at another path, and a home folder of its own."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.shell import Repo
from support.team import Member

DECISION = "Never deploy on Friday"
NO_AGENT = ("--agent", "none")


class Container(Member):
    """While it runs a command the checkout is at its path. A move keeps inodes, as a mount does."""

    def __init__(self, host, home):
        super().__init__(home)
        home.mkdir()
        self.host, self.path, self.key = host, home.with_name(f"{home.name}-work"), host.key

    @contextlib.contextmanager
    def at_home(self):
        self.host.path.rename(self.path)
        try:
            with super().at_home():
                yield
        finally:
            self.path.rename(self.host.path)

    def mounts(self, *kinds):
        for kind in kinds:
            (self.home / kind).mkdir()
            (self.home / kind / "dent8").symlink_to(
                Path(os.environ[f"XDG_{kind.upper()}_HOME"], "dent8")
            )

    def follows(self, advice, start, **filled):
        command = re.search(f"`dent8 ({start} [^`]*)`", advice)[1]
        for name, value in filled.items():
            command = command.replace(name, value)
        ran = self(*shlex.split(command), *NO_AGENT)
        assert ran.code == 0, ran.err


def set_up(host, *options):
    host.id = host.signed("init", *NO_AGENT, *options, "-o", "json").json["project_id"]
    host.signed("remember", DECISION)
    return host


@pytest.fixture
def host(home):
    host = Repo.made(home / "shop")
    host.git("commit", "--allow-empty", "-qm", "Start")
    return set_up(host)


@pytest.fixture
def outside(tmp_path):
    return tmp_path / "container"


@pytest.fixture
def container(host, outside):
    return Container(host, outside)


@pytest.fixture
def socket():
    """The host's user serves their own projects."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        command = ["dent8", "serve", "--socket", f"{folder}/s"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            try:
                assert server.stdout.readline()
                yield f"{folder}/s"
            finally:
                server.kill()


def has_brief(place):
    started = place.process("hook", "session-start", "--client", "claude-code", input="{}")
    return DECISION in started.out


def give_a_remote(host, home):
    host.git("init", "-q", "--bare", home / "remote.git")
    host.git("remote", "add", "origin", home / "remote.git")


def test_nothing_advises_a_container_to_start_afresh(container, host):
    attempts = [("context",), ("init",), ("init", "--project", host.id), ("doctor",)]

    for ran in (container(*attempt) for attempt in attempts):
        assert f"dent8 join {host.id}" in ran.err and "--new" not in ran.err


@pytest.mark.parametrize("mounted", [(), ("data",), ("data", "state")], ids=str)
def test_a_container_that_starts_afresh_leaves_the_host_its_project(container, host, mounted):
    container.mounts(*mounted)
    config = (host.path / ".git/config").read_bytes()
    container("context")

    for store in ((), ("--store", f"sqlite:{container.home}/own.db")):
        founded = container.signed("init", "--new", *NO_AGENT, *store)
        assert "for this home folder alone" in founded.out

    assert container.signed("remember", "Inside").code == container("uninstall").code == 0
    assert (has_brief(container), "Inside" in container("context").out) == (False, True)
    assert has_brief(host) and (host.path / ".git/config").read_bytes() == config


@pytest.mark.parametrize("store", [False, True])
def test_a_restore_in_a_container_leaves_the_hosts_store(home, outside, store):
    host = set_up(Repo.made(home / "shop"), "--store", f"sqlite:{home}/shop.db")
    container = Container(host, outside)
    host("backup", home / "backup")
    host.signed("remember", "Signed after the backup")

    named = ("--store", f"sqlite:{container.home}/own.db") * store
    restored = container("restore", home / "backup", *named)

    assert has_brief(container) and "shop.db" not in restored.out
    assert "Signed after the backup" in host("context").out
    assert host.git("config", "dent8.store").strip() == f"sqlite:{home}/shop.db"


@pytest.mark.parametrize("mounted", [("data",), ("data", "state")], ids=str)
def test_a_container_does_not_set_a_mounted_store_back(container, host, home, mounted):
    container.mounts(*mounted)
    host("backup", home / "backup")
    host.signed("remember", "Signed after the backup")

    assert "Nothing was changed" in container("restore", home / "backup").err
    assert "Signed after the backup" in host("context").out


def test_a_host_joins_its_team_in_a_checkout_that_a_container_set_up(host, home, outside):
    give_a_remote(host, home)
    host("sync", "--yes")
    host.git("clone", "-q", home / "remote.git", home / "clone")
    clone = Repo(home / "clone", host.key)
    container = Container(clone, outside)
    assert container.signed("init", "--new", *NO_AGENT).code == 0

    assert clone("join", host.id, *NO_AGENT).code == 0

    assert has_brief(clone) and container("context").code == 0


def test_a_fresh_clone_where_another_repository_was_can_join(host, home):
    give_a_remote(host, home)
    host("sync", "--yes")
    other = set_up(Repo.made(home / "other"))
    other.path.rename(home / "moved")
    host.git("clone", "-q", home / "remote.git", other.path)

    assert other("join", host.id, *NO_AGENT).code == 0
    assert (other.project, Repo(home / "moved")("context").code) == (host.id, 0)


def test_a_container_joins_through_the_branch(home, outside):
    host = set_up(Repo.made(home / "shop"), "--store", f"sqlite:{home}/shop.db")
    container = Container(host, outside)
    give_a_remote(host, home)
    host("sync", "--yes")

    container.follows(container("context").err, "join")

    note = container.json("remember", "Tests need Docker")["fact_id"]
    assert has_brief(container) and has_brief(host)
    assert (container("explain", note).code, host("explain", note).code) == (0, 1)

    container.signed("remember", "Signed inside")
    host("sync")
    assert "Signed inside" in host("context").out


def test_with_the_projects_id_in_its_environment_a_container_needs_no_set_up(container, host, home):
    give_a_remote(host, home)
    host("sync", "--yes")
    container.environment["DENT8_PROJECT"] = host.id

    assert has_brief(container) and has_brief(host)


@pytest.mark.parametrize("mounted", [(), ("state",)], ids=str)
def test_a_container_reads_and_writes_through_the_hosts_socket(container, host, socket, mounted):
    advice = container("context").err
    container.mounts(*mounted)

    container.follows(advice, "init", PATH=socket)

    note = container.json("remember", "Tests need Docker")["fact_id"]
    assert has_brief(container) and "Docker" in host("explain", note).out
    assert host.signed("remember", "Signed on the host").code == 0
    assert "Signed on the host" in container("context").out
    assert "unix:" not in (host.path / ".git/config").read_text()


def test_a_container_that_mounts_the_data_folder_shares_notes(container, host):
    container.mounts("data")

    container.follows(container("context").err, "init")

    note = container.json("remember", "Tests need Docker")["fact_id"]
    assert has_brief(container) and "Docker" in host("explain", note).out


def test_a_container_that_mounts_only_the_state_folder_is_told_what_is_missing(container):
    container.mounts("state")
    assert "Mount or copy that home's data folder" in container("context").err

    container.mounts("data")
    assert has_brief(container)


def test_a_container_is_told_when_the_host_starts_afresh(container, host):
    container.mounts("data")
    container("init", "--project", host.id, *NO_AGENT)

    host.signed("init", "--new", *NO_AGENT)

    assert host.project != host.id
    assert host.project in container("context").err
    assert container("init", "--project", host.project, *NO_AGENT).code == 0


@pytest.mark.parametrize("mounted", [(), ("data", "state")], ids=str)
def test_a_plain_folder_is_shared_in_the_same_way(home, outside, socket, mounted):
    (home / "plain").mkdir()
    host = set_up(Repo(home / "plain", Repo.made(home / "other").key))
    container = Container(host, outside)
    container.follows(container("context").err, "init", PATH=socket)
    assert has_brief(container)
    rebuilt = Container(host, outside.with_name("rebuilt"))
    rebuilt.mounts(*mounted)
    assert has_brief(rebuilt) == bool(mounted)

    assert rebuilt.signed("init", "--new", *NO_AGENT).code == 0

    assert [has_brief(place) for place in (host, container, rebuilt)] == [True, True, False]


def test_a_container_leaves_the_wiring_in_settings_that_it_mounts(container, host, home):
    host("init", "--agent", "claude-code")
    (container.home / ".claude").symlink_to(home / ".claude")
    container.mounts("data")
    settings = (home / ".claude/settings.json").read_text()

    wired = container("init", "--project", host.id, "--agent", "claude-code")
    unwired = container("uninstall")

    assert "left as it is" in wired.out and "left as it is" in unwired.out
    assert (home / ".claude/settings.json").read_text() == settings


def test_the_manuals_dev_container_attaches_and_wires_an_agent(container, host, socket):
    page = (Path(__file__).parents[2] / "docs/reference/containers.md").read_text()
    example = json.loads(re.search("```json\n(.*?)```", page, re.S)[1])
    command = example["postCreateCommand"].replace("/run/dent8/dent8.sock", socket)

    with container.at_home():
        subprocess.run([shutil.which("sh"), "-c", command], cwd=container.path, check=True)

    assert "hook session-start" in (container.home / ".claude/settings.json").read_text()
    assert has_brief(container) and has_brief(host)
