"""Follows a shell script's folders, variables and wrappers, to learn what each command does."""

import os

from dent8.agents.files.known import read_text
from dent8.agents.guard import programs
from dent8.agents.guard.effects import (
    LOOKS_IN,
    OUTSIDE,
    PERSONS_ONLY,
    READ,
    REPLACE,
    WRITE,
    Effect,
    Run,
)
from dent8.agents.guard.shell import (
    TOP_LEVEL,
    UNKNOWN,
    VARIABLE,
    WILD,
    Command,
    has_flag,
    operands,
    option_values,
    parse,
    split_options,
)

SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish"}
KEYWORDS = {"if", "then", "elif", "else", "while", "until", "do", "!", WILD + "{"}
# Programs that run the rest of their line, each with its options that take a value.
WRAPPERS = {
    "builtin": "",
    "bunx": "-p --package",
    "busybox": "",
    "command": "",
    "corepack": "",
    "doas": "-u",
    "env": "-u --unset -C --chdir",
    "exec": "-a",
    "nice": "-n",
    "nohup": "",
    "npx": "-p --package",
    "parallel": "-a -j",
    "pnpx": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g -D",
    "time": "-f -o",
    "timeout": "-s -k --signal --kill-after",
    "unbuffer": "",
    "uvx": "--from --with -w -p --python --index",
    "watch": "-n",
    "xargs": "-a -I -n -P -L -d -s --arg-file",
}
# Programs that run another, each with the subcommands by which it does.
RUNNERS = {
    **dict.fromkeys(("uv", "pipx", "poetry", "pdm", "hatch", "pipenv", "rye", "pixi"), "run"),
    **dict.fromkeys(("conda", "mamba", "micromamba"), "run"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "bundle"), "exec dlx x"),
}
RUNNER_OPTIONS = (
    "--from --with -w -p --python --index --spec --project --directory --package --extra --group "
    "--env-file -n --name -e -C -F --dir --filter --prefix --cwd --workspace"
)
# Programs that type a line into a terminal of their own.
TERMINALS = {"script", "tmux", "screen", "expect"}
LISTERS = {"find", "git", "grep", "egrep", "fgrep", "rg", "ag", "ack", "fd", "fdfind"}
_A_LISTING = 2000  # counts as this many characters, since it reads files
MOST_EXPANDED = 2_000_000  # characters, in a whole script


def followed(scripts: list[str], folder: str, root: str) -> "Shell":
    shell = Shell(folder, root)
    for script in scripts:
        shell.folder = folder
        shell.run(script)
    return shell


def script_effects(script: str, folder: str, root: str) -> list[Effect]:
    return followed([script], folder, root).effects


class Shell:
    def __init__(self, folder: str, root: str) -> None:
        self.folder = self.last_folder = folder
        # Those that the script sets. A loop's variable has all its values.
        self.variables = {TOP_LEVEL: [root]}
        self.effects: list[Effect] = []
        self.runs: list[Run] = []
        self.root = root
        self.listed: set[str] = set()  # the files that no word names, but a listing or a wildcard
        self.branch: str | None = None  # that the script has switched to
        self.links: dict[str, str] = {}  # made by the script, so not yet on disk
        self.cleared = False  # whether the script has emptied the environment
        self.in_terminal = False
        self.expanded = 0

    def run(self, script: str) -> None:
        self._spend(len(script))
        outer = []
        for command in parse(script):
            if command.words == ["("]:
                outer.append(self.folder)
            elif command.words == [")"]:
                self.folder = outer.pop() if outer else self.folder
            else:
                self.add(WRITE, self.expand(command.writes))
                self.add(READ, self.expand(command.reads))
                self._note_sockets(self.expand(command.reads + command.writes))
                self.call(self.expand(command.words), command)
                if command.output:
                    self.variables[command.output] = self._printed(command)

    def _note_sockets(self, paths: list[str]) -> None:
        """Bash takes `/dev/tcp/HOST/PORT` for a connection."""
        for path in paths:
            if path.startswith(("/dev/tcp/", "/dev/udp/")):
                from dent8.agents.guard.addresses import host_at

                self.effects += [(OUTSIDE, read) for read in host_at(path.split("/")[3])]

    def expand(self, words: list[str]) -> list[str]:
        """The words with their variables filled in. Wildcards wait until a word is a path."""
        expanded = []
        for word in words:
            first, *pieces = word.split(VARIABLE)
            spellings = [first]
            for name, text in zip(pieces[::2], pieces[1::2], strict=False):
                values = self._values(name)
                self._spend(len(spellings) * (len(values) + sum(map(len, values))))
                spellings = [a + b + text for a in spellings for b in values]
            expanded += spellings
        return expanded

    def _spend(self, characters: int) -> None:
        """Clients run a call whose hook timed out, so a script must not be able to cause that."""
        self.expanded += characters
        if self.expanded > MOST_EXPANDED:
            raise ValueError(f"it expands to more than {MOST_EXPANDED:,} characters")

    def _values(self, expression: str) -> list[str]:
        name, has_default, default = expression.partition(":-")
        if name == "PWD":
            return [self.folder]
        if values := self.variables.get(name):
            return values
        if value := os.environ.get(name):
            return [value]
        if has_default:
            return [os.path.expanduser(os.path.expandvars(default))]
        return [UNKNOWN]

    def paths(self, words: list[str]) -> list[str]:
        paths = []
        for word in words:
            if WILD in word:
                from dent8.agents.guard.wildcards import MOST_MATCHES, matches

                found = matches(word, self.folder, MOST_MATCHES)
                self._spend(sum(map(len, found)))
                self.listed.update(found)
                paths += found
            elif word:
                paths.append(os.path.join(self.folder, word))
        return paths

    def add(self, kind: str, words: list[str]) -> None:
        for path in self.paths(words):
            self.effects.append((kind, path))
            if kind != REPLACE and (target := self.links.get(os.path.normpath(path))):
                self.effects.append((kind, target))

    def input_of(self, command: Command) -> list[str]:
        """The texts that reach a command's standard input, where the script spells them out."""
        texts, files = command.texts, command.reads
        if (feeder := command.feeder) and feeder.words:
            texts = texts + feeder.texts
            if feeder.words[0] in ("echo", "printf"):
                printed = " ".join(operands(self.expand(feeder.words[1:])))
                texts.append(printed.replace("\\n", "\n").replace(WILD, ""))
            elif feeder.words[0] == "cat":
                files = files + feeder.words[1:]
        return texts + list(map(read_text, self.paths(self.expand(files))))

    def call(self, words: list[str], command: Command) -> None:
        start = 0
        while start < len(words) and (words[start] in KEYWORDS or self._assign(words[start])):
            start += 1
        words = words[start:]
        if not words:
            return
        if " " in words[0].strip() and not os.path.isabs(words[0]):  # a command in a variable
            words = words[0].split() + words[1:]
        name = os.path.basename(words[0].strip()).lower() if words[0] else UNKNOWN
        arguments = words[1:]
        if self._builtin(name, arguments, command):
            return
        self._spend(len(arguments))
        run = Run(name, arguments, self.folder, len(self.effects))
        self.runs.append(run)
        run.wraps = self._wrapper(name, arguments, command)
        if not run.wraps:
            programs.apply(self, run, command)
        run.last = len(self.effects)

    def _assign(self, word: str) -> bool:
        name, equals, value = word.partition("=")
        if not (equals and name.isidentifier()):
            return False
        self.variables[name] = [value]
        if name == "DENT8_KEY" and value:
            self.effects.append((PERSONS_ONLY, "Setting DENT8_KEY"))
        return True

    def _builtin(self, name: str, arguments: list[str], command: Command) -> bool:
        if name == "popd" or (name == "cd" and arguments == ["-"]):
            self.folder, self.last_folder = self.last_folder, self.folder
        elif name in ("cd", "pushd"):
            target = (operands(arguments) or [os.path.expanduser("~")])[0]
            self.last_folder = self.folder
            self.folder = os.path.normpath((self.paths([target]) or [self.folder])[0])
        elif name in ("export", "declare", "typeset", "local", "readonly", "unset"):
            for word in operands(arguments):
                if not self._assign(word) and (name == "unset" or arguments[0] in ("-n", "+x")):
                    self.variables[word] = []
        elif name == "read" and command.feeder:
            self.variables.update(dict.fromkeys(arguments[-1:], self._printed(command.feeder)))
        elif name == "for" and arguments:
            self.variables[arguments[0]] = arguments[2:]
        else:
            return False
        return True

    def _wrapper(self, name: str, arguments: list[str], command: Command) -> bool:
        """Follow a program that runs another command, if this is one."""
        if name == "eval":
            self.run(" ".join(arguments))
        elif name in SHELLS:
            self._subshell(arguments, command)
        elif name in TERMINALS:
            self._terminal(arguments, command)
        elif (name in RUNNERS and (inner := _run_by(name, arguments))) or (
            name.startswith("python") and (inner := _module_run(arguments))
        ):
            self.call(inner, command)
        elif name == "env":
            self._env(arguments, command)
        elif name in WRAPPERS and not (name == "command" and arguments[:1] in (["-v"], ["-V"])):
            words = _after_options(arguments, WRAPPERS[name])[name == "timeout" :]
            if name in ("xargs", "parallel") and command.feeder:
                marks = option_values(arguments[: len(arguments) - len(words)], "-I", "--replace")
                self.call_with(words, self._printed(command.feeder), (marks or ["{}"])[0], command)
            else:
                self.call(words, command)
        else:
            return False
        return True

    def _subshell(self, arguments: list[str], command: Command) -> None:
        folder = self.folder
        for at, word in enumerate(arguments):
            if has_flag([word], "c", "--command"):
                script, *given = operands(arguments[at + 1 :]) or [""]
                self.variables.update({str(n): [value] for n, value in enumerate(given)})
                self.run(script)
                break
        else:
            for script in self.input_of(command):
                self.run(script)
        self.folder = folder

    def _terminal(self, arguments: list[str], command: Command) -> None:
        outer, self.in_terminal = self.in_terminal, True
        for at, word in enumerate(arguments):
            if " " in word:
                self.run(word.removeprefix("spawn "))
            elif os.path.basename(word) == "dent8":
                self.call(arguments[at:], command)
        self.in_terminal = outer

    def _env(self, arguments: list[str], command: Command) -> None:
        words = _after_options(arguments, WRAPPERS["env"])
        options = arguments[: len(arguments) - len(words)]
        outer = self.folder, dict(self.variables), self.cleared
        self.cleared |= not {"-", "-i", "--ignore-environment"}.isdisjoint(options)
        self.variables.update({name: [] for name in option_values(options, "-u", "--unset")})
        for folder in option_values(options, "-C", "--chdir"):
            self.folder = os.path.join(self.folder, folder)
        self.call(words, command)
        self.folder, self.variables, self.cleared = outer

    def call_with(self, words: list[str], files: list[str], mark: str, command: Command) -> None:
        mark = mark.replace(WILD, "")
        words = [word.replace(WILD + "{}", "{}") for word in words]
        if not (mark and any(mark in word for word in words)):
            self.call(words + files, command)
            return
        for file in files or [UNKNOWN]:
            self.call([word.replace(mark, file) for word in words], command)

    def _printed(self, command: Command) -> list[str]:
        name, *arguments = self.expand(command.words) or [""]
        if name in ("echo", "printf", "ls"):
            return operands(arguments)
        return self.files_listed(command)

    def files_listed(self, command: Command) -> list[str]:
        pipeline: list[list[str]] = []
        earlier: Command | None = command
        while earlier:
            pipeline.insert(0, self.expand(earlier.words))
            earlier = earlier.feeder
        if not pipeline[0] or os.path.basename(pipeline[0][0]) not in LISTERS:
            return []
        from dent8.agents.guard.listings import listing

        found = None
        for words in pipeline:
            self._spend(_A_LISTING)
            found = listing(words, found, self.folder, self.root)
        if found is None:
            return []
        if pipeline[0][0] == "find":
            self.add(LOOKS_IN, found.starts)
        # Below a folder that it names, any file may be listed. One made-up name stands for them.
        folders = (os.path.realpath(start) for start in found.starts if os.path.isdir(start))
        others = [f"{folder}/{UNKNOWN}" for folder in folders if folder != self.root]
        self.listed.update(found.files)
        return found.files + others


def _after_options(arguments: list[str], valued: str) -> list[str]:
    return split_options(arguments, valued)[1]


def _run_by(runner: str, arguments: list[str]) -> list[str]:
    words = _after_options(arguments, RUNNER_OPTIONS)
    if words[:1] == ["tool"]:
        words = words[1:]
    if words[:1] and words[0] in RUNNERS[runner].split():
        return _after_options(words[1:], RUNNER_OPTIONS)
    return []


def _module_run(arguments: list[str]) -> list[str]:
    """The module and its arguments, for `python -m pip`, `python -Im pip` or `python -mpip`."""
    for at, word in enumerate(arguments):
        flags, takes_module, module = word.partition("m")
        if takes_module and flags.startswith("-") and not flags[1:].strip("bBdEIOPqsSuv"):
            return [module] * bool(module) + arguments[at + 1 :]
        is_value = arguments[at - 1 : at] in (["-W"], ["-X"])
        if word == "-c" or not (word.startswith("-") or is_value):
            break
    return []
