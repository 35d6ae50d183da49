"""The frameworks run with telemetry and tracing off. A test that reaches for a network fails."""

import os
import socket
import tempfile

import pytest

_MEM0_HOME = tempfile.TemporaryDirectory()
QUIET = {
    "MEM0_TELEMETRY": "False",
    "MEM0_DIR": _MEM0_HOME.name,
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "HF_HUB_OFFLINE": "1",
}
os.environ.update(QUIET)  # Mem0 reads its own when it is imported


def pytest_unconfigure():
    _MEM0_HOME.cleanup()


@pytest.fixture(autouse=True)
def offline(home, monkeypatch):
    for name, value in QUIET.items():
        monkeypatch.setenv(name, value)
    tried = []

    def refuse(*arguments, **options):
        tried.append(arguments)
        raise OSError("These tests use no network.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    yield
    assert not tried
