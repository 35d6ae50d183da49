"""Asks a running MCP server which facts are near a prompt in meaning (`mcp/resident.py`).

A hook has no time to load a model, and never does. If no server answers at once, it goes by words.
The answer is ids alone, so all that is told still comes from the catalogs.
"""

import _socket  # `socket` would take longer to import than the answer takes
import os

from dent8 import home

Near = dict[str, float]  # cosines, by short id
_WAIT_SECONDS = 0.25
_START = 300  # characters of a long prompt that are sent, and as many of its end
_MOST_BYTES = 65536


def shortened(prompt: str) -> str:
    """A request comes before or after what was pasted."""
    if len(prompt) > 2 * _START:
        return f"{prompt[:_START]} {prompt[-_START:]}"
    return prompt


def ask_server(project: str, prompt: str) -> Near | None:
    folder = home.listening_folder(project)
    try:
        names = os.listdir(folder)
    except OSError:
        return None
    for name in names:
        try:
            return _ask(folder, name, shortened(prompt))
        except ConnectionRefusedError:
            _remove(os.path.join(folder, name))  # its server was killed
        except (OSError, ValueError):
            return None
    return None


def _ask(folder: str, name: str, prompt: str) -> Near:
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    here = os.getcwd()
    try:
        connection.settimeout(_WAIT_SECONDS)
        os.chdir(folder)  # a socket's path may have only about 100 bytes
        connection.connect(name)
        connection.sendall(prompt.encode(errors="replace"))
        connection.shutdown(_socket.SHUT_WR)
        answer = b""
        while len(answer) < _MOST_BYTES and (piece := connection.recv(_MOST_BYTES)):
            answer += piece
    finally:
        connection.close()
        os.chdir(here)
    words = answer.decode().split()
    return dict(zip(words[::2], map(float, words[1::2]), strict=True))


def _remove(path: str) -> None:
    try:
        os.remove(path)
    except OSError:
        return  # another hook has, or a sandbox forbids it
