import os
import shutil
import subprocess

import pytest

from dent8.git import run_git


@pytest.fixture
def folder(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path / "shop"], check=True)
    (tmp_path / "shop/AGENTS.md").write_text("Use pnpm.\n")
    subprocess.run(["git", "add", "."], cwd=tmp_path / "shop", check=True)
    return tmp_path / "shop"


def configure(folder, name, value):
    subprocess.run(["git", "config", name, value], cwd=folder, check=True)


def test_looking_at_a_repository_starts_no_program_that_its_settings_name(folder):
    configure(folder, "core.fsmonitor", f"touch {folder}/ran; false")

    listed = run_git(str(folder), "ls-files", "--others", "--cached")

    assert listed.out == b"AGENTS.md\n" and not (folder / "ran").exists()
    subprocess.run(["git", "ls-files", "--others", "--cached"], cwd=folder, check=True)
    assert (folder / "ran").exists()


def test_inside_another_repositorys_hook_git_works_on_the_folder_that_is_named(folder, monkeypatch):
    subprocess.run(["git", "init", "--quiet", folder.parent / "blog"], check=True)
    monkeypatch.setenv("GIT_DIR", str(folder.parent / "blog/.git"))

    assert run_git(str(folder), "ls-files").out == b"AGENTS.md\n"


def test_no_remote_is_reached_unless_that_is_asked_for(folder):
    assert not run_git(str(folder), "ls-remote", folder.as_uri()).ok
    assert run_git(str(folder), "ls-remote", folder.as_uri(), online=True).ok


@pytest.mark.parametrize("script", ["sleep 600", "trap '' TERM; sleep 600", "exec >&-; sleep 600"])
def test_a_git_that_hangs_is_ended(folder, monkeypatch, script):
    (folder / "git").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    done = run_git(str(folder), "status", seconds=0.2)

    assert done.cut_short and not done.ok


def test_output_past_the_limit_is_cut_short(folder):
    blob = run_git(str(folder), "hash-object", "-w", "--stdin", given=b"x" * 2**20).out.strip()

    whole = run_git(str(folder), "cat-file", "blob", blob.decode())
    cut = run_git(str(folder), "cat-file", "blob", blob.decode(), largest=1000)

    assert (whole.ok, len(whole.out)) == (True, 2**20)
    assert cut.cut_short and len(cut.out) < 2**20


def test_a_missing_git_is_a_failure_that_says_so(folder, monkeypatch):
    monkeypatch.setenv("PATH", str(folder))

    done = run_git(str(folder), "status")

    assert (done.ok, done.code) == (False, None) and "git cannot be run" in done.said


@pytest.mark.parametrize(("version", "too_old"), [("2.25.1", True), ("2.39.5 (Apple Git)", False)])
def test_an_option_that_an_old_git_lacks_is_put_down_to_its_age(
    folder, tmp_path, monkeypatch, version, too_old
):
    (tmp_path / "git").write_text(
        f'#!/bin/sh\ncase "$*" in *" version") echo "git version {version}";; '
        f'*) exec {shutil.which("git")} "$@";; esac\n'
    )
    (tmp_path / "git").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    said = run_git(str(folder), "fetch", "--an-option-of-later-years").said

    assert said.startswith("dent8 needs git 2.29 or later, and this is 2.25.") is too_old
    assert ("unknown option" in said) is not too_old
