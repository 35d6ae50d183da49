"""A short run of `make crashes`, and proof that its checks can fail."""

import shutil
import sys
from pathlib import Path

import pytest
from assurance import crashes, ledger

from dent8.store import file

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="it uses fork, strace and a tmpfs"),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]
each_store = pytest.mark.parametrize("scheme", crashes.SCHEMES)


@each_store
def test_a_killed_writer_loses_nothing_that_it_acknowledged(scheme):
    outcomes = crashes.kills(scheme, 20)

    assert outcomes["kills"] == 20
    assert outcomes["acknowledged, kept"] > 0


@each_store
@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_a_failing_disk_loses_nothing_that_was_acknowledged(scheme):
    try:
        outcomes = crashes.injections(scheme, sample=12)
    except PermissionError as error:
        pytest.skip(f"strace may not attach here: {error}")

    assert outcomes["errors"] + outcomes["kills"] > 0


@each_store
def test_a_full_disk_loses_nothing_that_was_acknowledged(scheme, monkeypatch):
    if not shutil.which("unshare") or crashes.on_a_small_disk("true").returncode:
        pytest.skip("a private tmpfs cannot be mounted here")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    step = {"sqlite": 40, "file": 3}[scheme]
    arguments = f"-m assurance.crashes disk --store {scheme} --step {step} --disk"

    done = crashes.on_a_small_disk(sys.executable, *arguments.split())

    assert done.returncode == 0, done.stderr
    assert "full disks" in done.stdout and "refused, absent" in done.stdout


def test_a_store_that_acknowledges_without_writing_is_caught(monkeypatch):
    with ledger.Project("file") as project:
        with monkeypatch.context() as patch:
            patch.setattr(file.FileStore, "_append", lambda self, file: None)
            patch.setattr(file.FileStore, "_rewrite", lambda self: None)
            project.timed()

        with pytest.raises(ledger.Fault):
            project.check()
