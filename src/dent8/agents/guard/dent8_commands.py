"""Tells the `dent8` commands that sign or change trust from those that read or write notes."""

import os

from dent8.agents.guard.effects import DUMPS, PERSONS_ONLY, WRITE
from dent8.agents.guard.shell import UNKNOWN, Command, operands, option_values, without_values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dent8.agents.guard.protocol import Shell

PERSONS_VERBS = {"init", "join", "uninstall", "approve", "reject", "erase", "quarantine"}
PERSONS_VERBS |= {"recover", "restore", "ui", "serve", "keep-private", "upgrade", "leave", "keep"}
PERSONS_VERBS |= {"share"}
# Clients run these. From a shell they could tell dent8 of a session that is none.
CLIENTS_VERBS = {"hook", "mcp"}
# In these groups whatever is not known to read counts as a change.
TRUST_GROUPS = {"identity", "policy", "witness", "token"}
GROUP_READS = {"list", "writes", "show", "status", "verify-published", "key", "logs", "evidence"}
NEVER_SIGN = {"context", "search", "facts", "explain", "replay", "conflicts", "whatif", "verify"}
NEVER_SIGN |= {"doctor", "audit", "export", "backup", "prove", "demo", "eval", "rules", "log"}
NEVER_SIGN |= {"capture", "sync", "schema", "completions", "review"}  # but by `--key`
NEVER_SIGN |= {"help"}
SYNC_CHANGES = ("-y", "--yes", "--repair", "--purge", "--rejoin", "--remote")  # plain `sync` passes
NARROW_BY_KEY = {"context", "facts"}  # for these `--key` is half of a subject
# How the agents' markers begin. `dent8.keys` lists them, but is slow to import.
MARKERS = ("CLAUDE", "AI_AGENT", "CODEX_", "GEMINI_", "CURSOR_", "COPILOT_", "OPENCODE", "DEVIN_")
VALUED = (
    "-o",
    "-a",
    "-s",
    "--color",
    "--output",
    "--authority",
    "--source",
    "--store",
    "--target",
    "--format",
)


def apply_dent8(shell: "Shell", name: str, arguments: list[str], command: Command) -> None:
    unversioned = name.partition("@")[0].partition("=")[0]
    if unversioned not in ("dent8", "dent8-firewall", "dent8.__main__"):
        return
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    verb, *rest = operands(without_values(arguments, VALUED)) or [""]
    if verb in ("backup", "export", "prove") or (verb == "capture" and "--consume" in options):
        shell.add(WRITE, rest)
    # Only in last place and after no option is `--help` sure not to be some option's value.
    asks_help = arguments[-1:] in (["-h"], ["--help"]) and operands(arguments) == arguments[:-1]
    if asks_help:
        return
    what = _for_a_person(shell, verb, rest, options, command)
    if what:
        shell.effects.append((PERSONS_ONLY, what))
    elif verb == "backup" or (verb == "export" and not option_values(options, "", "--target")):
        shell.effects.append((DUMPS, f"`dent8 {verb}`"))


def _for_a_person(
    shell: "Shell", verb: str, rest: list[str], options: list[str], command: Command
) -> str | None:
    if option_values(options, "", "--key") and verb not in NARROW_BY_KEY:
        return "Signing with `dent8 --key`"
    levels = {level.lower() for level in option_values(options, "-a", "--authority")}
    if levels - {"low", "unknown"}:
        return "Writing above `--authority low`"
    emptied = [name for name, set_to in shell.variables.items() if set_to in ([], [""], [UNKNOWN])]
    if shell.cleared or any(name.startswith(MARKERS) for name in emptied):
        return "Running dent8 without the agent's marker"
    if any(name.startswith(MARKERS) and name.endswith("_ID") for name in shell.variables):
        return "Running dent8 under another session's id"
    if verb in CLIENTS_VERBS:
        return f"Trying `dent8 {verb}` by hand"
    if verb in ("init", "uninstall") and options[:2] == [verb, "--dry-run"]:
        return None
    if verb == "scope" and any(word.startswith("--") and word not in VALUED for word in options):
        return "Changing a scope"
    if verb in PERSONS_VERBS:
        return f"`dent8 {verb}`"
    if verb == "sync" and any(word.startswith(SYNC_CHANGES) for word in options):
        return "Publishing memory, or changing its branch,"
    if verb in TRUST_GROUPS:
        return f"Changing `dent8 {verb}`" if rest and rest[0] not in GROUP_READS else None
    json = "json" in option_values(options, "-o", "--output")
    only_lists = command.piped or command.writes or json or "--list" in options
    if verb == "review" and (shell.in_terminal or not only_lists):
        return "`dent8 review` at a terminal (`dent8 review --list` only lists)"
    if "--me" in options and verb not in NEVER_SIGN:
        return "Changing personal memory with `dent8 --me`"
    if verb and verb not in NEVER_SIGN and os.environ.get("DENT8_KEY"):
        return f"`dent8 {verb}`, which would sign with the DENT8_KEY in this environment,"
    return None
