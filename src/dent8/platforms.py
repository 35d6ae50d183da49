"""Where dent8 runs. It needs Unix's file locks, modes and sockets, which Windows has under WSL."""

import sys

NEEDS_WSL = "dent8 does not run on Windows itself. Install and run it inside WSL: `wsl --install`."


def require_unix() -> None:
    """For the library's ways in, before they import a module that Windows lacks."""
    if sys.platform == "win32":
        raise ImportError(NEEDS_WSL)
