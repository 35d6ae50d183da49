"""Finds the files named inside a patch, or inside a few lines of Python or JavaScript."""

from dent8.agents.guard.effects import READ, WRITE, Effect

_PATCH_HEADERS = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")
_GIT_HEADERS = ("rename from ", "rename to ", "copy to ")
# What stands before or after a path that is written to, once spaces are out and quotes are alike.
_BEFORE: tuple[str, ...] = (
    "writeFile(",
    "writeFileSync(",
    "appendFile(",
    "appendFileSync(",
    "File.write(",
)
_BEFORE += ("os.remove(", "unlink(", "unlinkSync(", "rmSync(", "file_put_contents(")
_AFTER: tuple[str, ...] = (".write_text(", ".write_bytes(", ".unlink(", ".open('w", ".open('a")
_AFTER += tuple(
    f",{name}'{mode}'" for name in ("", "mode=") for mode in ("w", "a", "wb", "ab", "r+")
)
_INTO_SECOND: tuple[str, ...] = (
    "copy(",
    "copy2(",
    "copyfile(",
    "move(",
    "os.rename(",
    "os.replace(",
)
_INTO_SECOND += ("copyFileSync(", "cpSync(", "renameSync(")
_FOLLOWED = 20_000  # characters of code through which a variable is followed
_AROUND = 40
_LONGEST_PATH = 4096


def patched_files(patch: str) -> list[str]:
    """The files that a unified diff or a patch in Codex's format changes."""
    files = []
    lines = patch.split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line.strip().startswith(_PATCH_HEADERS):
            files.append(line.partition(":")[2].strip())
        elif line.startswith(_GIT_HEADERS):
            files.append(line.split(" ", 2)[2].strip())
        elif line.startswith("--- ") and following.startswith("+++ "):
            for header in (line, following):
                name = header[4:].partition("\t")[0].strip().strip('"')
                files.append(name[2:] if name.startswith(("a/", "b/")) else name)
    return files


def files_in_code(code: str) -> list[Effect]:
    """Each string may be a path that is read. Some are plainly written to, or their variable is."""
    effects = []
    code = code.replace('"', "'")
    for joint in ("') / '", "' / '"):  # of the parts of a path in Python
        code = code.replace(joint, "/")
    dense = code[:_FOLLOWED].replace(" ", "")
    for line in code.split("\n"):
        pieces = line.split("'")
        for at in range(1, len(pieces) - 1, 2):
            text = pieces[at]
            if len(text) > _LONGEST_PATH or not ("." in text or "/" in text):
                continue
            before = pieces[at - 1].rstrip()
            after = "'".join(pieces[at + 1 : at + 4])[:_AROUND].replace(" ", "")
            written = before.endswith(_BEFORE) or after.removeprefix(")").startswith(_AFTER)
            line_before = "'".join(pieces[max(at - _AROUND, 0) : at])
            written = written or (before == "," and pieces[max(at - 3, 0)].endswith(_INTO_SECOND))
            written = written or _is_written(before, line_before, dense)
            effects.append((WRITE if written else READ, text))
    return effects


def _is_written(before: str, line_before: str, dense: str) -> bool:
    """Whether the code writes to a variable that `before` sets, or that the line loops with."""
    assigned, equals, maker = before.rpartition("=")
    name = []
    if equals and maker.strip() in ("", "Path(", "pathlib.Path("):
        name = assigned.replace(";", " ").replace(",", " ").split()[-1:]
    looped = line_before.rpartition("for ")[2].lstrip("(").split() if "for " in line_before else []
    looped = looped[1:] if looped[:1] in (["const"], ["let"], ["var"]) else looped
    if looped[1:2] in (["in"], ["of"]) and not set(":;{") & set(" ".join(looped[2:])):
        name.append(looped[0])
    return any(
        use in dense
        for variable in name
        for use in (
            *(f"{call}{variable}{end}" for call in _BEFORE for end in ",)"),
            *(f"Path({variable}){end}" for end in _AFTER if end[0] == "."),
            *(f"({variable}{end}" if end[0] == "," else variable + end for end in _AFTER),
        )
    )
