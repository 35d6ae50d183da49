"""The environment for a program that dent8 starts, and that has no business with its memory."""

from collections.abc import Mapping

# A store's URL may hold the database's password.
_CREDENTIALS = ("DENT8_KEY", "DENT8_TOKEN", "DENT8_STORE_URL")


def without_credentials(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if name not in _CREDENTIALS}
