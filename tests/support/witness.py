"""A witness in a process of its own, with its own folder."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

from support.shell import Repo


class Served:
    def __init__(self, folder, url, key):
        self.folder, self.url, self.key = folder, url, key

    def __call__(self, *arguments):
        """One of its operator's commands."""
        return Repo(self.folder).json("witness", *arguments, "--dir", self.folder)

    def watches(self, repo, *options):
        added = repo.signed("witness", "add", self.url, self.key, *options, "-o", "json").json
        self("add-log", added["log_key"])
        return repo.json("witness", "send")

    def size(self, repo):
        logs = self("logs")["logs"]
        return max(log["size"] for log in logs if repo.project in log["origin"])


@contextmanager
def serving(folder, cwd=None):
    command = ["dent8", "witness", "serve", "--dir", folder, "--port", "0", "-o", "json"]
    # Outside a project it is given nothing of the shell that started the tests.
    bare = {"HOME": str(folder.parent), "PATH": os.path.dirname(sys.executable)}
    place = {"cwd": cwd} if cwd else {"cwd": folder.parent, "env": bare}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **place) as process:
        try:
            ready = json.loads(process.stdout.readline())
            yield Served(folder, ready["url"], ready["key"])
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
