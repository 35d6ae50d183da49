"""Stems are stored, so they depend on nothing but the stemmer that the index names."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


def python(code, **variables):
    command = [sys.executable, "-c", f"import sys\n{code}"]
    return subprocess.check_output(command, env=os.environ | variables, text=True).strip()


@pytest.fixture
def other_release(home):
    """The environment of a machine whose snowballstemmer keeps four letters of every word."""
    copy = home / "packages/snowballstemmer"
    shutil.copytree(Path(find_spec("snowballstemmer").origin).parent, copy)
    with open(copy / "english_stemmer.py", "a") as source:
        source.write("\nEnglishStemmer.stemWord = lambda self, word: word[:4]\n")
    return os.environ | {"PYTHONPATH": str(copy.parent)}


def test_another_release_of_the_stemmer_rebuilds_the_index_and_finds_no_damage(repo, other_release):
    repo("remember", "Migrations run at night")

    for environment in (other_release, os.environ):
        assert repo.process("verify", env=environment).code == 0
        assert "at night" in repo.process("search", "migrating", env=environment).out
        assert repo.process("verify", env=environment).code == 0

    assert "at night" in repo.process("search", "migraine", env=other_release).out
    assert "at night" not in repo("search", "migraine").out


def test_pystemmer_is_never_used(home):
    (home / "Stemmer.py").write_text("raise SystemExit('PyStemmer was imported')")
    code = "from dent8.log.stems import english_stem\nprint(english_stem('retries'))"

    assert python(code, PYTHONPATH=str(home)) == "retri"


def test_only_english_is_loaded_and_only_for_the_first_word():
    code = """
from dent8.log.stems import english_stem, stemmer_version
def languages():
    return [name.partition(".")[2] for name in sys.modules if name.endswith("_stemmer")]
stemmer_version()
before = languages()
english_stem("retries")
print(before, languages())
"""

    assert python(code) == "[] ['english_stemmer']"


def test_a_program_that_imports_dent8_still_has_the_whole_library():
    code = """
from dent8.log.stems import english_stem
english_stem("retries")
import snowballstemmer
print(snowballstemmer.stemmer("french").stemWord("maisons"))
"""

    assert python(code) == "maison"
