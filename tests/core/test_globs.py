"""Globs match as git's own do, and one that cannot mean what was meant is refused."""

import subprocess

import pytest
from support.world import refusal

from dent8.core.globs import branch_matches, escaped, folder_matches, path_matches
from dent8.core.typed_globs import branch_globs, path_globs

GLOBS = r"""
    api api/ /api api/** api/* api/*.py api/**/*.py **/tests **/tests/** *.py /*.py a?i/v1 **
    *.test.ts api/**/v1/ docs/*/ [a-c]pi [!a]*.py [^a]*.py app/\[id\]/** web/**/b*/ *a*a*.md a**i
    */v1/* Makefile .github/ **/*.py api/v1/a.py
""".split()  # noqa: SIM905
FILES = """
    a.py b.py api/a.py api/v1/a.py api/v1/deep/b.txt api/x/v1/c.md web/api/z.ts web/api.test.ts
    web/x/big/y.ts tests/t.py web/tests/u.ts docs/a/b.md docs/c.md app/[id]/page.tsx app/i/page.tsx
    banana.md Makefile web/Makefile .github/ci.yml lib/api apix/a.txt
""".split()  # noqa: SIM905


@pytest.mark.parametrize("glob", GLOBS)
def test_a_path_glob_matches_the_files_that_git_would_ignore(tmp_path, glob):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    for name in FILES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    listing = ["git", "ls-files", "--others", "--ignored", f"--exclude={glob}"]

    ignored = subprocess.check_output(listing, cwd=tmp_path, text=True).split()

    assert ignored
    assert {name for name in FILES if path_matches(path_globs(glob), name)} == set(ignored)


def test_a_later_glob_can_take_files_away():
    globs = ["api/", "!api/tests/", "api/tests/conftest.py"]

    assert path_matches(globs, "api/a.py") and path_matches(globs, "api/tests/conftest.py")
    assert not path_matches(globs, "api/tests/test_a.py")


@pytest.mark.parametrize(
    ("globs", "inside", "outside"),
    [
        ("pkg/api", "pkg/api pkg/api/src", "pkg pkg/web"),
        ("pkg/api/**", "pkg/api pkg/api/src", "pkg pkg/api2"),
        ("pkg/api/**/*.py", "pkg/api pkg/api/src", "pkg"),
        ("pkg/api/*.py", "pkg/api", "pkg/api/src"),
        ("**/tests/**", "tests pkg/tests/deep", "pkg"),
        ("*.py", "", "pkg"),
        ("pkg/api/Dockerfile", "", "pkg/api"),
        ("api/** !api/**/*.test.ts !api/old/**", "api api/src", "api/old"),
    ],
)
def test_a_start_is_inside_the_folder_that_a_glob_is_about(globs, inside, outside):
    for folder in ["", *inside.split(), *outside.split()]:
        assert folder_matches(globs.split(), folder) == (folder in inside.split()), folder


def test_no_glob_makes_matching_slow():
    assert not path_matches(["**/" * 100 + "b", "*a" * 200 + "*b?"], "/".join(["a" * 200] * 4))


def test_a_folders_own_name_can_be_spelt_as_a_glob():
    assert path_matches(path_globs(escaped("app/[id]/{a,b}")), "app/[id]/{a,b}/page.tsx")


def test_a_branch_glob_has_gits_meaning_and_a_detached_head_matches_none():
    assert branch_matches(branch_globs("refs/heads/release/*"), "release/2/hotfix")
    assert not branch_matches(["release"], "release/2")
    assert not branch_matches(["*"], None)


def test_a_full_path_and_a_leading_dot_start_at_the_root():
    assert path_globs([" ./api/ ", "/work/shop/api/", "!./api/x"], "/work/shop") == (
        "/api/",
        "!/api/x",
    )


@pytest.mark.parametrize(
    ("glob", "cause"),
    [
        ("", "is empty"),
        ("api/[a", "not closed"),
        ("../other/**", "leaves the repository"),
        ("~/code", "leaves the repository"),
        ("api\\tests", "backslash"),
        ("api\\", "backslash"),
        ("*.{ts,tsx}", "is a list"),
        ("api/**,web/**", "is a list"),
        ("api//x", "empty step"),
        (".", "whole repository"),
        ("!api", "only leaves files out"),
        ("#api", "comment"),
        ("a\nb", "does not show"),
        ("a\u200bb", "does not show"),
        ("x" * 501, "over 500"),
    ],
)
def test_a_bad_path_glob_is_refused_by_name(glob, cause):
    refused = refusal(path_globs, ["src", glob][glob.startswith("!") :])

    assert refused.code == "invalid-argument"
    assert cause in refused.message and f"glob '{glob[:1]}" in refused.message


@pytest.mark.parametrize("glob", ["release 2", "a..b", "!main", "main/", "[x", ""])
def test_a_bad_branch_glob_is_refused_by_name(glob):
    assert f"The branch glob '{glob}'" in refusal(branch_globs, glob).message
