"""Brings the forms of an English word together, with Snowball's English stemmer.

Stems are stored in the search index, and `verify` compares that index exactly. So this module
always runs the library's own Python code, never PyStemmer, which the library would prefer if it
were installed and which may be of another version. `stemmer_version` tells one release's code from
another's, and `log/indexes.py` builds the index anew when it changes.
"""

import sys
from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_LIBRARY = "snowballstemmer"
_PRIVATE_NAME = "dent8_snowball"
# Words of programming that Snowball would part from their other forms.
_EXCEPTIONS = {
    "alias": "alias",
    "dbs": "db",
    "embed": "embed",
    "embeds": "embed",
    "prs": "pr",
    "vms": "vm",
}


@lru_cache(maxsize=8192)
def english_stem(word: str) -> str:
    """`retries` and `retrying` both give `retri`. The word is in lower-case ASCII letters."""
    if word in _EXCEPTIONS:
        return _EXCEPTIONS[word]
    # A stemmer holds the word that it is working on, so threads cannot share one.
    stemmer = _stemmer_class()()
    return str(stemmer.stemWord(word))


@cache
def stemmer_version() -> bytes:
    """A digest of the stemmer's source. Asking for the package's metadata would slow every read."""
    from hashlib import sha256  # a prompt's hook loads this file, and has no use for it

    with open(f"{_library_folder()}/english_stemmer.py", "rb") as source:
        return sha256(source.read()).digest()


@cache
def _stemmer_class() -> Callable[[], Any]:
    # The library's `__init__.py` loads some forty languages. An empty package over the same folder
    # loads one, and its own name leaves the real package whole for a program that imports us.
    package = ModuleType(_PRIVATE_NAME)
    package.__path__ = [_library_folder()]
    sys.modules.setdefault(_PRIVATE_NAME, package)
    stemmer_class: Callable[[], Any] = import_module(
        f"{_PRIVATE_NAME}.english_stemmer"
    ).EnglishStemmer
    return stemmer_class


@cache
def _library_folder() -> str:
    found = find_spec(_LIBRARY)
    if found is None or not found.submodule_search_locations:
        from dent8.core.errors import Code, Refused

        message = f"The package {_LIBRARY} is missing. Install dent8 again, with its dependencies."
        raise Refused(Code.MISSING_EXTRA, message)
    return found.submodule_search_locations[0]
