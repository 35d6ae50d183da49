"""Under the usual umask, another user of the machine can read nothing that dent8 keeps."""

import os
import stat
from pathlib import Path

import pytest
from support.shell import Repo

from dent8.home import config_folder, data_folder, state_folder


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def open_to_others(path):
    """The files that others can read, and the folders that they can list."""
    if not path.exists() or not path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH):
        return []
    if path.is_file():
        return [path]
    return [path, *(found for child in path.iterdir() for found in open_to_others(child))]


@pytest.mark.parametrize("store", [None, "sqlite", "file"])
def test_stores_pins_backups_and_exports_are_private(home, store):
    repo, out = Repo.made(home / "shop"), home / "out"
    out.mkdir()
    named = ["--store", f"{store}:{out}/store"] if store else []

    assert repo.signed("init", "--agent", "claude-code", *named).code == 0
    assert repo.signed("remember", "Use pnpm").code == 0
    assert repo("backup", out / "backup.jsonl").code == 0
    assert repo("export", out / "events.jsonl").code == 0

    tops = [out, *map(Path, (config_folder(), data_folder(), state_folder()))]
    assert [path for top in tops for path in open_to_others(top) if path != top] == []
