"""Optional dependencies: a feature that lacks one answers with the command that installs it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from dent8.core.errors import Code, Refused

DISTRIBUTION = "dent8-firewall"


class MissingExtra(Refused, ImportError):
    """A refusal to every door, and an ImportError to code that imports an adapter."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Wraps the imports that an extra provides."""
    try:
        yield
    except ImportError as error:
        message = f"This needs dent8's `{extra}` extra. Install it with: {install_command(extra)}"
        raise MissingExtra(Code.MISSING_EXTRA, message) from error


def install_command(extra: str) -> str:
    """Installs into the very environment that is running, which may be pipx's or uv's own.

    It names the extra's packages and never dent8, since no index holds this project: whatever
    answered to its name there would be someone else's code.
    """
    import shlex
    from importlib.metadata import requires
    from importlib.util import find_spec

    marked = (line.replace('"', "'").partition(";") for line in requires(DISTRIBUTION) or ())
    packages = [name.strip() for name, _, marker in marked if f"extra == '{extra}'" in marker]
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *packages])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *packages])
