"""A repository that git refuses, since another user owns it."""

import os
import re
import subprocess

from support.shell import Repo

from dent8.home import project_folder


def test_init_makes_nothing_and_gives_the_command_that_lets_git_in(home, monkeypatch):
    repo = Repo.made(home / "our shop")
    if os.geteuid() == 0:
        os.chown(repo.path, 65534, 65534)
    else:
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")

    refused = repo.signed("init", "-o", "json").json["message"]

    assert "another user owns it" in refused
    assert not os.path.exists(os.path.dirname(project_folder("any")))
    subprocess.run(re.search("`(.*)`", refused)[1], shell=True, check=True)
    assert repo.signed("init").code == 0
