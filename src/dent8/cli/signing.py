"""When the command line signs. Running `dent8` is never enough to get a signature."""

import os
import sys
from collections.abc import Callable, Container
from contextlib import suppress
from functools import partial
from typing import TypeVar

import click

from dent8 import home
from dent8.cli.me_option import founds_personal, means_personal
from dent8.cli.output import Cancelled, foretell, remark
from dent8.core.admission import NO_PERSONAL_NOTES
from dent8.core.errors import Code, Refused
from dent8.core.hidden import visible
from dent8.core.scope import Scope
from dent8.core.times import DAY, show_time
from dent8.keys import Signer, agent_marker, load_signer, protection
from dent8.log.append import Door
from dent8.memory.api import Memory, caller_of
from dent8.memory.post.person import note_signer
from dent8.memory.results import Effects
from dent8.project.binding import noted
from dent8.project.open import open_memory

T = TypeVar("T")
CLI = Door("cli")
_LONG_GAP = 14 * DAY
_NO_PROJECT_KEY = "You have no key for this project here. Name one with --key."
_NO_PERSONAL_KEY = "You have no key here. Name one with --key, or make one with `dent8 init --me`."

key_option = click.option(
    "--key",
    metavar="PATH",
    help="Sign with this OpenSSH key, .pub file (ssh-agent) or keychain:ACCOUNT. Also DENT8_KEY.",
)


def opened(door: Door = CLI) -> Memory:
    """The memory that the command means, with no key. It is closed when the command ends."""
    if means_personal():
        return opened_personal(door)
    return opened_project(door)


def opened_project(door: Door = CLI) -> Memory:
    return announcing(click.get_current_context().with_resource(open_memory(door)))


def opened_personal(door: Door = CLI) -> Memory:
    from dent8.project import mine

    memory = mine.open_personal(door)
    if memory is None:
        raise mine.none_yet()
    return announcing(click.get_current_context().with_resource(memory))


def announcing(memory: Memory, agreed: Container[tuple[str, Scope]] = ()) -> Memory:
    """Says what each signed write does to the brief, before it is signed.

    `agreed` are narrowings that the person has seen and answered: a fact's id and its new scope.
    """
    if why_no_person() is None:
        return memory.announcing(foretell, partial(_ask_if_it_narrows, agreed))
    return memory.announcing(foretell)


def _ask_if_it_narrows(agreed: Container[tuple[str, Scope]], effects: Effects) -> None:
    foretell(effects)
    is_news = any((one.fact.fact_id, one.scope) not in agreed for one in effects.narrowed)
    if is_news:
        require_yes("Sign that?", default=True)


def signed(key: str | None, memory: Memory | None = None) -> Memory:
    """That memory under a key, for a command that can do nothing without one."""
    if memory is None and founds_personal():
        return signed_personal(key)
    memory = memory or opened()
    signer = find_signer(memory, key)
    if isinstance(signer, str):
        with caller_of(memory).counting_refusals():
            raise Refused(Code.UNAUTHENTICATED_WRITE, f"This needs a signature. {signer}")
    return memory.signing_with(signer)


def signed_personal(
    key: str | None, door: Door = CLI, unlocked: Signer | None = None, ignore_named: bool = False
) -> Memory:
    """Personal memory under a key, made if there is none. `unlocked` is that key, if it is open."""
    from dent8.project import mine

    named = None if ignore_named else named_key(key)
    reference = named or mine.persons_key()
    if home.personal_project() and reference and (named or why_no_person() is None):
        mine.require_enrolled(opened_personal(door), reference)
    try:
        signer = unlocked or _unlock(named, reference, _NO_PERSONAL_KEY)
    except Refused as error:
        if error.code is not Code.SIGNING_CANCELLED:
            raise
        raise Refused(error.code, f"{NO_PERSONAL_NOTES.message} {error.message}") from None
    if isinstance(signer, str):
        raise Refused(NO_PERSONAL_NOTES.code, f"{NO_PERSONAL_NOTES.message} {signer}")
    if not home.personal_project():
        source = click.get_current_context().params.get("source")
        if mine.found_personal(signer, source, reference):
            where = visible(mine.store_path(home.personal_project()))
            remark(f"Started your personal memory in {where}, with the key {visible(reference)}.")
    return opened_personal(door).signing_with(signer)


def signed_or_noted(key: str | None, authority: str | None, write: Callable[[Memory], T]) -> T:
    """Signs a write if it may. If not, or if the person cancels, writes a note and says so."""
    if means_personal():
        if authority in ("low", "unknown"):
            raise Refused.of(NO_PERSONAL_NOTES)
        if not founds_personal():
            opened_personal()  # which says so, if there is none
        return write(signed_personal(key))
    memory = opened()
    if authority in ("low", "unknown") and not named_key(key):
        return write(memory)
    try:
        signer = find_signer(memory, key)
        if not isinstance(signer, str):
            return write(memory.signing_with(signer))
    except Refused as error:
        if error.code is not Code.SIGNING_CANCELLED or authority:
            raise
        signer = "Signing was cancelled."
    try:
        result = write(memory)
    except Refused as error:
        if error.code is Code.INSUFFICIENT_AUTHORITY and not agent_marker(os.environ):
            remark(f"Not signed. {signer}")
        raise
    remark(f"Not signed. {signer}")
    return result


def find_signer(memory: Memory, key: str | None) -> Signer | str:
    """A signer, or the reason that there is none."""
    if why_no_person() is None:
        _show_date_after_a_gap(memory)
    named = named_key(key)
    if memory.location is None and memory.project_id == home.personal_project():
        from dent8.project import mine

        if named:
            mine.require_enrolled(memory, named)
        return _unlock(named, mine.persons_key(), _NO_PERSONAL_KEY)
    signer = _unlock(named, noted(memory.project_id, "key"), _NO_PROJECT_KEY)
    if not isinstance(signer, str):
        note_signer(memory.project_id, signer)
    return signer


def _unlock(named: str | None, reference: str, without_one: str) -> Signer | str:
    """The key that was named; or, for a person alone, their own at `reference`."""
    if named:
        return load_signer(named, ask_passphrase if at_terminal() else None)
    if absent := why_no_person():
        return f"{absent}, so no key was looked for. A person can name theirs with --key."
    if not reference:
        return without_one
    # A passphrase or a touch is the unlock. Any other key has none, so the person is asked.
    if protection(reference) not in ("passphrase", "hardware") and not confirm(
        f"Sign with {visible(reference)}?", default=True
    ):
        raise Refused(Code.SIGNING_CANCELLED, "Signing was cancelled.")
    return load_signer(reference, ask_passphrase)


def _show_date_after_a_gap(memory: Memory) -> None:
    """With no other clock at hand, only a person can tell a quiet project from a wrong date."""
    from dent8.memory.status import log_status

    with suppress(Refused):
        status = log_status(caller_of(memory))
        gap = status.now - status.last_trusted_at
        if gap > _LONG_GAP:
            remark(
                f"This will be dated {show_time(status.now)}, {gap // DAY:,} days after the last "
                "signed write. If that date is wrong, cancel and set the clock."
            )


def named_key(key: str | None) -> str | None:
    return key or os.environ.get("DENT8_KEY") or None


def at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def why_no_person() -> str | None:
    if marker := agent_marker(os.environ):
        return f"{marker} marks this as an agent's shell"
    return None if at_terminal() else "There is no terminal"


def ask_passphrase(prompt: str) -> str:
    import getpass

    try:
        return getpass.getpass(f"{visible(prompt)}: ")
    except (KeyboardInterrupt, EOFError):
        click.echo(err=True)
        raise Refused(Code.SIGNING_CANCELLED, "Signing was cancelled.") from None


def require_yes(
    question: str, outcome: str = "Nothing was written.", default: bool = False
) -> None:
    """`outcome` is what the person is told if they say no."""
    if not confirm(question, default):
        raise Cancelled(outcome)


def confirm(question: str, default: bool = False) -> bool:
    try:
        return click.confirm(question, default=default, err=True)
    except click.Abort:
        click.echo(err=True)
        return False
