"""What well-known programs do to the files that their arguments name."""

import os
from itertools import takewhile

from dent8.agents.files.known import read_text
from dent8.agents.guard.effects import (
    CONNECTS,
    FETCHES_COMMITS,
    LOOKS_IN,
    MAKES,
    OUTSIDE,
    PERSONS_ONLY,
    READ,
    READ_TREE,
    REPLACE,
    SHARED_BRANCH,
    SHOWS_COMMIT,
    STARTS_AGENT,
    WRITE,
    WRITES_IN,
    Run,
)
from dent8.agents.guard.shell import (
    WILD,
    Command,
    has_flag,
    operands,
    option_values,
    without_values,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dent8.agents.guard.protocol import Shell

OPEN_NOTHING = {"echo", "printf", "ls", "stat", "test", WILD + "[", "du", "which", "realpath"}
WRITE_OPERANDS = {"tee", "touch", "truncate", "shred", "sponge", "unlink", "dos2unix", "unix2dos"}
WRITE_OPERANDS |= {"ed", "ex", "vi", "vim", "nvim", "nano", "sqlite3"}
COMPRESSORS = {"gzip", "xz", "bzip2"}
REMOVERS = {"rm", "trash", "rimraf"}
COPIERS = {"cp", "mv", "ln", "install", "rsync", "scp"}
TREE_READERS = {"tar", "zip", "7z", "rg", "ag", "grep"}
SCRIPT_FIRST = {"sed", "gsed", "grep", "rg", "ag", "jq", "yq"}
LEAVE_OUT = ("--exclude", "--exclude-dir", "--ignore", "--ignore-glob", "--glob")
INTERPRETERS = ("python", "node", "ruby", "perl", "bun", "deno", "php")
CLIENTS = {"claude", "codex", "gemini", "copilot", "cursor-agent"}
FORGES = {"gh", "hub", "glab", "tea"}
FETCHERS = {"curl", "wget", "http", "https", "xh", "lynx", "w3m", "links", "elinks", "aria2c"}
FETCHERS |= {"yt-dlp", "ssh", "sftp", "ftp", "mosh", "telnet", "nc", "ncat", "netcat", "scp"}
FETCHERS |= {"rsync", "docker", "podman", "kubectl"}
DATABASE_CLIENTS = {"psql", "pg_dump", "pg_dumpall", "pgcli"}
GIT_SHOWS = {"show", "log", "diff", "grep", "blame", "cat-file", "cherry-pick", "range-diff"}
NO_CONVERSATION = {"--version", "-v", "-V", "--help", "-h", "mcp", "plugin", "login", "update"}
_CONFIG_VERBS = (["set"], ["unset"], ["remove-section"])
_GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree")
_MOST_READ = 200  # files of one command, to see whether a replace would change them
OUTPUT_OPTIONS = {
    "curl": ("-o", "--output"),
    "wget": ("-O", "--output-document"),
    "sort": ("-o", "--output"),
    "pandoc": ("-o", "--output"),
}


def apply(shell: "Shell", run: Run, command: Command) -> None:
    """Add the effects of one program's run to the shell's."""
    name, arguments = run.name, run.arguments
    if name in OPEN_NOTHING:
        return
    given = _files(name, arguments)
    # Any program may read what it is given. Only keys are closed to reading, and a wildcard
    # reaches those only from outside the project, so the others are not worth expanding.
    far = [word for word in given if WILD not in word or word.startswith(("/", "."))]
    shell.add(READ_TREE if name in TREE_READERS else READ, far)
    run.wildcards = [word for word in given if WILD in word and not word.startswith(("/", "."))]
    _reach(shell, name, arguments, given, command)
    if name in COMPRESSORS:
        shell.add(WRITE, [] if _keeps_the_file(arguments) else given)
    elif name in ("tar", "unzip"):
        _unpack(shell, name, arguments)
    elif name in ("fd", "fdfind"):
        _fd(shell, name, arguments, command)
    elif name in WRITE_OPERANDS:
        shell.add(WRITE, given)
    elif name in REMOVERS:
        shell.add(REPLACE, given)
    elif name in COPIERS:
        _copy(shell, name, arguments)
    elif name in OUTPUT_OPTIONS:
        _download(shell, name, arguments)
    elif name == "dd":
        shell.add(READ, [word[3:] for word in given if word.startswith("if=")])
        shell.add(WRITE, [word[3:] for word in given if word.startswith("of=")])
    elif _edits_in_place(name, arguments):
        _rewrite(shell, name, arguments, given)
    elif name == "find":
        _find(shell, arguments, command)
    elif name == "git":
        _git(shell, run, command)
    elif name in FORGES and "api" in arguments:
        _forge_api(shell, arguments)
    elif name in ("patch", "apply_patch", "applypatch"):
        _patch(shell, name, arguments, command)
    elif name.startswith(INTERPRETERS):
        _interpret(shell, arguments, command)
        _unknown(shell, name, arguments)
    elif name.startswith("dent8"):
        from dent8.agents.guard.dent8_commands import apply_dent8

        apply_dent8(shell, name, arguments, command)
    elif name in CLIENTS and given[:1] == ["mcp"] and "dent8" in given and given[1] != "get":
        shell.effects.append((PERSONS_ONLY, "Changing dent8's MCP server"))
    else:
        _unknown(shell, name, arguments)


def _unknown(shell: "Shell", name: str, arguments: list[str]) -> None:
    """Most calls give it no file at all, and then load nothing more."""
    if name == "fastmod" or any("." in word or "/" in word or WILD in word for word in arguments):
        from dent8.agents.guard.rewriting import rewritten

        _rewrite(shell, name, arguments, rewritten(name, arguments))


def _reach(
    shell: "Shell", name: str, arguments: list[str], given: list[str], command: Command
) -> None:
    """What it may show the agent, beside the files that it names."""
    folders = [os.path.dirname(word.partition(WILD)[0]) or "." for word in given if WILD in word]
    if name in ("rg", "ag") and not (given or command.feeder):
        folders.append(".")
    if name == "find" and any(word.startswith("-exec") for word in arguments):
        folders += takewhile(lambda word: not word.startswith("-"), arguments)
    shell.add(LOOKS_IN, folders)
    reads = []
    is_code = name.startswith(INTERPRETERS)
    texts = [*arguments, *command.texts_fed()]
    if name in FORGES:
        from dent8.agents.guard import forges

        reads = forges.outside_reads(name, arguments, shell.folder)
    elif name in CLIENTS:
        if NO_CONVERSATION.isdisjoint(arguments[:1]):
            shell.effects.append((STARTS_AGENT, name))
    elif name != "git" and (name in FETCHERS or _may_fetch(given, texts)):
        from dent8.agents.guard import fetching

        reads = fetching.outside_reads(name, arguments, command, is_code)
    shell.effects += [(OUTSIDE, read) for read in reads]
    if name in DATABASE_CLIENTS:
        shell.effects += [(CONNECTS, word) for word in arguments]


def _may_fetch(given: list[str], texts: list[str]) -> bool:
    return given[:1] == ["search"] or "readme" in given or any("://" in text for text in texts)


def _files(name: str, arguments: list[str]) -> list[str]:
    """The operands, less a pattern or script, which may look much like a path."""
    given = operands(without_values(arguments, LEAVE_OUT))
    if name == "jq":  # its options take up to two values, and its files come after its filter
        filters = [at for at, word in enumerate(given) if word.startswith(".")]
        given = given[filters[0] if filters else 0 :]
    if name not in SCRIPT_FIRST:
        return given
    scripts = option_values(arguments, "-e", "--expression")
    if scripts or any(word.startswith(("-f", "--file")) for word in arguments):
        return [word for word in given if word not in scripts]
    return list(filter(None, given))[1:]


def _keeps_the_file(arguments: list[str]) -> bool:
    return has_flag(arguments, "cktl", "--stdout") or "--keep" in arguments


def _edits_in_place(name: str, arguments: list[str]) -> bool:
    if name in ("awk", "gawk"):
        return "inplace" in arguments
    switches = [word for word in arguments if not word.startswith(("-M", "-I", "-r"))]
    if name in ("perl", "ruby"):
        return has_flag(switches, "i", "--in-place")
    return name in ("sed", "gsed", "yq") and has_flag(arguments, "i", "--in")


def _copy(shell: "Shell", name: str, arguments: list[str]) -> None:
    skipped = option_values(
        arguments, *(("-m", "--mode") if name == "install" else ("", "--exclude"))
    )
    into = [] if name == "rsync" else option_values(arguments, "-t", "--target-directory")
    given = shell.paths([word for word in operands(arguments) if word not in into + skipped])
    last = "".join(operands(arguments)[-1:])
    if name in ("rsync", "scp") and ":" in last.partition("/")[0]:
        shell.effects += [(READ_TREE, source) for source in given[:-1]]
        return  # its target is on another machine
    if name == "rsync" and has_flag(arguments, "n", "--dry-run"):
        return
    if name == "ln" and len(given) == 1:
        into = ["."]
    if not given or (len(given) == 1 and not into):
        return
    target = os.path.join(shell.folder, into[0]) if into else given.pop()
    is_folder = bool(into) or len(given) > 1 or target.endswith("/") or os.path.isdir(target)
    for source in given:
        inner = os.path.basename(source if name == "rsync" else source.rstrip("/"))
        nests = is_folder and not has_flag(arguments, "T", "--no-target-directory")
        copy = os.path.join(target, inner) if nests else target
        shell.effects += [(REPLACE if name == "mv" else READ_TREE, source), (WRITE, copy)]
        if name == "rsync" and any(word.startswith("--del") for word in arguments):
            shell.effects.append((REPLACE, copy))
        if name == "ln":
            shell.links[os.path.normpath(copy)] = source
        elif os.path.isdir(source) and os.access(source, os.R_OK):
            arriving = [entry for entry in os.listdir(source) if entry.endswith(".md")]
            arriving += [entry for entry in os.listdir(source) if entry.startswith(".")]
            shell.effects += [(WRITE, os.path.join(copy, e)) for e in arriving if e not in skipped]


def _download(shell: "Shell", name: str, arguments: list[str]) -> None:
    outputs = option_values(arguments, *OUTPUT_OPTIONS[name])
    keeps_remote_name = name == "wget" and not outputs
    if name == "curl":
        keeps_remote_name = has_flag(arguments, "O", "--remote-name")
    if keeps_remote_name:
        option = ("-P", "--directory-prefix") if name == "wget" else ("", "--output-dir")
        into = option_values(arguments, *option)[:1]
        names = [os.path.basename(word) for word in arguments if "://" in word]
        outputs += [os.path.join(*into, name) for name in names]
    shell.add(WRITE, outputs)


def _find(shell: "Shell", arguments: list[str], command: Command) -> None:
    runs = [at for at, word in enumerate(arguments) if word in ("-exec", "-execdir", "-ok")]
    if not (runs or "-delete" in arguments):
        return
    found = shell.files_listed(Command("find", *arguments))
    if "-delete" in arguments:
        narrowed = any(word.startswith("-") for word in set(arguments) - {"-delete", "-type"})
        shell.add(WRITE if narrowed else REPLACE, found if narrowed else operands(arguments)[:1])
    for at in runs:
        words = list(takewhile(lambda word: word not in (";", "+"), arguments[at + 1 :]))
        if words[:2] in (["grep", "-q"], ["grep", "-l"]):  # it only picks files for the next
            found = [path for path in found if _may_have(path, operands(words[1:])[:1])]
        shell.call_with(words, found, "{}", command)


def _may_have(path: str, regexes: list[str]) -> bool:
    from dent8.agents.guard.listings import may_be_in

    is_known = os.path.isfile(path)
    return not is_known or all(may_be_in(read_text(path), regex, False) for regex in regexes)


def _fd(shell: "Shell", name: str, arguments: list[str], command: Command) -> None:
    for at, word in enumerate(arguments):
        if word in ("-x", "-X", "--exec", "--exec-batch"):
            found = shell.files_listed(Command(name, *arguments[:at]))
            shell.call_with(arguments[at + 1 :], found, "{}", command)
            return


def _rewrite(shell: "Shell", name: str, arguments: list[str], words: list[str]) -> None:
    """A file that it was not given by name counts only if it would change."""
    # Formatters expand a quoted wildcard themselves, and zsh follows `**` into folders.
    globs = [word for word in words if "*" in word and (WILD not in word or f"*{WILD}*" in word)]
    paths = shell.paths([word for word in words if word not in globs])
    paths += (path for glob in globs for path in _globbed(shell, glob.replace(WILD, "")))
    for number, path in enumerate(paths):
        if os.path.isdir(path):
            shell.add(WRITES_IN, [path])
            continue
        if path in shell.listed and number < _MOST_READ:
            from dent8.agents.guard.rewriting import would_change

            if not would_change(name, arguments, path):
                continue
        shell.add(WRITE, [path])


def _globbed(shell: "Shell", glob: str) -> list[str]:
    """The files that a program's own glob may match, at any depth below where it starts."""
    start = os.path.dirname(glob.partition("*")[0]) or "."
    name = os.path.basename(glob)
    stem, _, endings = name.removesuffix("}").partition("{")
    finds = (Command("find", start, "-name", stem + ending) for ending in endings.split(","))
    return [path for find in finds for path in shell.files_listed(find)]


def _unpack(shell: "Shell", name: str, arguments: list[str]) -> None:
    first = "".join(arguments[:1])
    extracts = "--extract" in arguments or "-x" in arguments or ("x" in first and first[:2] != "--")
    if name == "unzip":
        extracts = not has_flag(arguments, "lptZv", "--list")
    if not extracts or has_flag(arguments, "O", "--to-stdout"):
        return
    into = option_values(arguments, *(("-d", "-d") if name == "unzip" else ("-C", "--directory")))
    members = [word for word in _files(name, arguments) if word not in (first, *into)]
    shell.add(WRITES_IN, into[:1])
    shell.add(WRITE, [os.path.join(*into[:1], member) for member in members[name == "tar" :]])


def _forge_api(shell: "Shell", arguments: list[str]) -> None:
    from dent8.agents.guard.pushes import changes_shared_by_api

    if changes_shared_by_api(arguments):
        shell.effects.append((SHARED_BRANCH, "That request"))


def _git(shell: "Shell", run: Run, command: Command) -> None:
    outer, arguments = shell.folder, run.arguments
    while arguments and arguments[0].startswith("-"):
        if arguments[0] == "-C" and arguments[1:]:
            shell.folder = os.path.join(shell.folder, arguments[1])
        taken = 2 if arguments[0] in _GIT_VALUED else 1
        arguments = arguments[taken:]
    verb, *rest = arguments or [""]
    given = operands(rest)
    if verb in ("push", "branch", "update-ref", "send-pack", "checkout", "switch"):
        from dent8.agents.guard.pushes import follow_branches

        follow_branches(shell, run, verb, rest)
    if verb == "config":
        _git_config(shell, rest)
    elif verb in ("mv", "rm") and has_flag(rest, "n", "--dry-run"):
        pass
    elif verb == "mv":
        _copy(shell, "mv", rest)
    elif verb == "rm" and "--cached" not in rest:
        shell.add(REPLACE, given)
    elif verb == "apply" and {"--check", "--stat", "--numstat", "--cached"}.isdisjoint(rest):
        _patch(shell, "git", rest, command)
    elif verb in ("checkout", "restore"):
        _git_takes_files(shell, verb, rest)
    elif verb == "clone":
        from dent8.agents.guard.fetching import cloned

        reads, folder = cloned(rest)
        shell.effects += [(OUTSIDE, read) for read in reads]
        shell.add(LOOKS_IN, [word for word in given if word != folder and not reads])
        shell.add(MAKES, [folder])
    elif verb in ("fetch", "pull"):
        from dent8.agents.guard.fetching import pulled

        shell.effects += [(FETCHES_COMMITS, ""), *((OUTSIDE, read) for read in pulled(rest))]
    elif verb in GIT_SHOWS:
        _git_shows(shell, rest)
    shell.folder = outer


def _git_takes_files(shell: "Shell", verb: str, arguments: list[str]) -> None:
    """To take files from another commit, or from one side of a merge, is an edit.

    To undo is not.
    """
    given = operands(arguments)
    sources = option_values(arguments, "-s", "--source") if verb == "restore" else given[:1]
    if not {"--ours", "--theirs"}.isdisjoint(arguments):
        sources, files = ["--"], given
    elif verb == "restore":
        in_work_tree = has_flag(arguments, "W", "--work")
        only_staged = has_flag(arguments, "S", "--staged") and not in_work_tree
        files = [] if only_staged else [word for word in given if word not in sources]
    elif arguments[:1] == ["--"] or has_flag(arguments, "bB", "--orphan"):
        return
    else:
        is_a_file = bool(given) and os.path.lexists(os.path.join(shell.folder, given[0]))
        files = [] if is_a_file and "--" not in arguments else given[1:]
    if not sources or sources[0] == "HEAD":
        return
    for path in shell.paths(files):
        shell.add(WRITE, _differing(sources[0], path) if os.path.isdir(path) else [path])


def _differing(commit: str, folder: str) -> list[str]:
    from dent8.git import run_git

    options = ("--name-only", "--no-ext-diff", "--relative", "--diff-filter=a", "-z")
    named = ("--diff-filter=U",) if commit == "--" else ("--end-of-options", commit)
    listed = run_git(folder, "diff", *options, *named, "--", ".", seconds=3)
    return [os.path.join(folder, path) for path in os.fsdecode(listed.out).split("\0")[:-1]]


def _git_shows(shell: "Shell", arguments: list[str]) -> None:
    shell.add(LOOKS_IN, [".git"])  # which may be another repository's
    before_paths = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if not {"--all", "--remotes", "--branches"}.isdisjoint(before_paths):
        shell.effects.append((SHOWS_COMMIT, "--all"))
    for word in operands(before_paths):
        if not os.path.lexists(os.path.join(shell.folder, word)):
            names = word.replace(WILD, "").partition(":")[0].replace("...", "..").split("..")
            named = (name for name in names if name and not name.startswith(("HEAD", "@")))
            shell.effects += [(SHOWS_COMMIT, name) for name in named if _may_be_a_commit(name)]


def _may_be_a_commit(name: str) -> bool:
    return name.isprintable() and " " not in name and not (name.isdigit() and len(name) < 7)


def _git_config(shell: "Shell", arguments: list[str]) -> None:
    files = option_values(arguments, "-f", "--file")
    given = [word.lower() for word in operands(arguments) if word not in files]
    verbs = {word.lstrip("-").partition("-")[0] for word in arguments}
    if not verbs.isdisjoint(("unset", "remove", "rename")) or (
        len(given) > 1 and given[0] not in ("get", "list") and "get" not in verbs
    ):
        shell.add(WRITE, files)
        names = given if "rename" in verbs else given[: 2 if given[:1] in _CONFIG_VERBS else 1]
        if any(name.partition(".")[0] == "dent8" for name in names):
            shell.effects.append((PERSONS_ONLY, "Changing dent8's git config"))


def _patch(shell: "Shell", name: str, arguments: list[str], command: Command) -> None:
    from dent8.agents.guard.embedded import patched_files

    if "--dry-run" in arguments:
        return
    given = operands(arguments)
    files = given if name == "git" else option_values(arguments, "-i", "--input") + given[1:]
    texts = shell.input_of(command) + list(map(read_text, shell.paths(files)))
    if name == "patch":
        shell.add(WRITE, given[:1])
    for text in texts + given:
        shell.add(WRITE, patched_files(text))


def _interpret(shell: "Shell", arguments: list[str], command: Command) -> None:
    inline = [
        word for flag in ("-c", "-e", "-r") for word in option_values(arguments, flag, "--eval")
    ]
    for code in inline + command.texts_fed():
        from dent8.agents.guard.embedded import files_in_code

        for kind, path in files_in_code(code):
            if kind == WRITE and "*" in path:  # a glob, as for `rglob`
                shell.add(WRITE, _globbed(shell, path))
            else:
                shell.add(kind, [os.path.expanduser(path)])
