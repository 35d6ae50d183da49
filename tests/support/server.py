"""`dent8 serve` as a real process with folders of its own, and plain HTTP to talk to it."""

import http.client
import json
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from support.shell import Repo

import dent8
from dent8.keys import load_signer


class Server:
    """It listens on a socket and on a port, and keeps both when it is started again."""

    def __init__(self, *options, command=(sys.executable, "-m", "dent8"), env=None):
        self.folder = Path(tempfile.mkdtemp(prefix="srv", dir="/tmp"))
        self.socket = str(self.folder / "s")
        self.unix, self.port = f"unix:{self.socket}", 0
        self._command, self._options, self._env = command, options, env or {}
        self.process = None

    def start(self):
        listen = ("--socket", self.socket, "--port", str(self.port), "-o", "json")
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                [*self._command, "serve", *listen, *self._options],
                env={"HOME": str(self.folder), "LANG": "C.UTF-8", **self._env},
                cwd=self.folder,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        with self.process.stdout as out:
            ready = json.loads(out.readline() or "{}")
        assert "urls" in ready, f"{ready}\n{self.log}"
        self.http = ready["urls"][1]
        self.port = int(self.http.rpartition(":")[2])
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()
        shutil.rmtree(self.folder)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def store(self, project):
        return self.folder / ".local/share/dent8" / project / "memory.db"

    def connect(self, unix=False):
        link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        if unix:
            link.sock = socket.socket(socket.AF_UNIX)
            link.sock.connect(self.socket)
        return link

    def ask(self, method, path, body=None, token=None, unix=False, **headers):
        """The status, and the reply: parsed if it is JSON."""
        if token:
            headers["authorization"] = f"Bearer {token}"
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        link = self.connect(unix)
        try:
            link.request(method, path, data, headers)
            response = link.getresponse()
            text = response.read().decode()
        finally:
            link.close()
        is_json = "json" in response.getheader("content-type", "")
        return response.status, json.loads(text) if is_json else text


class Hosted:
    """A repository whose project was founded on a server's socket."""

    def __init__(self, server, path):
        self.server, self.repo = server, Repo.made(path)
        founded = self.repo.signed("init", "--store", server.unix)
        assert founded.code == 0, founded
        self.project = self.repo.project
        self.path = f"/v1/projects/{self.project}"

    def open(self, signed=False):
        return dent8.open(load_signer(self.repo.key) if signed else None, cwd=self.repo.path)

    def token(self, source="source:ci", *options):
        made = self.repo.signed("token", "create", source, *options)
        assert made.code == 0, made
        return made.out.strip()

    def call(self, tool, token, **arguments):
        return self.server.ask("POST", f"{self.path}/{tool}", arguments, token)

    def use_http(self, monkeypatch, token, url=None):
        monkeypatch.setenv("DENT8_STORE_URL", url or self.server.http)
        monkeypatch.setenv("DENT8_TOKEN", token)
