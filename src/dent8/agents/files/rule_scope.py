"""Where and when a client applies an instruction file, from its place and its front matter.

| File | Its own paths | With none |
|---|---|---|
| `AGENTS.md` and the like | Only its folder. Front matter means nothing. | |
| `.claude/rules` | `paths` | Always |
| `.cursor/rules` | `globs`, unless `alwaysApply` | By its `description`, or else on request |
| `.github/instructions` | `applyTo` | The same |
| `.windsurf/rules` | `globs`, if `trigger` is `glob` | As `trigger` says |
| Any other | Any of these | Always |

A file in a nested client folder, such as `web/.cursor/rules`, is for the folder around that one.
"""

import re
from typing import NamedTuple

from dent8.agents.files.front_matter import Fields
from dent8.agents.files.known import CLIENT_FOLDERS, NAMES
from dent8.core import limits
from dent8.core.errors import Refused, invalid
from dent8.core.globs import escaped
from dent8.core.outline import Told
from dent8.core.typed_globs import path_globs

_EVERYTHING = {"*", "**", "**/*", "**/**"}
_OWN_FIELDS = {
    ".claude/rules/": ("paths",),
    ".cursor/rules/": ("globs",),
    ".github/instructions/": ("applyto",),
    ".windsurf/rules/": ("globs",),
    ".devin/rules/": ("globs",),
}
_ON_REQUEST_UNLESS_TOLD = (".cursor/rules/", ".github/instructions/")
_KINDS_BY_ENDING = {".mdc": ".cursor/rules/", ".instructions.md": ".github/instructions/"}
_CODING_AGENTS = {"coding-agent", "cloud-agent"}


class RuleScope(NamedTuple):
    folder: str = ""
    globs: tuple[str, ...] = ()  # as the file has them
    paths: tuple[str, ...] = ()  # both together, from the repository's root
    told: Told = "as usual"
    description: str = ""
    excluded: bool = False  # it is not for coding agents

    def in_words(self, has_scopes: bool) -> list[str]:
        """What each of its rules must say for itself."""
        words = []
        if self.folder and not has_scopes:
            words.append(f"In {self.folder}/:")
        if self.globs and not has_scopes:
            words.append(f"For files {', '.join(self.globs)}:")
        if self.told == "related":
            words.append(f"Where relevant ({self.description}):")
        if self.told == "asked":
            words.append("Only when asked for:")
        return words


def is_beyond_root(name: str) -> bool:
    """Whether a file's name, as `reading.name_of` gives it, leads out of the repository."""
    return name.startswith(("/", "~/"))


def folder_of(name: str) -> str:
    """The folder that a file is for. A file that no client knows by its place is for all."""
    if is_beyond_root(name):
        return ""
    path = f"/{name}"
    places = [path.lower().find(f"/{folder}") for folder in CLIENT_FOLDERS]
    if max(places) >= 0:
        return path[1 : min(place for place in places if place >= 0)]
    return name.rpartition("/")[0] if _is_named(name) else ""


def is_rule_file(name: str) -> bool:
    """Whether it is a team's standing instructions, and no skill, command or personal file."""
    lowered = f"/{name.lower()}"
    if lowered.endswith((".local.md", "/agents.override.md")):
        return False
    if lowered.endswith(("/.github/copilot-instructions.md", "/global_rules.md")):
        return True
    endings = {".cursor/rules/": ".mdc", ".github/instructions/": ".instructions.md"}
    for kind in _OWN_FIELDS:
        if f"/{kind}" in lowered:
            return lowered.endswith(endings.get(kind, ".md"))
    return _is_named(name) and not re.search(r"/\.[\w-]+/(skills|agents|commands)/", lowered)


def scope_of(name: str, fields: Fields | None) -> RuleScope:
    folder, kind = folder_of(name), _kind(name)
    if _is_named(name) and not kind:
        fields = {}
    fields = fields or {}
    if not _CODING_AGENTS.isdisjoint(_listed(fields.get("excludeagent", []))):
        return RuleScope(folder, excluded=True)
    always = "".join(fields.get("alwaysapply", ())).lower()
    trigger = "".join(fields.get("trigger", ())).lower()
    names = _OWN_FIELDS.get(kind, ("paths", "globs", "applyto"))
    globs = _listed([glob for field in names for glob in fields.get(field, ())])
    description = " ".join(" ".join(fields.get("description", ())).split())
    told: Told = "as usual"
    if kind == ".claude/rules/":
        pass
    elif always == "true" or trigger == "always_on":
        globs = []
    elif trigger in ("manual", "model_decision"):
        globs, told = [], "related" if trigger == "model_decision" and description else "asked"
    elif not globs and (kind in _ON_REQUEST_UNLESS_TOLD or always == "false"):
        told = "related" if description else "asked"
    if _EVERYTHING.intersection(globs) and not any(glob.startswith("!") for glob in globs):
        globs = []
    return RuleScope(folder, tuple(globs), _paths(name, folder, globs), told, description)


def _kind(name: str) -> str:
    lowered = f"/{name.lower()}"
    by_place = (kind for kind in _OWN_FIELDS if f"/{kind}" in lowered)
    by_ending = (kind for ending, kind in _KINDS_BY_ENDING.items() if lowered.endswith(ending))
    return next(by_place, "") or next(by_ending, "")


def _is_named(name: str) -> bool:
    folder, _, base = name.rpartition("/")
    known = (*NAMES, "copilot-instructions.md")
    if folder and base.islower():
        return base in known  # docs/agents.md is a page of a manual
    return base.lower() in map(str.lower, known)


def _listed(values: list[str]) -> list[str]:
    """One value may list several, with commas that are not inside braces."""
    parts = (part for value in values for part in re.findall(r"(?:\{[^{}]*\}|[^,\n])+", value))
    return [part.strip().strip("\"'") for part in parts if part.strip()]


def _paths(name: str, folder: str, globs: list[str]) -> tuple[str, ...]:
    if not globs:
        return (f"/{escaped(folder)}/",) if folder else ()
    spelt = [_from_root(folder, one) for glob in globs for one in _without_braces(glob)]
    if spelt[0].startswith("!"):
        spelt.insert(0, f"/{escaped(folder)}/" if folder else "**")
    try:
        return path_globs(spelt)
    except Refused as error:
        raise invalid(f"In the front matter of {name}: {error.message}") from None


def _from_root(folder: str, glob: str) -> str:
    if not folder:
        return glob
    sign = "!" if glob.startswith("!") else ""
    glob = glob.removeprefix("!")
    at_any_depth = "" if "/" in glob.rstrip("/") else "**/"
    return f"{sign}/{escaped(folder)}/{at_any_depth}{glob.removeprefix('./').removeprefix('/')}"


def _without_braces(glob: str) -> list[str]:
    """Gitignore has none. It stops just past the most that a scope holds, which is then refused."""
    done: list[str] = []
    waiting = [glob]
    while waiting and len(done) <= limits.GLOBS_PER_SCOPE:
        glob = waiting.pop()
        choice = re.search(r"\{([^{}]*)\}", glob[: limits.GLOB_CHARACTERS])
        if choice is None:
            done.append(glob)
            continue
        before, after = glob[: choice.start()], glob[choice.end() :]
        waiting += (before + one.strip() + after for one in reversed(choice[1].split(",")))
    return done
