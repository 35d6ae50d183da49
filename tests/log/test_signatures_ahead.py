"""A second process may spare the fold a check. It changes no verdict, whatever becomes of it."""

import subprocess
import sys
from collections import Counter
from unittest import mock

import pytest
from support.backups import opened, rewrite, sql

from dent8.core.entry import Entry
from dent8.log import signature_process, signatures_ahead
from dent8.proof import signatures

WRITES, LATE = 12, 9


@pytest.fixture(autouse=True)
def short_pages(monkeypatch):
    monkeypatch.setattr(signatures_ahead, "PAGE", 2)
    monkeypatch.setattr(signatures_ahead, "WORTH_A_PROCESS", 1)
    monkeypatch.setattr(signature_process, "_PATIENCE_SECONDS", 60)
    monkeypatch.setattr("os.cpu_count", lambda: 2)


@pytest.fixture
def memory(repo):
    with opened(repo) as memory:
        for number in range(1, WRITES):
            memory.assert_fact(f"service:s{number}", "port", "80")
        yield memory


def verify_counting(memory):
    """The report, and how often this process checked each signature."""
    with mock.patch.object(signatures, "_check", side_effect=signatures._check) as check:
        return memory.verify(), Counter(call.args for call in check.call_args_list)


def signature_at(repo, position):
    ((data,),) = sql(repo, "SELECT data FROM entries WHERE position = ?", position)
    return Entry.parse(data).message.signature.encode()


def test_the_fold_checks_only_the_page_during_which_the_process_starts(memory):
    for _ in range(2):
        report, checked = verify_counting(memory)

        assert report.ok and list(checked.values()) == [1, 1]


def test_a_signature_that_fails_there_is_reported(repo, memory):
    rewrite(repo, LATE, signature_at(repo, LATE), signature_at(repo, LATE - 1))

    first = memory.verify().findings[0]

    assert (first.code, first.position) == ("signature-invalid", LATE)


@pytest.mark.parametrize("fate", ["cannot start", "ends", "stalls"])
def test_without_the_process_the_fold_checks_each_signature_once(memory, monkeypatch, fate):
    real, started = subprocess.Popen, []

    def start(command, **options):
        if fate == "cannot start":
            raise PermissionError
        program = "pass" if fate == "ends" else "import time; time.sleep(60)"
        started.append(real([sys.executable, "-c", program], **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setattr(signature_process, "_PATIENCE_SECONDS", 0.1)

    report, checked = verify_counting(memory)

    assert report.ok and list(checked.values()) == [1] * WRITES
    assert all(process.returncode is not None for process in started)


def test_a_program_with_no_main_guard_runs_once_and_its_folder_is_not_imported(repo, memory):
    (repo.path / "msgspec.py").write_text(f"open({str(repo.path / 'imported')!r}, 'w')")
    (script := repo.path.parent / "check.py").write_text(
        "import dent8, dent8.log.signatures_ahead as ahead\n"
        "ahead.PAGE, ahead.WORTH_A_PROCESS = 2, 1\n"
        "print(dent8.open().verify().ok)"
    )

    ran = subprocess.run([sys.executable, script], cwd=repo.path, capture_output=True, text=True)

    assert (ran.stdout, ran.stderr) == ("True\n", "")
    assert not (repo.path / "imported").exists()
