import shlex
import sys
import tomllib
from pathlib import Path

import pytest

import dent8
from dent8.extras import install_command, needing

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize(("extra", "packages"), PROJECT["optional-dependencies"].items())
def test_the_command_installs_the_extras_packages_here_and_never_names_dent8(extra, packages):
    words = shlex.split(install_command(extra))

    assert words == [sys.executable, "-m", "pip", "install", *packages]


def test_an_environment_with_no_pip_gets_the_command_for_uv(monkeypatch):
    monkeypatch.setitem(sys.modules, "pip", None)

    words = shlex.split(install_command("keychain"))

    assert words == ["uv", "pip", "install", "--python", sys.executable, "keyring>=25"]


def test_a_missing_extra_is_both_a_refusal_and_an_import_error():
    with pytest.raises(ImportError) as raised, needing("parquet"):
        import no_such_package  # noqa: F401

    assert isinstance(raised.value, dent8.Refused) and raised.value.code == "missing-extra"
    assert install_command("parquet") in str(raised.value)
