"""Starts a browser on the console's link, without showing the link to anyone else.

Every user of a machine can read every command line, and whoever opens the link first can sign. So
the browser is given the path of a page that redirects to the link. The page is in the folder of
keys, which other users cannot enter and the guard keeps agents out of, and it stays only as long
as a browser needs to start.
"""

import html
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from dent8 import home
from dent8.disk import write_whole
from dent8.keys.environment import without_credentials

PAGE_SECONDS = 60
_PAGE = """<!doctype html>
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={link}">
<title>dent8</title>
<p><a href="{link}">Open the console</a></p>
"""


class Launcher:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._until = 0.0
        self.page = Path(home.config_folder(), f"console-{os.urandom(8).hex()}.html")

    def open(self, link: str, environment: Mapping[str, str]) -> None:
        """Raises `OSError` if the page cannot be written."""
        self.page.parent.mkdir(0o700, parents=True, exist_ok=True)
        write_whole(str(self.page), _PAGE.format(link=html.escape(link)).encode())
        self._until = self._clock() + PAGE_SECONDS
        subprocess.Popen(
            [sys.executable, "-I", "-m", "webbrowser", "-t", self.page.as_uri()],
            env=without_credentials(environment),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # so that no browser takes this terminal or ends with it
        )

    def tidy(self, used: bool) -> None:
        """Removes the page once the link has been used, or the browser has had its time."""
        if self._until and (used or self._clock() >= self._until):
            self.close()

    def close(self) -> None:
        self._until = 0.0
        with suppress(OSError):
            self.page.unlink()
