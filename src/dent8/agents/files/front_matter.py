"""The front matter of a rule file.

It is YAML, but Cursor writes `globs: *.ts` and descriptions with colons bare, which no parser
takes. So if it does not parse, its bare values are put in quotes and it is tried again.
"""

import json
import re

from dent8.core.errors import invalid

Fields = dict[str, list[str]]  # by name in lower case. A single value is a list of one.

_LONGEST = 64 * 1024
_KNOWN = r"(?mi)^(paths|globs|applyTo|alwaysApply|trigger|description|excludeAgent) *:"
_BARE = r"""(?m)^( *[A-Za-z][\w-]*:[ \t]+| *-[ \t]+)([^"'|>#\s].*?)(?:[ \t]+#.*)?$"""


def read_front_matter(lines: list[str], name: str) -> tuple[int, Fields | None]:
    """How many lines it takes, and its fields. Prose between two horizontal rules is none."""
    start = next((number for number, line in enumerate(lines) if line), 0)
    if lines[start : start + 1] != ["---"] or "---" not in lines[start + 1 :]:
        return 0, None
    stop = lines.index("---", start + 1)
    text = "\n".join(line.expandtabs(2) for line in lines[start + 1 : stop])
    parsed = _parsed(text) if len(text) <= _LONGEST else False
    if parsed is False and len(text) <= _LONGEST:
        parsed = _parsed(re.sub(_BARE, _in_quotes, text))
    if isinstance(parsed, dict) and all(re.fullmatch(r"[\w.-]+", str(key)) for key in parsed):
        return stop + 1, {key.lower(): _values(value) for key, value in parsed.items()}
    if re.search(_KNOWN, text):
        raise invalid(
            f"The front matter of {name} (lines {start + 1}-{stop + 1}) is not YAML, so where its "
            "rules apply is unclear. Correct it."
        )
    return (0, None) if text.strip() else (stop + 1, {})


def _parsed(text: str) -> object:
    """False if it is not YAML. Every scalar comes as text."""
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return False


def _in_quotes(match: re.Match[str]) -> str:
    lead, value = match.groups()
    if value.startswith("[") and value.endswith(("]", "[", ",")):
        if not value.endswith("]"):
            return match[0]  # a list that goes on below
        value = re.sub("[\"']", "", value[1:-1])
    return lead + json.dumps(value)


def _values(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [
        item.strip() for item in items if isinstance(item, str) and item not in ("", "null", "~")
    ]
