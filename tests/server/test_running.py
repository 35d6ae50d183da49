"""The daemon under one OS user, and clients under others."""

import json
import os
import pwd
import subprocess
import sys
from pathlib import Path

import pytest
from support.server import Hosted, Server

AS_USER = (sys.executable, str(Path(__file__).with_name("as_user.py")))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run processes as other users")
def test_a_listed_user_writes_notes_but_cannot_open_the_store_and_others_are_turned_away(home):
    daemon, agent, stranger = (pwd.getpwnam(name).pw_uid for name in ("nobody", "daemon", "bin"))
    server = Server("--allow-user", "daemon", "--allow-user", "0", command=(*AS_USER, str(daemon)))
    os.chown(server.folder, daemon, daemon)
    server.folder.chmod(0o755)

    def remembers(uid, **env):
        """In a folder that was attached for that user, under a home of their own."""
        (folder := server.folder / f"home{uid}").mkdir(exist_ok=True)
        here = {"cwd": folder, "env": {"HOME": str(folder)}, "capture_output": True, "text": True}
        attach = ("init", "--project", hosted.project, "--store", server.unix)
        subprocess.run([sys.executable, "-m", "dent8", *attach], check=True, **here)
        subprocess.run(["chown", "-R", str(uid), folder], check=True)
        here["env"] |= env
        ran = subprocess.run([*AS_USER, str(uid), "remember", "A note", "-o", "json"], **here)
        assert ran.stdout, ran.stderr
        return json.loads(ran.stdout)

    with server:
        hosted = Hosted(server, home / "shop")
        store = server.store(hosted.project)

        assert remembers(agent)["accepted"]
        assert remembers(agent, DENT8_STORE_URL=f"sqlite:{store}")["code"] == "store-unavailable"
        assert subprocess.run(["cat", store], user=agent, capture_output=True).returncode == 1
        assert remembers(stranger)["code"] == "access-denied"

        assert store.stat().st_uid == daemon
        assert [fact["source"] for fact in hosted.repo.json("facts")["facts"]] == ["source:agent"]
