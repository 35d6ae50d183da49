"""How a session's record spells one thing that it read from outside, and how to say it to a person.

Each is `kind:what`, such as `page:https://blog.example/post`. The agent chose much of that text, so
it is shown to people alone. The guard imports this, so it needs only the standard library.
"""

PAGE = "page"  # a URL, without its user, query or fragment
HOST = "host"  # one that was reached with no URL, as by `ssh`
SEARCH = "search"  # the name of the tool, and never the query
SERVER = "mcp"  # another MCP server's name
FORGE = "forge"  # what `gh` or the like was asked to show: the host, and the repository if known
FILE = "file"  # a path beyond the repository, or one that an outside session wrote
COMMITS = "commits"  # a branch with commits by strangers
SESSION = "session"  # the id of one that this session came from, or started
DOUBT = "doubt"  # words that follow "when", for a read that cannot be ruled out

_WORDS = {
    SEARCH: "after a web search",
    SERVER: "after using the MCP server {}",
    COMMITS: "after reading others' commits on {}",
    SESSION: "after the session {} had read outside",
    DOUBT: "when {}",
}


def spelt(kind: str, what: str) -> str:
    return f"{kind}:{what}"


def host_of(read: str) -> str:
    """In lower case and without its port. Empty for a read that has no host."""
    kind, _, what = read.partition(":")
    if kind not in (PAGE, HOST, FORGE):
        return ""
    place = what.partition("://")[2] or what
    address = place.partition("/")[0].lower()
    if address.startswith("["):
        return address[1:].partition("]")[0]
    return address.partition(":")[0].rstrip(".")


def in_words(read: str, whole: bool = False) -> str:
    """Words that follow "written". Unless `whole`, a page is named by its host."""
    kind, _, what = read.partition(":")
    if kind == PAGE and not whole:
        what = host_of(read)
    return _WORDS.get(kind, "after reading {}").format(what)


def is_allowed(read: str, entries: list[str]) -> bool:
    """An entry is a host, `*.` and a domain, a host with a path, `mcp:NAME`, or a folder."""
    kind, _, what = read.partition(":")
    if kind == SERVER:
        return read.lower() in map(str.lower, entries)
    if kind == FILE:
        return any(entry.startswith("/") and _is_below(what, entry) for entry in entries)
    host = host_of(read)
    path = (what.partition("://")[2] or what).partition("/")[2].lower()
    for entry in entries if host else ():
        domain, _, below = entry.lower().partition("/")
        has_host = host == domain or (domain.startswith("*.") and host.endswith(domain[1:]))
        if has_host and (not below or _is_below(path, below)):
            return True
    return False


def _is_below(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")
