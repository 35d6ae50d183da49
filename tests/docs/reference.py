"""`make docs`: writes the manual's cli.md from the commands, and loaded-files.md from a table."""

import inspect
import re
from collections import Counter
from pathlib import Path

import click

from dent8.agents.files import table
from dent8.cli.main import SECTIONS, dent8

PAGE = Path(__file__).parents[2] / "docs/reference/cli.md"
INTRODUCTION = """\
# Commands

Every command takes `--help`, `--color auto|always|never`, and `--output json` in any position.
[Error codes](errors.md) gives the exit codes, and [Limits](limits.md#environment) the variables.
`make docs` writes this page from the commands' own help.
"""
EVERYWHERE = ("output", "color", "help")
OFTEN = 5  # commands that take an option, for it to be explained once


def commands(name, parent=None):
    """The context of a command, and those of its subcommands."""
    parent = parent or click.Context(dent8, info_name="dent8")
    context = click.Context(parent.command.get_command(parent, name), parent, name)
    yield context
    for inner in getattr(context.command, "commands", ()):
        yield from commands(inner, context)


def _options(context):
    own = (one for one in context.command.params if isinstance(one, click.Option))
    records = (one.get_help_record(context) for one in own if one.name not in EVERYWHERE)
    return [record for record in records if record]


def _table(rows):
    cells = ([" ".join(cell.replace("|", "\\|").split()) for cell in row] for row in rows)
    lines = "".join(f"| `{flags}` | {text} |\n" for flags, text in cells)
    return f"\n| Option | Meaning |\n|---|---|\n{lines}" if lines else ""


def _described(context, shared):
    command, rows = context.command, _options(context)
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
    names = [re.search("--[a-z-]+", row[0])[0] for row in rows if row in shared]
    also = f" Shared options: {', '.join(f'`{name}`' for name in names)}." if names else ""
    return (
        f"\n### `{usage}`\n\n{inspect.cleandoc(command.help)}{also}\n"
        f"{_table(row for row in rows if row not in shared)}\n```sh\n{command.example}\n```\n"
    )


def page():
    every = {
        title: [c for name in names for c in commands(name)] for title, names in SECTIONS.items()
    }
    uses = Counter(row for contexts in every.values() for c in contexts for row in _options(c))
    shared = sorted(row for row, count in uses.items() if count >= OFTEN)
    parts = [INTRODUCTION, "\n## Shared options\n", _table(shared)]
    for title, contexts in every.items():
        parts += [f"\n## {title}\n", *(_described(context, shared) for context in contexts)]
    return "".join(parts)


LOADED_FILES = f"""\
# What clients load

Look up a file here to see whether [the guard](agents.md#what-it-protects) protects it, and which
client reads it. `make docs` writes this page from the table that the guard and the
[seals](seals.md) use.

- A path counts at any depth of a project and in your home folder. Clients read one that starts with
  `~/` from your home folder alone. `**` is anything below a folder.
- `CLAUDE_CONFIG_DIR`, `CODEX_HOME`, `COPILOT_HOME`, `GEMINI_CLI_HOME` and `XDG_CONFIG_HOME` move
  their folders.
- The folder that `{table.MEMORY_KEY}` names in any of Claude Code's settings files is memory too,
  from the moment that it is set. All of it is guarded, and its `.md` files are sealed. If it holds
  the project or your home folder, only its `MEMORY.md` counts. A value given with `claude
  --settings` is not seen.
- Settings and plugins are guarded in every mode, and are not sealed, since clients rewrite them.
  The rest is guarded as [the mode](agents.md#modes) says, and sealed.

The source is for the first client of a row. `{table.RUN}`: that client was seen to load the file.
`{table.PACKAGE}`: its code, or the manual in its package, names the path. An address: its
documentation says so, and it has never been run. **{table.UNCHECKED}**: only others say so.
"""


def _source(source):
    if source == table.UNCHECKED:
        return f"**{source}**"
    return f"<https://{source}>" if "." in source else source


def loaded_files_page():
    sections = {}
    for path, kind, clients, source, _ in table.ROWS:
        line = f"| `{path}` | {', '.join(clients)} | {_source(source)} |\n"
        sections.setdefault(kind, []).append(line)
    return LOADED_FILES + "".join(
        f"\n## {kind.capitalize()}\n\n| Path | Clients | Source |\n|---|---|---|\n{''.join(lines)}"
        for kind, lines in sections.items()
    )


if __name__ == "__main__":
    PAGE.write_text(page())
    PAGE.with_name("loaded-files.md").write_text(loaded_files_page())
