"""`dent8 serve`: one Starlette app over many projects, on a Unix socket or TCP.

`running` accepts a connection. Each request passes `gate` (host, origin and rate), and `access`
says who is calling and what they may do. `projects` then runs its work on that project's threads.

There are three doors. `log_door` is for dent8's own client, which signs its writes and checks the
chain itself. `operations` and `mcp_door` run the table of tools, as JSON and as MCP. The server
holds no signer's key, so whoever runs it can withhold a trusted write but cannot make one.
"""
