"""Splits a shell script into simple commands, without running any of it.

It accepts everything: a script that no shell would run gives commands that harm nobody.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

# Marks within a word, as characters that `parse` removes from the script.
VARIABLE = "\0"  # on both sides of a variable's name
WILD = "\1"  # before an unquoted wildcard or brace
UNKNOWN = "_"  # stands for text that only running the script would tell
TOP_LEVEL = "top level"  # the name of a variable that stands for the checkout's root

_BLANK = " \t\r"
_ENDS_WORD = frozenset(" \t\r\n;&|()<>")
_SPECIAL = _ENDS_WORD | frozenset("\\'\"$`*?[{~")
_REDIRECTS = ("&>>", "<<<", "<<-", "&>", ">>", ">|", ">&", "<<", "<>", "<&", ">", "<")


class Command:
    """A simple command. The words `(` and `)` alone open and close a subshell."""

    __slots__ = ("feeder", "output", "piped", "reads", "texts", "words", "writes")

    def __init__(self, *words: str) -> None:
        self.words = list(words)
        self.writes: list[str] = []  # the targets of its redirections
        self.reads: list[str] = []
        self.texts: list[str] = []  # its here-documents and here-strings
        self.feeder: Command | None = None  # the command before it in a pipeline
        self.piped = False
        self.output = ""  # the variable that stands for what it prints, in a substitution

    def texts_fed(self) -> list[str]:
        """Its own here-documents, and those of the command that is piped into it."""
        if self.feeder is None:
            return self.texts
        return self.texts + self.feeder.texts


def parse(script: str) -> list[Command]:
    """The commands in the order in which they start, those in substitutions too."""
    parser = _Parser(script.replace(VARIABLE, "").replace(WILD, ""), [])
    parser.read_commands(nested=False)
    return parser.commands


class _Parser:
    def __init__(self, text: str, commands: list[Command]) -> None:
        self.text = text
        self.at = 0
        self.commands = commands
        self.documents: list[tuple[Command, str, bool]] = []  # those that start on the next line

    def read_commands(self, nested: bool) -> None:
        text, command, depth = self.text, Command(), 0
        while self.at < len(text):
            char = text[self.at]
            if char in _BLANK:
                self.at += 1
            elif text.startswith("\\\n", self.at):
                self.at += 2
            elif char == "#":
                self.at = self._find("\n")
            elif text.startswith(("<(", ">("), self.at):
                self.at += 2
                command.words.append(self._substitution())
            elif (
                text.startswith("((", self.at)
                and "<<" in text[self.at : self.at + 200].split("))")[0]
            ):
                self.at = self._find("))") + 2  # a shift, which is no here-document
            elif text.startswith(_REDIRECTS, self.at):
                self._redirect(command)
            elif char in _ENDS_WORD:
                command = self._finish(command)
                if char == ")" and nested and not depth:
                    return
                if char == "(" or (char == ")" and depth):
                    depth += 1 if char == "(" else -1
                    self.commands.append(Command(char))
            else:
                word = self._word()
                if not (word.isdigit() and text.startswith(("<", ">"), self.at)):
                    command.words.append(word)
        self._finish(command)

    def _finish(self, command: Command) -> Command:
        """Pass the operator that ends `command`, and start the next."""
        doubled = self.text.startswith(("||", "&&", "|&"), self.at)
        operator = self.text[self.at : self.at + 1 + doubled]
        self.at += len(operator)
        if operator == "\n":
            self._read_documents()
        if not (command.words or command.writes or command.reads):
            return command
        self.commands.append(command)
        following = Command()
        if operator in ("|", "|&"):
            command.piped, following.feeder = True, command
        return following

    def _find(self, needle: str) -> int:
        found = self.text.find(needle, self.at)
        return len(self.text) if found < 0 else found

    def _until(self, closer: str) -> str:
        end = self._find(closer)
        piece, self.at = self.text[self.at : end], end + len(closer)
        return piece

    def _redirect(self, command: Command) -> None:
        operator = next(each for each in _REDIRECTS if self.text.startswith(each, self.at))
        self.at += len(operator)
        while self.text.startswith((" ", "\t"), self.at):
            self.at += 1
        start = self.at
        word = self._word()
        if operator == "<<<":
            command.texts.append(word)
        elif operator.startswith("<<"):
            self.documents.append((command, word, self.text[start : self.at] == word))
        elif word and not (operator.endswith("&") and (word.isdigit() or word == "-")):
            (command.writes if ">" in operator else command.reads).append(word)

    def _read_documents(self) -> None:
        for command, closer, expands in self.documents:
            lines = []
            while self.at < len(self.text):
                line = self._until("\n")
                if line.lstrip("\t").rstrip("\r") == closer:
                    break
                lines.append(line)
            body = "\n".join(lines)
            command.texts.append(body)
            if expands and ("$(" in body or "`" in body):
                _Parser(body, self.commands)._quoted(closer="")
        self.documents = []

    def _word(self) -> str:
        text, start, pieces = self.text, self.at, []
        while self.at < len(text) and (char := text[self.at]) not in _ENDS_WORD:
            self.at += 1
            if char not in _SPECIAL:
                pieces.append(char)
            elif char == "\\":
                pieces.append(self._escaped())
            elif char == "'":
                pieces.append(self._until("'"))
            elif char == '"':
                pieces.append(self._quoted(closer='"'))
            elif char == "$" and text.startswith("'", self.at):
                pieces.append(self._c_string())
            elif char in "$`":
                pieces.append(self._expansion(char))
            elif char == "~":
                leads = self.at == start + 1 or text[self.at - 2] == "="
                alone = text[self.at : self.at + 1] in ("", "/", *_ENDS_WORD)
                pieces.append(f"{VARIABLE}HOME{VARIABLE}" if leads and alone else char)
            else:
                pieces.append(WILD + char)
        return "".join(pieces)

    def _escaped(self) -> str:
        self.at += 1
        return self.text[self.at - 1 : self.at].strip("\n")

    def _quoted(self, closer: str) -> str:
        text, pieces = self.text, []
        while self.at < len(text):
            char = text[self.at]
            self.at += 1
            if char == closer:
                break
            if char == "\\" and text.startswith(("$", "`", '"', "\\", "\n"), self.at):
                char = self._escaped()
            elif char in "$`":
                char = self._expansion(char)
            pieces.append(char)
        return "".join(pieces)

    def _c_string(self) -> str:
        start = self.at = self.at + 1
        while self.at < len(self.text) and self.text[self.at] != "'":
            self.at += 2 if self.text[self.at] == "\\" else 1
        raw, self.at = self.text[start : self.at], self.at + 1
        try:
            decoded = raw.encode("latin-1", "backslashreplace").decode("unicode_escape")
        except UnicodeDecodeError:
            return raw
        return decoded.replace(VARIABLE, "").replace(WILD, "")

    def _expansion(self, opener: str) -> str:
        text, start = self.text, self.at
        if opener == "`":
            return _Parser(self._until("`"), self.commands)._substitution()
        if text.startswith("((", start):
            self._until("))")
            return UNKNOWN
        if text.startswith("(", start):
            self.at += 1
            return self._substitution()
        if text.startswith("{", start):
            return VARIABLE + self._until("}")[1:] + VARIABLE
        while self.at < len(text) and (text[self.at].isalnum() or text[self.at] == "_"):
            self.at += 1
        return VARIABLE + text[start : self.at] + VARIABLE if self.at > start else "$"

    def _substitution(self) -> str:
        """Read up to the closing bracket, and guess the output where scripts often rely on it."""
        self.commands.append(Command("("))
        self.read_commands(nested=True)
        last = self.commands[-1]
        self.commands.append(Command(")"))
        match last.words:
            case ["pwd", *_]:
                return f"{VARIABLE}PWD{VARIABLE}"
            case ["git", "rev-parse", "--show-toplevel"]:
                return VARIABLE + TOP_LEVEL + VARIABLE
            case ["git", "branch", "--show-current"] | ["git", "rev-parse", "--abbrev-ref", "HEAD"]:
                return "HEAD"
            case ["mktemp", *_]:
                return f"/tmp/{UNKNOWN}"
            case ["which" | "echo" | "realpath", word] | ["command", "-v", word]:
                return word
        if len(last.words) < 2:
            return UNKNOWN
        last.output = f"output {id(last)}"
        return VARIABLE + last.output + VARIABLE


def operands(arguments: list[str]) -> list[str]:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [word for word in arguments[:end] if not word.startswith("-")] + arguments[end + 1 :]


def without_values(arguments: list[str], valued: "Container[str]") -> list[str]:
    """The arguments, less each word that follows one of these options."""
    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for before, word in pairs if before not in valued]


def split_options(arguments: list[str], valued: str) -> tuple[list[str], list[str]]:
    """The options that come first, and the rest. Those in `valued` take the next word."""
    at, take_values = 0, valued.split()
    while at < len(arguments) and arguments[at].startswith("-"):
        at += 2 if arguments[at] in take_values else 1
    return arguments[:at], arguments[at:]


def has_flag(arguments: list[str], letters: str, long: str) -> bool:
    return any(
        word.startswith(long)
        if word.startswith("--")
        else word.startswith("-") and not set(letters).isdisjoint(word.partition(".")[0])
        for word in arguments
    )


def option_values(arguments: list[str], short: str, long: str) -> list[str]:
    """What an option is given, however it is spelled: `-o x`, `-so x`, `-ox` or `--out=x`."""
    found = []
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        bundled = word.startswith("-") and word[1:].isalpha() and word[-1] == short[1:]
        if word.startswith(f"{long}="):
            found.append(word[len(long) + 1 :])
        elif short and word.startswith(short) and word != short:
            found.append(word[2:])
        elif (
            short
            and not word.startswith("--")
            and word.startswith("-")
            and word.endswith(f"{short[1:]}-")
        ):
            found.append("-")
        elif word == long or bundled:
            found.append(following)
    return found
