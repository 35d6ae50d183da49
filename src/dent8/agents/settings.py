"""One settings file of a client: read whole, edited in memory, and saved in one step."""

import json
import os
import re
from collections.abc import Callable
from typing import Any

from dent8.agents import jsonc
from dent8.core.errors import Code, Refused
from dent8.disk import write_whole

Keys = tuple[str | int, ...]
# How to put back the containers that wiring filled. By their keys, joined with "/": the text of
# one that was empty, or None for one that was missing. The file itself has the empty key.
Hollows = dict[str, str | None]

_EMPTY_JSON = "{}\n"


class Settings:
    """What the two formats share."""

    def __init__(self, path: str, hollows: Hollows) -> None:
        self.path = path
        self.hollows = dict(hollows)
        self.saved = self.text = self._read()
        self.data = self._parse(self.text)

    def get(self, *keys: str | int) -> Any:
        value: Any = self.data
        for key in keys:
            if isinstance(key, str) and not isinstance(value, dict):
                raise self.refusal(f"holds something other than a table above `{key}`")
            value = value[key] if isinstance(key, int) else value.get(key)
            if value is None:
                return None
        return value

    def put(self, keys: tuple[str, ...], value: Any) -> None:
        raise NotImplementedError

    def delete(self, keys: Keys) -> None:
        raise NotImplementedError

    def loads(self, text: str) -> Any:
        raise NotImplementedError

    def refusal(self, fault: str) -> Refused:
        return Refused(
            Code.INVALID_CONFIG,
            f"{self.path} {fault}. It was left as it is. Fix it, then run this command again.",
        )

    def save(self) -> None:
        """Follows a link and keeps the file's mode. A new file is private: it may gain tokens."""
        real = os.path.realpath(self.path)
        if self._read() != self.saved:
            raise self.refusal("was changed by another program just now")
        try:
            if self.text is None:
                os.remove(real)
            else:
                write_whole(real, self.text.encode())
        except OSError as error:
            raise self.refusal(f"cannot be written ({error.strerror})") from error

    def _read(self) -> str | None:
        try:
            with open(self.path, encoding="utf-8", newline="") as file:
                return file.read()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self.refusal(f"cannot be read ({error.strerror})") from error
        except UnicodeDecodeError as error:
            raise self.refusal("is not saved as UTF-8") from error

    def _parse(self, text: str | None) -> dict[str, Any]:
        try:
            data = {} if _is_blank(text) else self.loads(text or "")
        except (ValueError, RecursionError) as error:
            raise self.refusal(f"cannot be parsed ({error})") from error
        if not isinstance(data, dict):
            raise self.refusal("does not hold an object")
        return data

    def _become(self, text: str | None) -> None:
        self.text, self.data = text, self._parse(text)


class JsonSettings(Settings):
    def loads(self, text: str) -> Any:
        return jsonc.loads(text)

    def put(self, keys: tuple[str, ...], value: Any) -> None:
        if self.get(*keys) is None:
            self._add(keys[:-1], keys[-1], value)
        else:
            self.replace(keys, value)

    def append(self, keys: tuple[str, ...], value: Any) -> None:
        self._add(keys, None, value)

    def replace(self, keys: Keys, value: Any) -> None:
        if self.get(*keys) != value:
            self._edit(jsonc.replace, keys, value)

    def delete(self, keys: Keys) -> None:
        self._edit(jsonc.remove, keys)
        parent = keys[:-1]
        name = "/".join(map(str, parent))
        if name not in self.hollows or jsonc.source(self.text or "", parent)[1:-1].strip():
            return
        original = self.hollows.pop(name)
        if not parent and _is_blank(original):
            self._become(original)
        elif original is None:
            self.delete(parent)
        else:
            self._edit(jsonc.rewrite, parent, original)

    def _add(self, parent: tuple[str, ...], key: str | None, value: Any) -> None:
        name, existing = "/".join(parent), self.get(*parent)
        if not parent and _is_blank(self.text):
            self.hollows[name] = self.text
            self._become(_EMPTY_JSON)
        elif existing is None:
            self.put(parent, [] if key is None else {})
            self.hollows[name] = None
        elif not isinstance(existing, list if key is None else dict):
            raise self.refusal(f"holds the wrong kind of value at `{'.'.join(parent)}`")
        elif not existing:
            self.hollows[name] = jsonc.source(self.text or "", parent)
        if key is not None and key in self.get(*parent):  # present, but null
            self._edit(jsonc.replace, (*parent, key), value)
        else:
            self._edit(jsonc.add, parent, key, value)

    def _edit(self, change: Callable[..., str], *arguments: Any) -> None:
        self._become(change(self.text, *arguments))


class TomlSettings(Settings):
    """Adds and removes whole tables as text, and checks by parsing that nothing else changed."""

    def loads(self, text: str) -> Any:
        import tomllib

        return tomllib.loads(text.removeprefix("\ufeff"))

    def put(self, keys: tuple[str, ...], value: Any) -> None:
        if self.get(*keys) == value:
            return
        if self.text is None:
            self.hollows[""] = None
        text = self._without(keys)
        newline = "\r\n" if "\r\n" in text else "\n"
        lines = [f"[{'.'.join(keys)}]", *(_pair(key, each) for key, each in value.items()), ""]
        self._commit(text + newline * bool(text) + newline.join(lines), keys, value)

    def delete(self, keys: Keys) -> None:
        names = tuple(map(str, keys))
        self._commit(self._without(names), names, None)
        if not self.text and "" in self.hollows:
            self._become(self.hollows.pop(""))

    def _without(self, keys: tuple[str, ...]) -> str:
        """The text less a table and those below it. Comments after a table belong to the next."""
        header = r"[ \t]*\.[ \t]*".join(rf"[\"']?{re.escape(key)}[\"']?" for key in keys)
        line = r"(?![ \t]*\[)[^\n]*\n"
        setting = r"[ \t]*[^\s\[#][^\n]*(?:\n|\Z)"
        table = rf"^[ \t]*\[{header}[.\]][^\n]*(?:\n|\Z)(?:(?:{line})*{setting})?"
        text = self.text or ""
        for match in reversed(list(re.finditer(table, text, re.MULTILINE))):
            before, after = text[: match.start()], text[match.end() :]
            if not after or before.endswith(("\n\n", "\n\r\n")):
                before = before.removesuffix("\n").removesuffix("\r")
            text = before + after
        return text

    def _commit(self, text: str, keys: tuple[str, ...], value: Any) -> None:
        group, name = keys
        try:
            edited = self.loads(text)
        except ValueError:
            edited = None
        servers = {**(self.get(group) or {}), name: value}
        expected = {
            **self.data,
            group: {k: each for k, each in servers.items() if each is not None},
        }
        if edited is None or {group: {}, **edited} != expected:
            raise self.refusal(f"must list each server under a `[{group}.NAME]` line of its own")
        self._become(text)


def open_settings(path: str, hollows: Hollows) -> Settings:
    return (TomlSettings if path.endswith(".toml") else JsonSettings)(path, hollows)


def _is_blank(text: str | None) -> bool:
    return not (text or "").removeprefix("\ufeff").strip()


def _pair(key: str, value: Any) -> str:
    name = key if key.isidentifier() and key.isascii() else json.dumps(key, ensure_ascii=False)
    if isinstance(value, dict):
        return f"{name} = {{ {', '.join(_pair(*each) for each in value.items())} }}"
    return f"{name} = {json.dumps(value, ensure_ascii=False)}"
