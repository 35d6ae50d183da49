"""Coding agents: their wiring, their hooks and their instruction files.

`clients` puts dent8's MCP server and hooks into each agent's settings. The hooks of `sessions` give
an agent the brief when it starts, and more as it works. The `guard` looks at each tool call before
it runs, and `guarded` joins it to the other hooks. `watch` records what each session has read,
which gives a note its origin, and `keeping` lets a person keep a held note from within the client.

A guard can be got round, so `files` also notices afterwards when an instruction file has changed,
and `file_review` offers the change to review. `importing` makes decisions of a file's rules,
`following` keeps those in step with the file, and `rule_files` takes erased ones out of it.

The functions that the manual names take a `Memory`: those of `review`, `edits`, `importing`,
`exporting` and `keeping_private`. Most others take a `Caller`, as operations do.
"""
