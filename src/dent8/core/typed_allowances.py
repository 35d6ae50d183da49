"""An entry of policy `origin.allow` as a person types it, in the one form that is signed."""

import re

from dent8.core.errors import invalid
from dent8.core.hidden import find_hidden
from dent8.core.quoting import quoted

TAKEN_BACK = "!"  # before an entry that is to leave the list
_HOST = r"(\*\.(?=[\w-]+\.))?[\w-]+(\.[\w-]+)*(/[\w.~@+%-]+)*"
_SERVER = r"mcp:[\w.:-]+"
_FOLDER = r"~?(/[^/\x00-\x1f]+)+"
_LONGEST = 500


def allowed_entry(typed: str) -> str:
    sign = TAKEN_BACK if typed.startswith(TAKEN_BACK) else ""
    entry = typed.removeprefix(sign).rstrip("/")
    if not entry.startswith(("/", "~")):
        entry = re.sub(r"\Ahttps?://", "", entry.lower())
    is_known = any(re.fullmatch(form, entry[:_LONGEST]) for form in (_HOST, _SERVER, _FOLDER))
    if not is_known or len(entry) > _LONGEST or find_hidden(entry) or ".." in entry.split("/"):
        raise invalid(
            f"{quoted(typed)} cannot be allowed. Give a host such as docs.python.org, a repository "
            "such as github.com/acme/shop, a server such as mcp:linear, or a folder from / or ~/."
        )
    return sign + entry
