"""An instruction file as it stands: reading it, showing how it differs, and putting text back."""

import codecs
import hashlib
import os
import stat
import time
from collections.abc import Iterator

from msgspec import Struct

from dent8 import home
from dent8.agents.files.block import parts_of, without_block
from dent8.core import limits
from dent8.core.hidden import visible
from dent8.disk import write_whole

_LINE_PAIRS = 4_000_000  # beyond this a diff is one hunk: aligning lines takes quadratic time


class Content(Struct, frozen=True, omit_defaults=True):
    """With neither text nor link, it is known by its digest alone."""

    digest: str
    text: str | None = None
    link: str | None = None  # where a symbolic link leads, `spelt`
    bare: str | None = None  # the digest without dent8's block, if it has one
    withheld: str | None = None  # why there is no text, as the rest of a sentence about the file


def spelt(path: str) -> str:
    """A path as JSON can hold it, whatever its bytes."""
    from urllib.parse import quote

    return quote(os.fsencode(path), safe="/ ")


def unspelt(name: str) -> str:
    from urllib.parse import unquote_to_bytes

    return os.fsdecode(unquote_to_bytes(name))


def read_content(path: str) -> Content | None:
    """None unless a file or a link lies at this very path: no link on the way is followed."""
    if not is_direct(path):
        return None
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            return link_content(os.readlink(path))
        if not stat.S_ISREG(mode):
            return None
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
            if len(data) <= limits.FILE_BYTES:
                return content_of(data)
            file.seek(0)
            return Content(hashlib.file_digest(file, "sha256").hexdigest(), withheld="is too large")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return Content("unreadable", withheld="cannot be read")


def is_direct(path: str) -> bool:
    return os.path.realpath(os.path.dirname(path)) == os.path.dirname(path)


def content_of(data: bytes) -> Content:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return Content(_digest(data), withheld="is not UTF-8")
    bare = without_block(text)
    return Content(_digest(data), text, bare=_digest(bare.encode()) if bare != text else None)


def link_content(target: str) -> Content:
    return Content(f"link {_digest(os.fsencode(target))}", link=spelt(target))


def _digest(data: bytes) -> str:
    """Checkouts of one commit differ in their line ends, and editors add a byte order mark."""
    return hashlib.sha256(data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")).hexdigest()


def is_same_around_block(now: Content, then: Content | None) -> bool:
    """Whether `now` has a block, and all else is as it was, but for blank lines beside it."""
    if now.bare is None:
        return False
    if now.bare == _bare(then):
        return True
    parts = parts_of(now.text or "")
    if parts is None or then is None or then.text is None:
        return False
    old = without_block(then.text).removeprefix("\ufeff").replace("\r\n", "\n")
    before, after = parts.before.rstrip("\n"), parts.after.lstrip("\n")
    if not (old.startswith(before) and old[len(before) :].endswith(after)):
        return False
    between = old[len(before) : len(old) - len(after)]
    splits_a_line = before and after and not between
    return not (between.strip("\n") or splits_a_line)


def _bare(content: Content | None) -> str:
    return (content.bare or content.digest) if content else _digest(b"")


def diff(old: Content | None, new: Content | None) -> list[str]:
    """Unified, with hidden characters written out. No text of the file starts a line."""
    before, after = _lines(old), _lines(new)
    if len(before) * len(after) > _LINE_PAIRS:
        return [visible(line) for line in _one_hunk(before, after)]
    from difflib import unified_diff

    return [visible(line) for line in unified_diff(before, after, lineterm="")][2:]


def _lines(content: Content | None) -> list[str]:
    if content and content.link is not None:
        return [f"(a link to {unspelt(content.link)})"]
    if not (content and content.text):
        return []
    return content.text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n").split("\n")


def _one_hunk(before: list[str], after: list[str]) -> Iterator[str]:
    start = _alike(before, after)
    end = _alike(before[start:][::-1], after[start:][::-1])
    gone, come = before[start : len(before) - end], after[start : len(after) - end]
    yield f"@@ -{start + 1},{len(gone)} +{start + 1},{len(come)} @@"
    yield from (f"-{line}" for line in gone)
    yield from (f"+{line}" for line in come)


def _alike(one: list[str], other: list[str]) -> int:
    """How many lines they share at their start."""
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def keep_copy(path: str, project: str) -> str | None:
    """Copies what is about to be replaced to where no agent loads it."""
    import shutil

    if not (os.path.islink(path) or os.path.isfile(path)):
        return None
    folder = os.path.join(
        home.project_folder(project),
        "replaced",
        f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}",
    )
    os.makedirs(folder, mode=0o700)
    return shutil.copy2(path, os.path.join(folder, os.path.basename(path)), follow_symlinks=False)


def put_content(path: str, content: Content | None) -> None:
    """A link at the path is replaced, and never written through."""
    if os.path.islink(path) or (os.path.lexists(path) and (not content or content.link)):
        os.remove(path)
    if content is None:
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if content.link:
        os.symlink(unspelt(content.link), path)
        return
    if not os.path.exists(path):
        with open(path, "xb"):  # so that it gets the user's usual mode
            pass
    write_whole(path, (content.text or "").encode())
