"""File systems that offer less than a local disk. The system's calls answer as such ones do."""

import errno
import fcntl
import os
import stat

import pytest


def failing(number):
    def fail(*arguments):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.fixture
def macos(repo, monkeypatch):
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)


def test_a_backup_to_a_network_share_is_synced_as_far_as_the_share_can(
    repo, home, macos, monkeypatch
):
    synced, flock = [], fcntl.flock

    def sync_files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            failing(errno.EINVAL)()
        synced.append(os.fstat(descriptor).st_ino)

    def lock_elsewhere_only(file, kind):
        if "shop.backup" in str(getattr(file, "name", "")):
            failing(errno.ENOTSUP)()
        flock(file, kind)

    monkeypatch.setattr(fcntl, "fcntl", failing(errno.ENOTSUP))
    monkeypatch.setattr(fcntl, "flock", lock_elsewhere_only)
    monkeypatch.setattr(os, "fsync", sync_files_only)

    assert repo("backup", home / "shop.backup").code == 0
    assert (home / "shop.backup").stat().st_ino in synced


def test_a_failing_disk_is_not_taken_for_one_that_offers_less(repo, home, macos, monkeypatch):
    monkeypatch.setattr(fcntl, "fcntl", failing(errno.EIO))

    assert repo.json("backup", home / "shop.backup")["code"] == "commit-failed"
    assert not (home / "shop.backup").exists()
