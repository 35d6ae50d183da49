"""Which of a repository's instruction files each client would load, judged by the name alone."""

CLAUDE_BELOW_ROOT = "claude-code-below"  # one that was started in a subfolder

_OWN_FILES = {
    CLAUDE_BELOW_ROOT: ("claude.md", ".claude/"),
    "claude-code": ("claude.md", ".claude/"),
    "codex": ("agents.md",),
    "gemini": ("gemini.md",),
    "copilot": ("agents.md", "claude.md", "gemini.md", ".github/", ".claude/"),
    "cursor": ("agents.md", "claude.md", ".cursorrules", ".cursor/"),
    "windsurf": ("agents.md", ".windsurfrules", ".windsurf/"),
}


def would_load(client: str, name: str) -> bool:
    path = b"/" + name.encode(errors="replace").lower()
    return any(f"/{own}".encode() in path for own in _OWN_FILES.get(client, ()))
