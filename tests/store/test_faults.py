"""A store that cannot be read or written says why, and names the file."""

import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.world import World, refusal

from dent8.store.urls import open_store

PROJECT = "0" * 64
# Root is denied nothing, so it becomes another user, once all that it needs is imported.
ATTEMPT = """
import encodings.utf_8_sig, os, sys
import dent8.store.file, dent8.store.sqlite
from dent8.core.errors import Refused
from dent8.store.protocol import Stored
from dent8.store.urls import open_store

url, action, uid = sys.argv[1:]
if os.geteuid() == 0:
    os.setuid(int(uid))
try:
    store = open_store(url, "0" * 64, create=action == "create")
    with store.reading() as reader:
        size = len(reader.entries(0, 99))
    if action != "read":
        with store.writing() as writer:
            entry = Stored(size, os.urandom(32), os.urandom(32), None, b"{}")
            writer.append(entry, {0: b"s" * 32 + b"{}"})
            if action == "erase":
                writer.destroy(0, 0)
    store.close()
except Refused as error:
    print(error.message)
"""
USER = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else os.geteuid()


@pytest.fixture
def folder():
    top = Path(tempfile.mkdtemp(prefix="it's ", dir="/tmp"))
    os.chown(top, USER, -1)
    yield top
    top.chmod(0o700)
    shutil.rmtree(top)


def attempt(scheme, path, action="write"):
    """The refusal's message, or nothing."""
    command = [sys.executable, "-c", ATTEMPT, f"{scheme}:{path}", action, str(USER)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def follow_advice(message):
    subprocess.run(["sh", "-c", re.search("`(chmod .*)`", message)[1]], check=True)


@pytest.mark.parametrize("scheme", ["sqlite", "file"])
@pytest.mark.parametrize("mode", [0o400, 0o000])
def test_a_file_mode_is_named_with_the_command_that_mends_it(folder, scheme, mode):
    store = folder / "memory"
    assert attempt(scheme, store, "create") == ""
    store.chmod(mode)

    said = attempt(scheme, store)

    assert f"{store} has mode {mode:03o}" in said
    follow_advice(said)
    assert attempt(scheme, store) == ""


def test_a_store_that_was_read_while_read_only_can_be_written_once_it_is_writable(folder):
    store = folder / "memory"
    attempt("sqlite", store, "create")
    store.chmod(0o400)
    assert attempt("sqlite", store, "read") == ""
    assert Path(f"{store}-wal").stat().st_mode & 0o777 == 0o400

    store.chmod(0o600)

    assert attempt("sqlite", store) == ""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("side", ["-wal", "-shm"])
@pytest.mark.parametrize("mode", [0o644, 0o600])
def test_a_side_file_that_another_user_left_is_named(folder, side, mode):
    store = folder / "memory"
    attempt("sqlite", store, "create")
    os.chown(f"{store}{side}", 0, 0)
    os.chmod(f"{store}{side}", mode)

    said = attempt("sqlite", store)

    assert f"{store}{side} belongs to user 0" in said
    assert "full" not in said


@pytest.mark.parametrize(
    ("scheme", "action", "mode"),
    [
        ("sqlite", "write", 0o500),
        ("sqlite", "read", 0),
        ("file", "erase", 0o500),
        ("file", "read", 0),
    ],
)
def test_a_closed_folder_is_named(folder, scheme, action, mode):
    store = folder / "memory"
    attempt(scheme, store, "create")
    for side in folder.glob("memory-*"):
        side.unlink()
    folder.chmod(mode)

    said = attempt(scheme, store, action)

    assert f"{folder} has mode {mode:03o}" in said
    follow_advice(said)
    assert attempt(scheme, store, action) == ""


def test_a_folder_in_the_place_of_a_store_is_named(folder):
    assert "not a regular file" in attempt("sqlite", folder)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("default_transaction_read_only = on", "is read-only"),
        ("statement_timeout = 200", "stopped"),
    ],
)
def test_a_setting_of_the_database_is_named(postgres, setting, cause):
    url = postgres.database()
    name = url.partition("@/")[2].partition("?")[0]
    holder = open_store(url, PROJECT)
    with holder.writing():
        postgres.sql(name, f"ALTER DATABASE {name} SET {setting}")
        other = open_store(
            f"{url}&application_name=other", "1" * 64 if "read" in setting else PROJECT
        )

        assert cause in refusal(World, store=other).message
    holder.close()
    other.close()


def test_a_wrong_password_is_not_an_outage(postgres):
    store = open_store(postgres.url("postgres", "writer:wrong"), PROJECT)

    assert "turned this user away" in refusal(World, store=store).message


def test_a_table_file_that_the_server_may_not_open_is_not_a_missing_grant(postgres):
    url = postgres.database()
    name = url.partition("@/")[2].partition("?")[0]
    ((file,),) = postgres.sql(name, "SELECT pg_relation_filepath('dent8.entries')")
    postgres.sql(name, "CHECKPOINT")
    path, store = Path(postgres.folder, "data", file), open_store(url, PROJECT)
    path.chmod(0)
    try:
        said = refusal(World, store=store).message
    finally:
        path.chmod(0o600)
        store.close()

    assert file in said and "grant" not in said
