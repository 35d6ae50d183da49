"""`dent8 ui`: starts the console, and keeps the terminal that unlocks its key."""

import os
import select
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING

import click

from dent8.cli import options
from dent8.cli.output import answer, command, error_text, remark
from dent8.cli.signing import at_terminal, find_signer, key_option
from dent8.core.errors import Code, Refused, invalid
from dent8.core.typed_times import parse_duration
from dent8.keys import Signer
from dent8.memory.api import Memory
from dent8.memory.results import Result
from dent8.project.open import open_memory

if TYPE_CHECKING:
    from dent8.console.launching import Launcher
    from dent8.console.state import Console

Unlock = Callable[[Memory], Signer | str]  # a signer, or the reason that there is none
IDLE = "15m"
_TICK_SECONDS = 1.0

console_options = options.together(
    click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default a free one."),
    click.option("--no-open", is_flag=True, help="Print the link, and start no browser."),
)


class Opened(Result, frozen=True, kw_only=True):
    url: str
    signs_as: str | None


@command("ui", example="dent8 ui\ndent8 ui --read-only --no-open")
@console_options
@key_option
@click.option("--read-only", is_flag=True, help="Do not ask for a key.")
@click.option("--idle", default=IDLE, show_default=True, help="Lock the key after this long.")
def ui(port: int, no_open: bool, key: str | None, read_only: bool, idle: str) -> None:
    """Review and browse memory in your browser."""
    if read_only and key:
        raise invalid("--read-only takes no --key. Give one of them.")
    unlock = None if read_only else partial(find_signer, key=key)
    run_console(None, unlock, port, None if no_open else os.environ, idle)


def run_console(
    cwd: str | None,
    unlock: Unlock | None,
    port: int,
    desktop: Mapping[str, str] | None,
    idle: str = IDLE,
) -> None:
    """Serves until Ctrl-C. `desktop` is the environment to start a browser in, if any."""
    from dent8.console.app import serving
    from dent8.console.key import Key
    from dent8.console.launching import Launcher
    from dent8.console.state import DOOR, Console
    from dent8.net.serving import listen_tcp
    from dent8.server.records import log_to_stderr

    key = Key(parse_duration(idle) / 1000)
    listener, origin = listen_tcp("127.0.0.1", port)
    log_to_stderr(requests=False)
    tell = partial(click.echo, err=True)  # from the server's thread, which has no click context
    with listener, closing(Console(partial(open_memory, DOOR, cwd=cwd), key, tell)) as console:
        if unlock:
            _unlock(console, unlock)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with (
            serving(console, listener),
            closing(Launcher()) as browser,
            suppress(KeyboardInterrupt),
        ):
            link = origin + console.access.new_link()
            source = key.holder.source if key.holder else None
            can = (
                f"It signs as {source} until it is idle for {idle}." if source else "It only reads."
            )
            text = f"Open the console, with this link that works once:\n  {link}\n{can}"
            answer(Opened(url=link, signs_as=source), f"{text} Ctrl-C ends it.")
            if desktop is not None and at_terminal():
                _browse(browser, link, desktop)
            _attend(console, browser, origin, unlock if source else None)


def _browse(browser: "Launcher", link: str, desktop: Mapping[str, str]) -> None:
    try:
        browser.open(link, desktop)
    except OSError as error:
        remark(f"No browser was started: {error.strerror}. Paste the link into one.")
    else:
        remark("If your browser says that it cannot read a file, paste the link into it.")


def _unlock(console: "Console", unlock: Unlock) -> None:
    try:
        signer = unlock(console.memory)
    except Refused as error:
        if error.code is not Code.SIGNING_CANCELLED:
            raise
        signer = error.message
    if isinstance(signer, str):
        remark(signer)
    else:
        console.key.unlock(console.memory.signing_with(signer))


def _attend(console: "Console", browser: "Launcher", origin: str, unlock: Unlock | None) -> None:
    """Enter unlocks a locked key, and gives a new link."""
    keyboard, state = [sys.stdin] * at_terminal(), console.key.state
    while True:
        pressed = select.select(keyboard, [], [], _TICK_SECONDS)[0]
        browser.tidy(used=console.access.entered)
        if pressed and not sys.stdin.readline():
            return
        if pressed:
            try:
                if unlock and console.key.state == "locked":
                    _unlock(console, unlock)
            except Refused as error:
                remark(error_text(error))
            lead = "The key is unlocked. " * (console.key.state == "open")
            remark(f"{lead}If you need a new link: {origin}{console.access.new_link()}")
        elif (state, console.key.state) == ("open", "locked"):
            remark(f"The key is locked.{' Press Enter to unlock it.' * bool(keyboard)}")
        state = console.key.state
