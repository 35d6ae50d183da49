"""Whether a program rewrites the files that it is given, and whether a replace would touch one."""

from dent8.agents.guard.shell import has_flag, operands, option_values, without_values

# These take options that other programs rewrite by, and only read.
_READERS = """
    ack ag awk aws base64 bat cat cmp code column comm curl cut delta diff docker egrep env fd
    fgrep file find fold gawk gcloud gh git glow grep head helm hexdump iconv jq kubectl less make
    man more mysql nl od openssl paste patch pr psql pytest rg rsync sed gsed sort split ssh strings
    tail tar tokei tree uniq view wc xxd yq zip
"""
# These rewrite unless they are told only to check.
_WRITERS = """
    autopep8 black doctoc dos2unix isort mdformat rename rpl rustfmt sad sd srgn fastmod unix2dos
    cbfmt mdsf
"""
_VERBS = ("fmt", "format", "fix", "reformat", "lint:fix", "lint-fix")
_IN_ITS_NAME = ("fmt", "format", "fix", "update", "rewrite", "replace", "bump")
_REWRITES = ("--write", "--fix", "--in-place", "--inplace", "--overwrite", "--apply", "--replace")
_ONLY_CHECKS = ("--check", "--diff", "--dry-run", "--list-different", "--preview", "--stdout")
_NO_TARGET = ("--config", "--ignore-path", "--ignore", "--exclude", "--extend-exclude", "--skip")
_SHORT_REWRITES = ("-w", "-i", "-W")


def rewritten(name: str, arguments: list[str]) -> list[str]:
    """Of a formatter or a program that is not known: the words that name what it writes."""
    if name in _READERS.split():
        return []
    outputs = [
        value
        for long in ("--output", "--out", "--outfile", "--output-file")
        for value in option_values(arguments, "", long)
    ]
    pairs = zip(["", *arguments], arguments, strict=False)
    outputs += (word for before, word in pairs if before == "-o")
    if any(word.startswith(_ONLY_CHECKS) for word in arguments):
        return outputs
    given = operands(without_values(arguments, _NO_TARGET))
    if name == "fastmod":  # with no file it takes the whole repository
        endings = ",".join(option_values(arguments, "-e", "--extensions"))
        return _replace_operands(arguments)[2:] or [f"*.{{{endings or '*'}}}"]
    if name in ("sd", "rpl", "sad"):
        return given[2:]
    scripts = [name, *(word for word in given[:1] if word.endswith((".py", ".sh", ".js", ".ts")))]
    says_so = any(part in script.rpartition("/")[2] for script in scripts for part in _IN_ITS_NAME)
    is_told_to = any(word.startswith(_REWRITES) or word in _SHORT_REWRITES for word in arguments)
    has_the_verb = any(word in _VERBS for word in given[:2]) or "--files" in arguments
    if name in _WRITERS.split() or is_told_to or has_the_verb or (says_so and not outputs):
        return outputs + [word for word in given if word not in scripts]
    return outputs


def _replace_operands(arguments: list[str]) -> list[str]:
    return operands(without_values(arguments, ("-e", "--extensions", "-f")))


def would_change(name: str, arguments: list[str], path: str) -> bool:
    """False only if it is a replace, and what it looks for is not in the file."""
    from dent8.agents.files.known import read_text
    from dent8.agents.guard.listings import may_be_in

    sought = _sought(name, arguments)
    text = read_text(path)
    return sought is None or any(may_be_in(text, regex, loosely) for regex, loosely in sought)


def _sought(name: str, arguments: list[str]) -> list[tuple[str, bool]] | None:
    """Each regex that it replaces, and whether it ignores case. None if it does anything else."""
    if name in ("sd", "rpl", "sad", "fastmod"):
        loosely = has_flag(arguments, "if", "--flags")
        return [(regex, loosely) for regex in _replace_operands(arguments)[:1]]
    if name not in ("sed", "gsed", "perl") or has_flag(arguments, "n", "--quiet"):
        return None
    scripts = option_values(arguments, "-e", "--expression")
    sought = []
    for script in scripts or list(filter(None, operands(arguments)))[:1]:
        for command in filter(None, map(str.strip, script.split(";"))):
            opens_with = command[1:2] if command.startswith("s") else command[:1]
            parts = command.replace(f"\\{opens_with}", "\\0").split(opens_with or " ")
            is_replace = command.startswith("s") and len(parts) == 4 and not opens_with.isalnum()
            if not (is_replace or (opens_with == "/" and parts[2:] == ["d"])):
                return None
            sought.append((parts[1], "i" in parts[-1].lower()))
    return sought or None
