"""What a command brings in from beyond loopback, as far as its text tells.

A program that is made to fetch reads from whatever it is given. An interpreter, or a program that
is not known here, reads from a URL that it is handed. Any other only mentions one.
"""

import re

from dent8.agents.guard.addresses import UNNAMED, host_at, page_at, pages_in
from dent8.agents.guard.effects import WRITE
from dent8.agents.guard.embedded import files_in_code
from dent8.agents.guard.shell import WILD, Command, operands, without_values
from dent8.core.outside_reads import COMMITS, HOST, spelt

# By program, the options whose value is no address.
_DOWNLOADERS = {
    "curl": "-A -b -c -C -d -D -e -E -F -H -m -o -r -T -u -w -X -y -Y -z --cacert --cert "
    "--connect-timeout --cookie --cookie-jar --data --data-binary --data-raw --data-urlencode "
    "--dump-header --form --header --json --key --max-redirs --max-time --output --output-dir "
    "--proto --range --referer --request --retry --retry-delay --retry-max-time --unix-socket "
    "--upload-file --user --user-agent --write-out",
    "wget": "-a -l -o -O -P -t -T -U -w --directory-prefix --header --output-document --timeout "
    "--tries --post-data --user-agent",
    **dict.fromkeys(("lynx", "w3m", "links", "elinks", "aria2c", "yt-dlp"), "-o -d"),
}
_CONNECTORS = {
    "ssh": "-b -c -D -E -e -F -i -J -L -l -m -O -o -p -Q -R -S -W -w",
    **dict.fromkeys(("sftp", "ftp", "mosh", "telnet", "nc", "ncat", "netcat"), "-i -P -p -w -q"),
}
_HTTPIE = ("http", "https", "xh")
_COPIERS = ("scp", "rsync")
_MENTIONING = """
    awk cat cp cut diff echo egrep fd fgrep find gawk grep gsed head jq less ln mkdir mv open printf
    rg rm ag sed sort tail tee touch tr wc xdg-open yq dent8 apply_patch applypatch patch
"""
_INSTALLING = """
    apk apt apt-get brew bundle cargo composer conda dnf dotnet gem go gradle helm mamba micromamba
    mvn npm pacman pdm pip pip3 pipenv pipx pixi pnpm poetry rustup twine uv yarn yum
"""
_CONTAINERS = ("docker", "podman", "kubectl")
_ASKS_NOTHING = (["--version"], ["-V"], ["--help"], ["-h"])
_BEFORE_A_PATTERN = ("-k", "-e", "-m", "-t", "--grep", "--filter")
_TEAMS_REMOTES = ("origin", "upstream", ".")
_MODULES = r"\b(?:from +(\S+) +import|import +([\w., ]+)|require\( *['\"]([^'\"]*))"
_HARMLESS_MODULES = {"", "re", "os", "sys", "json", "pathlib", "textwrap", "fs", "node:fs", "path"}
_RUNS_OR_FETCHES = r"\b(?:fetch|system|popen|spawn\w*|exec\w*|eval|__import__|import) *\("


def outside_reads(name: str, arguments: list[str], command: Command, is_code: bool) -> list[str]:
    """`is_code` says that the program is an interpreter."""
    if arguments in _ASKS_NOTHING:
        return []
    for at, word in enumerate(arguments if name in _CONTAINERS else ()):
        inner = word.rpartition("/")[2].partition(":")[0]
        if inner in _DOWNLOADERS and arguments[at + 1 :]:
            return outside_reads(inner, arguments[at + 1 :], command, is_code=False)
    if name in _DOWNLOADERS:
        return _downloaded(_addresses(arguments, _DOWNLOADERS[name]), arguments)
    if name in _HTTPIE:
        given = [word for word in operands(arguments) if not word.isupper()]
        return [] if given and given[0].startswith(":") else _downloaded(given[:1], arguments)
    if name in _CONNECTORS:
        return host_at("".join(_addresses(arguments, _CONNECTORS[name])[:1]))
    if name in _COPIERS:
        sources = operands(arguments)[:-1]
        return [read for word in sources if _is_remote(word) for read in host_at(word)]
    if name in _INSTALLING.split() or arguments[:1] in (["install"], ["add"]):
        return _of_a_registry(name, operands(arguments))
    if name in _MENTIONING.split():
        return []
    words = [word.replace(WILD, "") for word in arguments]
    no_patterns = without_values(words, _BEFORE_A_PATTERN)
    handed = (re.fullmatch(r"(?i)(?:-[\w-]+=)?([a-z][\w+]*://\S+)", word) for word in no_patterns)
    reads = [read for url in handed if url for read in page_at(url[1])]
    if is_code:
        code = "\n".join([*words, *command.texts_fed()])
        if not (name.startswith(("python", "node")) and _only_edits(code)):
            reads += pages_in(code)
    return list(dict.fromkeys(reads))


def _only_edits(code: str) -> bool:
    """Agents often change a file by a few lines of code, whose text may hold a URL."""
    lists = ("".join(found).split(",") for found in re.findall(_MODULES, code))
    modules = {name.strip() for names in lists for name in names}
    writes = any(kind == WRITE for kind, _ in files_in_code(code))
    return writes and modules <= _HARMLESS_MODULES and not re.search(_RUNS_OR_FETCHES, code)


def pulled(arguments: list[str]) -> list[str]:
    """What a `git fetch` or `git pull` brings from anywhere but the team's own branches."""
    remote, *refs = _addresses(arguments, "-s -X -j --depth --filter --strategy") or ["origin"]
    if _is_remote(remote):
        return host_at(remote)
    if remote not in _TEAMS_REMOTES or any(re.search("pull/|merge-requests/", ref) for ref in refs):
        return [spelt(COMMITS, " ".join([remote, *refs])[:100])]
    return []


def cloned(arguments: list[str]) -> tuple[list[str], str]:
    """What a `git clone` reads from beyond this machine, and the folder that it makes."""
    valued = "-b -c -j -o -u --branch --config --depth --filter --origin --reference"
    source, *folder = _addresses(arguments, valued) or [""]
    made = folder[0] if folder else re.split("[/:]", source.rstrip("/"))[-1].removesuffix(".git")
    return (host_at(source) if _is_remote(source) else []), made


def _addresses(arguments: list[str], valued: str) -> list[str]:
    """The operands, less the values of these options. Short ones may be run together."""
    options, found, skips = valued.split(), [], False
    for word in arguments:
        if skips:
            skips = False
        elif word.startswith("--"):
            skips = word in options
            found += [word.removeprefix("--url=")] * word.startswith("--url=")
        elif word.startswith("-"):
            taking = [at for at, letter in enumerate(word) if at and f"-{letter}" in options]
            skips = taking[:1] == [len(word) - 1]
        else:
            found.append(word)
    return found


def _downloaded(addresses: list[str], arguments: list[str]) -> list[str]:
    if "--unix-socket" in arguments:
        return []
    if not addresses or not {"-K", "--config", "--input-file"}.isdisjoint(arguments):
        return [UNNAMED]
    # A number is the value of some option that is not listed here.
    return [read for word in addresses if not word.isdigit() for read in page_at(word)]


def _is_remote(word: str) -> bool:
    return ":" in word.partition("/")[0] and not word.startswith("file:")


def _of_a_registry(name: str, given: list[str]) -> list[str]:
    """Installing is inside. Showing what strangers wrote about their packages is not."""
    if given[:1] == ["search"] or (given[:1] in (["view"], ["info"]) and "readme" in given):
        return [spelt(HOST, f"{name}'s registry")]
    return []
