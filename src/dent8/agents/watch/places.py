"""The places beyond a checkout whose files still count as inside."""

import os
import sys
from fnmatch import fnmatch

from dent8 import home
from dent8.agents.files.known import is_moved_memory, is_within, user_path
from dent8.agents.watch import commits
from dent8.agents.watch.reading import Reading, state_of

_SYSTEM = """
    /bin /sbin /lib /lib64 /etc /nix /snap /proc /sys /System /Library /Applications
    /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/include /usr/share /usr/local
    /opt/homebrew /opt/conda /opt/local /opt/hostedtoolcache /home/linuxbrew /var/lib/dpkg
"""
_TOOLCHAINS = """
    .asdf .bun .cabal .cache/go-build .cache/pip .cache/pre-commit .cache/uv .cache/yarn .cargo
    .conda .deno .dotnet .gem .ghcup .gradle .hex .ivy2 .local/bin .local/lib .local/pipx
    .local/share/mise .local/share/pipx .local/share/pnpm .local/share/uv .m2 .npm .nuget .nvm .opam
    .pub-cache .pyenv .rbenv .rustup .rvm .sdkman .stack .virtualenvs .volta .yarn Library/pnpm
    anaconda3 go/bin go/pkg miniconda3 miniforge3
"""
_PACKAGES = {"node_modules", "site-packages", "dist-packages"}
_CLIENT_FOLDERS = (".agents", ".claude", ".codex", ".copilot", ".cursor", ".gemini")
# Below one of those. All else there may be another session's transcript.
_CLIENTS_OWN = """
    agent-memory agents commands extensions hooks instructions memories output-styles plans plugins
    prompts rules skills projects/*/memory tmp/*/memory installed-plugins
"""
_SETTINGS = ("*.md", "settings*.json", "config.*", "hooks.json", "mcp*.json", "keybindings.json")
_SHORTEST_ID = 8


def is_inside(path: str, reading: Reading, place: home.Location) -> bool:
    """`path` has its links followed."""
    if _is_installed(path) or _is_clients_own(path) or _is_own_output(path, reading):
        return True
    if path.endswith(".md") and is_moved_memory(path, place.root):
        return True
    if place.git and is_within(path, place.git):
        return True
    other = home.locate(path if os.path.isdir(path) else os.path.dirname(path))
    if not (other.git and other.git == place.git):
        return False
    commits.check(reading, other, state_of(other), [])  # another worktree may be on any branch
    return True


def _is_installed(path: str) -> bool:
    folders = [*_SYSTEM.split(), sys.base_prefix + "/lib"]
    folders += (os.path.expanduser(f"~/{name}") for name in _TOOLCHAINS.split())
    in_packages = not _PACKAGES.isdisjoint(path.split("/"))
    return in_packages or any(is_within(path, os.path.realpath(folder)) for folder in folders)


def _is_clients_own(path: str) -> bool:
    if path == os.path.realpath(user_path(".claude.json")):
        return True
    for folder in (os.path.realpath(user_path(name)) for name in _CLIENT_FOLDERS):
        if is_within(path, folder):
            parts = path[len(folder) + 1 :].split("/")
            if len(parts) == 1 and any(fnmatch(parts[0], name) for name in _SETTINGS):
                return True
            return any(_starts_with(parts, own.split("/")) for own in _CLIENTS_OWN.split())
    return False


def _starts_with(parts: list[str], patterns: list[str]) -> bool:
    return len(parts) >= len(patterns) and all(map(fnmatch, parts, patterns))


def _is_own_output(path: str, reading: Reading) -> bool:
    """Clients save a long result to a file, mostly in a folder that is named after the session."""
    if len(reading.session) >= _SHORTEST_ID and reading.session in path:
        return True
    return reading.client == "copilot" and "-copilot-tool-output-" in os.path.basename(path)
