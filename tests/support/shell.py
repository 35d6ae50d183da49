"""Runs the real command line in a git repository, as a user with no terminal would."""

import contextlib
import io
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from dent8.cli.main import run
from dent8.keys import create_key


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Repo:
    """`repo("explain", ...)` runs in this process, which is quick; `repo.process` starts one."""

    def __init__(self, path, key=None):
        self.path = Path(path)
        self.key = key and str(key)

    @classmethod
    def made(cls, path):
        """A new repository and a key beside it, with no dent8 project yet."""
        subprocess.run(["git", "init", "-q", str(path)], check=True)
        create_key(key := f"{path}.key", None)
        return cls(path, key)

    def __call__(self, *arguments, stdin=""):
        streams = [
            io.TextIOWrapper(io.BytesIO(data), "utf-8") for data in (stdin.encode(), b"", b"")
        ]
        swapped = dict(zip(("stdin", "stdout", "stderr"), streams, strict=True))
        with contextlib.chdir(self.path), mock.patch.multiple(sys, **swapped):
            code = run([str(argument) for argument in arguments])
        for stream in streams[1:]:
            stream.flush()
        return Ran(code, *(stream.buffer.getvalue().decode() for stream in streams[1:]))

    def signed(self, *arguments, **options):
        return self(*arguments, "--key", self.key, **options)

    def json(self, *arguments, **options):
        return self(*arguments, "--output", "json", **options).json

    def process(self, *arguments, **options):
        command = ["dent8", *map(str, arguments)]
        options.setdefault("input", "")
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True, **options)
        return Ran(done.returncode, done.stdout, done.stderr)

    def git(self, *arguments):
        return subprocess.check_output(["git", *map(str, arguments)], cwd=self.path, text=True)

    @property
    def project(self):
        return self.git("config", "dent8.project").strip()

    @property
    def database(self):
        from dent8.store.urls import default_url

        return Path(default_url(self.project).removeprefix("sqlite:"))
