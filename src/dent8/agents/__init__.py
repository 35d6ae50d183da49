"""Coding agents: their wiring, their instruction files and the guard.

`clients` puts dent8's MCP server and two hooks into each agent's settings. One hook gives the agent
the brief when it starts (`session_start`). The other is the `guard`, which looks at each tool call
before it runs. A guard can be got round, so `files` also notices afterwards when an instruction
file has changed, and `file_review` offers the change to review.

The functions that the manual names take a `Memory`: those of `review`, `edits`, `importing`,
`exporting` and `keeping_private`. The rest take a `Caller`, as operations do.
"""
