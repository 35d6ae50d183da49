"""The user's content scanner: one process for each request, and no verdict means no write.

The scanner is given one line of JSON, and prints `allow`, `taint` or `reject` in another. Its
command comes from the environment and never from the log, so that a log cannot run code. It is not
relied on to behave: its time and output are bounded, and its reason is cleaned before it is shown.
"""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Literal

import msgspec

from dent8.core.errors import Code, Refused, invalid
from dent8.core.hidden import visible
from dent8.core.secrets import find_secret
from dent8.keys.environment import without_credentials

PROTOCOL = "dent8.content-check/1"
DEFAULT_TIMEOUT_MS = 5000
MAX_TIMEOUT_MS = 3_600_000
MAX_OUTPUT = 1 << 20
MAX_REASON = 256


class _Answer(msgspec.Struct, frozen=True):
    verdict: Literal["allow", "reject", "taint"]
    reason: str | None = None


class _NoVerdict(Exception):
    """What the scanner did instead of answering."""


class Scanner(msgspec.Struct, frozen=True):
    argv: tuple[str, ...]
    timeout_ms: int = DEFAULT_TIMEOUT_MS

    @classmethod
    def from_environment(cls, environ: Mapping[str, str]) -> "Scanner | None":
        """The scanner that the environment names. A setting that cannot be read is refused."""
        listed = environ.get("DENT8_CONTENT_CHECK_ARGV", "").strip()
        line = environ.get("DENT8_CONTENT_CHECK", "").strip()
        if listed:
            argv = _listed_command(listed)
        elif line:
            argv = _split_command(line)
        else:
            return None
        return cls(argv, _timeout(environ.get("DENT8_CONTENT_CHECK_TIMEOUT_MS", "").strip()))

    @property
    def name(self) -> str:
        """The program alone, because its arguments may hold a credential."""
        return _fit_to_keep(os.path.basename(self.argv[0]))

    def scan(self, request: dict[str, object]) -> str | None:
        """None to allow, or the reason to taint. A rejection or a failure raises `Refused`."""
        line = msgspec.json.encode({**request, "protocol": PROTOCOL}) + b"\n"
        try:
            answer = _answer(self._run(line))
        except _NoVerdict as failure:
            raise Refused(
                Code.CONTENT_REJECTED,
                f"The content scanner {self.name} {failure}, so nothing was written. "
                "Fix the scanner that DENT8_CONTENT_CHECK names, then write again.",
            ) from None
        if answer.verdict == "allow":
            return None
        reason = _fit_to_keep(answer.reason or "") or "no reason given"
        if answer.verdict == "taint":
            return reason
        raise Refused(
            Code.CONTENT_REJECTED,
            f"The content scanner {self.name} rejected the text ({reason}), so nothing was "
            "written. Leave out what it objects to, then write again.",
        )

    def _run(self, request: bytes) -> bytes:
        import signal
        from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired

        deadline = time.monotonic() + self.timeout_ms / 1000
        try:
            # Its stderr is dropped: a scanner that crashes tends to print the text it was given.
            process = Popen(
                self.argv,
                env=without_credentials(os.environ),
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                start_new_session=True,
            )
        except OSError as error:
            raise _NoVerdict(f"could not be started ({error.strerror})") from None
        with process:
            try:
                pipes = process.stdin, process.stdout
                output = _exchange(*filter(None, pipes), request=request, deadline=deadline)
                status = process.wait(deadline - time.monotonic())
            except (TimeoutError, TimeoutExpired):
                raise _NoVerdict(f"timed out after {self.timeout_ms} ms") from None
            finally:
                if process.returncode is None:
                    # macOS answers EPERM for a group whose members have all just exited.
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(process.pid, signal.SIGKILL)
        if status < 0:
            raise _NoVerdict(f"was killed by signal {-status}")
        if status > 0:
            raise _NoVerdict(f"exited with status {status}")
        return output


def _exchange(stdin: IO[bytes], stdout: IO[bytes], *, request: bytes, deadline: float) -> bytes:
    """Like `Popen.communicate`, but with a bound on what is read."""
    import selectors

    unsent, output = memoryview(request), bytearray()
    os.set_blocking(stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(stdin, selectors.EVENT_WRITE)
        selector.register(stdout, selectors.EVENT_READ)
        while selector.get_map():
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                raise TimeoutError
            for key, _ in selector.select(remaining):
                if key.fileobj is stdin:
                    unsent = _send(key.fd, unsent)
                    if not unsent:
                        selector.unregister(stdin)
                        stdin.close()
                    continue
                chunk = os.read(key.fd, 65536)
                output += chunk
                if not chunk:
                    selector.unregister(stdout)
            if len(output) > MAX_OUTPUT:
                raise _NoVerdict("printed more than 1 MiB")
    return bytes(output)


def _send(descriptor: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(descriptor, unsent) :]
    except BrokenPipeError:  # a scanner may answer without reading to the end
        return unsent[:0]


def _answer(output: bytes) -> _Answer:
    try:
        return msgspec.json.decode(output.decode("utf-8-sig"), type=_Answer)
    except msgspec.ValidationError:
        raise _NoVerdict("gave no verdict of allow, reject or taint with a text reason") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise _NoVerdict("did not print one JSON object") from None


def _fit_to_keep(text: str) -> str:
    secret = find_secret(text)
    if secret:
        return f"withheld, because it holds {secret}"
    # A cut can fall inside an emoji and leave its invisible half, hence the second pass.
    return visible(visible(text.strip())[:MAX_REASON])[:MAX_REASON]


def _listed_command(listed: str) -> tuple[str, ...]:
    try:
        argv = msgspec.json.decode(listed, type=tuple[str, ...])
    except (msgspec.DecodeError, UnicodeError):
        argv = ()
    if not argv or not argv[0] or any("\0" in argument for argument in argv):
        raise invalid(
            "DENT8_CONTENT_CHECK_ARGV is not a command as a JSON array of strings. "
            'Write it like ["python3", "/path/to/scanner.py"].'
        )
    return argv


def _split_command(line: str) -> tuple[str, ...]:
    import shlex

    try:
        return tuple(shlex.split(line))
    except ValueError:
        raise invalid(
            "DENT8_CONTENT_CHECK has an unclosed quote or ends in a backslash. "
            "Quote the command as you would for a shell."
        ) from None


def _timeout(text: str) -> int:
    if not text:
        return DEFAULT_TIMEOUT_MS
    if not (text.isdecimal() and len(text) < 10 and 0 < int(text) <= MAX_TIMEOUT_MS):
        raise invalid(
            f"DENT8_CONTENT_CHECK_TIMEOUT_MS is not a number from 1 to {MAX_TIMEOUT_MS}. "
            f"Give whole milliseconds, like {DEFAULT_TIMEOUT_MS}."
        )
    return int(text)
