"""Reads URLs and host names, for the record of what a session has read. Loopback is not outside."""

import posixpath
import re
from urllib.parse import urlsplit

from dent8.agents.guard.shell import UNKNOWN, WILD
from dent8.core.outside_reads import DOUBT, HOST, PAGE, spelt

UNNAMED = spelt(DOUBT, "a command had fetched from an address that its text did not give")
_URL = r"(?i)\b(?:https?|ftps?|wss?)://[^\s'\"`<>\\]+"
_LOOPBACK = r"(?:.+\.)?localhost|127(?:\.\d{1,3}){3}|::1?|0\.0\.0\.0"
_LONGEST = 200


def pages_in(text: str) -> list[str]:
    return [page for url in re.findall(_URL, text) for page in page_at(url.rstrip(".,;)]}"))]


def page_at(url: str) -> list[str]:
    """One read, or none. It keeps no user, password or query."""
    url = url.replace(WILD, "")
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        host = (parts.hostname or "").rstrip(".")
    except ValueError:
        return [UNNAMED]
    if re.fullmatch(_LOOPBACK, host) or (parts.scheme not in ("http", "https") and not host):
        return []
    if host in ("", UNKNOWN, "{}"):
        return [UNNAMED]
    path = posixpath.normpath("/" + parts.path.partition(";")[0].lstrip("/")).rstrip("/")
    place = f"[{host}]" if ":" in host else host
    return [spelt(PAGE, f"{parts.scheme}://{place}{path}"[:_LONGEST])]


def host_at(address: str) -> list[str]:
    """For `user@host`, `host:path` and the like."""
    if "://" in address:
        return page_at(address)
    host = address.replace(WILD, "").partition(":")[0].rpartition("@")[2].lower()
    if re.fullmatch(_LOOPBACK, host or address):
        return []
    if host in ("", UNKNOWN):
        return [UNNAMED]
    return [spelt(HOST, host[:_LONGEST])]
