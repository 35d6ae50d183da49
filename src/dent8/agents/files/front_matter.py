"""The front matter of a rule file, as far as it says when the rules apply.

Cursor writes `globs: *.ts` bare, which no YAML parser takes, so this reads it by lines.
"""

import re

_FIELD = r"([a-z][\w-]*):(?:\s+(.*))?"
_PATH_FIELDS = ("globs", "applyto", "paths")
_EVERYWHERE = {"*", "**", "**/*"}


def read_front_matter(lines: list[str]) -> tuple[int, str]:
    """How many lines it takes, and the words that keep a rule within its scope."""
    start = next((number for number, line in enumerate(lines) if line), 0)
    if lines[start : start + 1] != ["---"] or "---" not in lines[start + 1 :]:
        return 0, ""
    stop = lines.index("---", start + 1)
    fields: dict[str, list[str]] = {}
    values = None
    for line in lines[start + 1 : stop]:
        if match := re.fullmatch(_FIELD, line):
            values = fields[match[1].lower()] = [match[2] or ""]
        elif values is not None and line.startswith((" ", "\t", "- ")):
            values.append(line.strip().removeprefix("- "))
        elif line and not (values and line.startswith("#")):
            return 0, ""  # prose between two horizontal rules
    return stop + 1, _scope({name: [*filter(None, map(_bare, v))] for name, v in fields.items()})


def _bare(value: str) -> str:
    if value.strip() in (">", ">-", "|", "|-", "null"):
        return ""
    if value.startswith("["):
        return re.sub("[\"']", "", value.strip("[] "))
    return value.strip("\"' ")


def _scope(fields: dict[str, list[str]]) -> str:
    always = "".join(fields.get("alwaysapply", ())).lower()
    trigger = "".join(fields.get("trigger", ())).lower()
    if always == "true" or trigger == "always_on":
        return ""
    if paths := [path for name in _PATH_FIELDS for path in fields.get(name, ())]:
        return "" if _EVERYWHERE & set(paths) else f"For files {', '.join(paths)}: "
    if description := " ".join(fields.get("description", ())):
        return f"Where relevant ({description}): "
    return "Only when asked for: " if always == "false" or trigger == "manual" else ""
