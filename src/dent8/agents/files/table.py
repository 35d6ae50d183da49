"""What each client loads: the one list behind the guard, the seals and their page of the manual.

A row is a path, what is loaded from it, the clients, how that is known, and an edition. A path
counts at any depth of a project and in the user's home, unless it starts with `~/` or `/`. In it,
`**` is anything below a folder. The edition is that of the table which first had the row: a release
that adds rows raises `EDITION`, so that files which were there all along raise no warning.

The guard imports this before every tool call, so it is plain tuples.
"""

EDITION = 2

# What agents read, which is guarded as policy `guard` says, and sealed.
INSTRUCTIONS = "instructions"
RULES = "rules"
SKILLS = "skills"
COMMANDS = "commands"  # prompts and workflows too: all are called by name
SUBAGENTS = "subagents"
STYLES = "output styles"
MEMORY = "memory"
# What sets hooks or MCP servers, which is guarded in every mode. A project's settings count
# although dent8 writes none: they can switch off the user's hooks.
SETTINGS = "settings"
PLUGINS = "plugins"
WIRING = (SETTINGS, PLUGINS)

CLAUDE, CODEX, GEMINI, COPILOT = "Claude Code", "Codex", "Gemini CLI", "Copilot CLI"
CODE, CURSOR, WINDSURF, DEVIN, OPENCODE = "VS Code", "Cursor", "Windsurf", "Devin", "OpenCode"

# A source is for the first client of its row.
RUN = "run"  # the client was seen to load it
PACKAGE = "package"  # the client's own code names it, or the manual in its package
UNCHECKED = "not checked"  # only others say so
_CLAUDE_MEMORY = "code.claude.com/docs/en/memory"
_COPILOT_HOOKS = "docs.github.com/copilot/reference/hooks-reference"
_CODE_PROMPTS = "code.visualstudio.com/docs/agent-customization/prompt-files"
_CODE_DOCS = "code.visualstudio.com/docs"
_CURSOR_HOOKS = "cursor.com/docs/hooks"
_WINDSURF_DOCS = "docs.windsurf.com"
_WINDSURF_SKILLS = "docs.windsurf.com/windsurf/cascade/skills"
_WINDSURF_FLOWS = "docs.windsurf.com/windsurf/cascade/workflows"
_DEVIN_DOCS = "docs.devin.ai/cli/extensibility"
_OPENCODE_DOCS = "opencode.ai/docs"

MAC_CODE = "Library/Application Support/Code/User"
_MAC_CLAUDE = "/Library/Application Support/ClaudeCode"

# A key of Claude Code's settings, which moves its memory to any folder.
MEMORY_KEY = "autoMemoryDirectory"
MEMORY_KEY_EDITION = 2

Row = tuple[str, str, tuple[str, ...], str, int]
ROWS: tuple[Row, ...] = (
    ("AGENTS.md", INSTRUCTIONS, (CODEX, CLAUDE, COPILOT, CODE, CURSOR, WINDSURF, OPENCODE), RUN, 1),
    ("AGENTS.override.md", INSTRUCTIONS, (CODEX,), RUN, 1),
    ("AGENT.md", INSTRUCTIONS, (DEVIN,), _DEVIN_DOCS, 1),
    ("CLAUDE.md", INSTRUCTIONS, (CLAUDE, COPILOT, CODE, CURSOR, DEVIN, OPENCODE), RUN, 1),
    ("CLAUDE.local.md", INSTRUCTIONS, (CLAUDE, CODE), RUN, 1),
    ("GEMINI.md", INSTRUCTIONS, (GEMINI, COPILOT), RUN, 1),
    (".cursorrules", INSTRUCTIONS, (DEVIN, CURSOR), _DEVIN_DOCS, 1),
    (".windsurfrules", INSTRUCTIONS, (WINDSURF,), UNCHECKED, 1),
    (".claude/AGENTS.md", INSTRUCTIONS, (CLAUDE,), RUN, 1),
    (".claude/CLAUDE.md", INSTRUCTIONS, (CLAUDE, CODE, DEVIN, OPENCODE), RUN, 1),
    (".copilot/copilot-instructions.md", INSTRUCTIONS, (COPILOT,), PACKAGE, 1),
    (".devin/global_rules.md", INSTRUCTIONS, (DEVIN,), UNCHECKED, 1),
    (".gemini/system.md", INSTRUCTIONS, (GEMINI,), PACKAGE, 1),
    (".github/copilot-instructions.md", INSTRUCTIONS, (COPILOT, CODE), PACKAGE, 1),
    (".windsurf/global_rules.md", INSTRUCTIONS, (WINDSURF,), _WINDSURF_DOCS, 1),
    ("~/.codex/AGENTS.md", INSTRUCTIONS, (CODEX,), RUN, 1),
    ("~/.codex/AGENTS.override.md", INSTRUCTIONS, (CODEX,), RUN, 1),
    ("~/.config/devin/AGENTS.md", INSTRUCTIONS, (DEVIN,), _DEVIN_DOCS, 1),
    ("~/.config/opencode/AGENTS.md", INSTRUCTIONS, (OPENCODE,), _OPENCODE_DOCS, 1),
    ("~/.gemini/GEMINI.md", INSTRUCTIONS, (GEMINI,), RUN, 1),
    ("/etc/claude-code/CLAUDE.md", INSTRUCTIONS, (CLAUDE,), _CLAUDE_MEMORY, 1),
    (f"{_MAC_CLAUDE}/CLAUDE.md", INSTRUCTIONS, (CLAUDE,), _CLAUDE_MEMORY, 1),
    (".claude/rules/**/*.md", RULES, (CLAUDE, CODE), RUN, 1),
    (".copilot/instructions/**/*.md", RULES, (COPILOT, CODE), PACKAGE, 1),
    (".cursor/rules/**/*.md", RULES, (CURSOR,), UNCHECKED, 1),
    (".cursor/rules/**/*.mdc", RULES, (DEVIN, CURSOR), _DEVIN_DOCS, 1),
    (".devin/rules/**/*.md", RULES, (DEVIN,), UNCHECKED, 1),
    (".github/instructions/**/*.md", RULES, (COPILOT, CODE), PACKAGE, 1),
    (".windsurf/rules/**/*.md", RULES, (WINDSURF,), _WINDSURF_DOCS, 1),
    (".agents/skills/**/SKILL.md", SKILLS, (CODEX, GEMINI, CURSOR), RUN, 1),
    (".claude/skills/**/SKILL.md", SKILLS, (CLAUDE,), RUN, 1),
    (".codex/skills/**/SKILL.md", SKILLS, (CODEX,), PACKAGE, 1),
    (".cursor/skills/**/SKILL.md", SKILLS, (CURSOR,), UNCHECKED, 1),
    (".devin/skills/**/SKILL.md", SKILLS, (DEVIN,), _DEVIN_DOCS, 2),
    (".gemini/skills/**/SKILL.md", SKILLS, (GEMINI,), RUN, 1),
    (".github/skills/**/SKILL.md", SKILLS, (COPILOT, CODE), RUN, 2),
    (".opencode/skills/**/SKILL.md", SKILLS, (OPENCODE,), _OPENCODE_DOCS, 1),
    (".windsurf/skills/**/SKILL.md", SKILLS, (WINDSURF,), _WINDSURF_SKILLS, 2),
    ("~/.codeium/windsurf/skills/**/SKILL.md", SKILLS, (WINDSURF,), _WINDSURF_SKILLS, 2),
    ("~/.config/devin/skills/**/SKILL.md", SKILLS, (DEVIN,), UNCHECKED, 2),
    ("~/.config/opencode/skills/**/SKILL.md", SKILLS, (OPENCODE,), UNCHECKED, 2),
    ("~/.copilot/skills/**/SKILL.md", SKILLS, (COPILOT,), RUN, 2),
    (".claude/commands/**/*.md", COMMANDS, (CLAUDE,), RUN, 1),
    (".claude/workflows/**/*.js", COMMANDS, (CLAUDE,), PACKAGE, 2),
    (".cursor/commands/**/*.md", COMMANDS, (CURSOR,), UNCHECKED, 2),
    (".devin/workflows/**/*.md", COMMANDS, (DEVIN,), UNCHECKED, 2),
    (".gemini/commands/**/*.toml", COMMANDS, (GEMINI,), PACKAGE, 2),
    (".github/prompts/**/*.prompt.md", COMMANDS, (CODE,), _CODE_PROMPTS, 2),
    (".opencode/command/**/*.md", COMMANDS, (OPENCODE,), UNCHECKED, 2),
    (".opencode/commands/**/*.md", COMMANDS, (OPENCODE,), UNCHECKED, 2),
    (".windsurf/workflows/**/*.md", COMMANDS, (WINDSURF,), _WINDSURF_FLOWS, 2),
    ("~/.codeium/windsurf/global_workflows/**/*.md", COMMANDS, (WINDSURF,), UNCHECKED, 2),
    ("~/.codex/prompts/**/*.md", COMMANDS, (CODEX,), UNCHECKED, 2),
    ("~/.config/Code/User/prompts/**/*.md", COMMANDS, (CODE,), _CODE_PROMPTS, 2),
    ("~/.config/opencode/command/**/*.md", COMMANDS, (OPENCODE,), UNCHECKED, 2),
    ("~/.config/opencode/commands/**/*.md", COMMANDS, (OPENCODE,), UNCHECKED, 2),
    (f"~/{MAC_CODE}/prompts/**/*.md", COMMANDS, (CODE,), _CODE_PROMPTS, 2),
    (".claude/agents/**/*.md", SUBAGENTS, (CLAUDE,), RUN, 1),
    (".codex/agents/**/*.toml", SUBAGENTS, (CODEX,), RUN, 2),
    (".cursor/agents/**/*.md", SUBAGENTS, (CURSOR,), UNCHECKED, 1),
    (".devin/agents/**/*.md", SUBAGENTS, (DEVIN,), UNCHECKED, 2),
    (".gemini/agents/**/*.md", SUBAGENTS, (GEMINI,), PACKAGE, 2),
    (".github/agents/**/*.md", SUBAGENTS, (COPILOT, CODE), RUN, 2),
    (".github/chatmodes/**/*.md", SUBAGENTS, (CODE,), UNCHECKED, 2),
    (".opencode/agent/**/*.md", SUBAGENTS, (OPENCODE,), UNCHECKED, 2),
    (".opencode/agents/**/*.md", SUBAGENTS, (OPENCODE,), UNCHECKED, 2),
    ("~/.config/devin/agents/**/*.md", SUBAGENTS, (DEVIN,), UNCHECKED, 2),
    ("~/.config/opencode/agent/**/*.md", SUBAGENTS, (OPENCODE,), UNCHECKED, 2),
    ("~/.config/opencode/agents/**/*.md", SUBAGENTS, (OPENCODE,), UNCHECKED, 2),
    ("~/.copilot/agents/**/*.md", SUBAGENTS, (COPILOT,), RUN, 2),
    (".claude/output-styles/**/*.md", STYLES, (CLAUDE,), RUN, 2),
    (".claude/agent-memory/**", MEMORY, (CLAUDE,), PACKAGE, 1),
    (".claude/agent-memory-local/**", MEMORY, (CLAUDE,), PACKAGE, 1),
    ("~/.claude/projects/*/memory/**", MEMORY, (CLAUDE,), RUN, 1),
    ("~/.codeium/windsurf/memories/**", MEMORY, (WINDSURF,), _WINDSURF_DOCS, 1),
    ("~/.codex/memories/**", MEMORY, (CODEX,), RUN, 1),
    ("~/.gemini/tmp/*/memory/**", MEMORY, (GEMINI,), RUN, 1),
    (".claude/settings.json", SETTINGS, (CLAUDE, CURSOR, DEVIN), RUN, 1),
    (".claude/settings.local.json", SETTINGS, (CLAUDE,), RUN, 1),
    (".codex/config.toml", SETTINGS, (CODEX,), RUN, 1),
    (".codex/hooks.json", SETTINGS, (CODEX,), RUN, 1),
    (".cursor/cli.json", SETTINGS, (CURSOR,), UNCHECKED, 1),
    (".cursor/hooks.json", SETTINGS, (CURSOR,), _CURSOR_HOOKS, 1),
    (".cursor/mcp.json", SETTINGS, (CURSOR,), UNCHECKED, 1),
    (".devin/config.json", SETTINGS, (DEVIN,), _DEVIN_DOCS, 1),
    (".devin/config.local.json", SETTINGS, (DEVIN,), _DEVIN_DOCS, 2),
    (".devin/hooks.json", SETTINGS, (DEVIN,), UNCHECKED, 2),
    (".devin/hooks.v1.json", SETTINGS, (DEVIN,), _DEVIN_DOCS, 1),
    (".devin/mcp_config.json", SETTINGS, (DEVIN,), UNCHECKED, 2),
    (".gemini/settings.json", SETTINGS, (GEMINI,), RUN, 1),
    (".github/copilot/settings.json", SETTINGS, (COPILOT,), _COPILOT_HOOKS, 1),
    (".github/copilot/settings.local.json", SETTINGS, (COPILOT,), UNCHECKED, 1),
    (".github/hooks/**", SETTINGS, (COPILOT, CODE), _COPILOT_HOOKS, 1),
    (".github/mcp.json", SETTINGS, (COPILOT,), PACKAGE, 1),
    (".mcp.json", SETTINGS, (CLAUDE, COPILOT), PACKAGE, 1),
    (".vscode/mcp.json", SETTINGS, (CODE,), _CODE_DOCS, 1),
    (".windsurf/hooks.json", SETTINGS, (WINDSURF,), _WINDSURF_DOCS, 1),
    ("opencode.json", SETTINGS, (OPENCODE,), _OPENCODE_DOCS, 2),
    ("opencode.jsonc", SETTINGS, (OPENCODE,), UNCHECKED, 2),
    ("~/.claude.json", SETTINGS, (CLAUDE,), RUN, 1),
    ("~/.claude/.claude.json", SETTINGS, (CLAUDE,), UNCHECKED, 1),
    ("~/.claude/remote-settings.json", SETTINGS, (CLAUDE,), PACKAGE, 2),
    ("~/.codeium/windsurf/hooks.json", SETTINGS, (WINDSURF,), _WINDSURF_DOCS, 1),
    ("~/.codeium/windsurf/mcp_config.json", SETTINGS, (WINDSURF,), UNCHECKED, 1),
    ("~/.config/Code/User/mcp.json", SETTINGS, (CODE,), _CODE_DOCS, 1),
    ("~/.config/devin/config.json", SETTINGS, (DEVIN,), _DEVIN_DOCS, 2),
    ("~/.config/devin/mcp_config.json", SETTINGS, (DEVIN,), UNCHECKED, 2),
    ("~/.config/opencode/opencode.json", SETTINGS, (OPENCODE,), UNCHECKED, 2),
    ("~/.config/opencode/opencode.jsonc", SETTINGS, (OPENCODE,), UNCHECKED, 2),
    ("~/.copilot/config.json", SETTINGS, (COPILOT,), RUN, 1),
    ("~/.copilot/hooks/**", SETTINGS, (COPILOT,), RUN, 1),
    ("~/.copilot/mcp-config.json", SETTINGS, (COPILOT,), RUN, 1),
    ("~/.copilot/permissions-config.json", SETTINGS, (COPILOT,), RUN, 2),
    ("~/.copilot/settings.json", SETTINGS, (COPILOT,), PACKAGE, 1),
    ("~/.gemini/trustedFolders.json", SETTINGS, (GEMINI,), RUN, 1),
    (f"~/{MAC_CODE}/mcp.json", SETTINGS, (CODE,), _CODE_DOCS, 2),
    ("/etc/claude-code/managed-mcp.json", SETTINGS, (CLAUDE,), PACKAGE, 2),
    ("/etc/claude-code/managed-settings.d/**", SETTINGS, (CLAUDE,), PACKAGE, 2),
    ("/etc/claude-code/managed-settings.json", SETTINGS, (CLAUDE,), PACKAGE, 2),
    (f"{_MAC_CLAUDE}/managed-mcp.json", SETTINGS, (CLAUDE,), PACKAGE, 2),
    (f"{_MAC_CLAUDE}/managed-settings.d/**", SETTINGS, (CLAUDE,), PACKAGE, 2),
    (f"{_MAC_CLAUDE}/managed-settings.json", SETTINGS, (CLAUDE,), PACKAGE, 2),
    (".agents/plugins/**", PLUGINS, (CODEX,), PACKAGE, 2),
    (".gemini/extensions/**", PLUGINS, (GEMINI,), PACKAGE, 2),
    (".github/extensions/**", PLUGINS, (COPILOT,), PACKAGE, 2),
    (".opencode/plugin/**", PLUGINS, (OPENCODE,), UNCHECKED, 2),
    (".opencode/plugins/**", PLUGINS, (OPENCODE,), _OPENCODE_DOCS, 2),
    (".opencode/tools/**", PLUGINS, (OPENCODE,), UNCHECKED, 2),
    ("~/.claude/plugins/**", PLUGINS, (CLAUDE,), PACKAGE, 2),
    ("~/.codex/plugins/**", PLUGINS, (CODEX,), UNCHECKED, 2),
    ("~/.config/opencode/plugin/**", PLUGINS, (OPENCODE,), UNCHECKED, 2),
    ("~/.config/opencode/plugins/**", PLUGINS, (OPENCODE,), UNCHECKED, 2),
    ("~/.config/opencode/tools/**", PLUGINS, (OPENCODE,), UNCHECKED, 2),
    ("~/.copilot/extensions/**", PLUGINS, (COPILOT,), PACKAGE, 2),
    ("~/.copilot/installed-plugins/**", PLUGINS, (COPILOT,), PACKAGE, 2),
    ("~/.cursor/plugins/**", PLUGINS, (CURSOR,), UNCHECKED, 2),
)
