"""A PostgreSQL URL, as far as it can be read with no driver installed."""

import re


def is_database(url: str) -> bool:
    """Whether it names a PostgreSQL database, which holds many projects."""
    return url.startswith(("postgresql:", "postgres:"))


def without_password(url: str) -> str:
    """The form of a URL that may be shown, or written to a git config."""
    if not is_database(url):
        return url
    from urllib.parse import unquote

    address, _, query = re.sub("(?s)(//[^:/@]*):.*@", r"\1@", url, count=1).partition("?")
    pairs = (pair for pair in query.split("&") if pair)
    kept = "&".join(pair for pair in pairs if "password" not in unquote(pair.partition("=")[0]))
    return f"{address}?{kept}" if kept else address
