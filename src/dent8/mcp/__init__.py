"""The door for agents: the operations as MCP tools and resources.

`tools` is a table of the operations that an agent may call, and of the arguments that it may give.
A `Connection` runs one call against a memory, at the authority that the server was started with,
and makes both a text and fields of the result. `offers` says which of the tools a server has, and
`server` puts them behind the official SDK. The HTTP server serves the whole table.

A server on standard input also finds its project (`workspace`), keeps a value's numbers as they
were written (`numbers`), and works between calls (`resident`).
"""
