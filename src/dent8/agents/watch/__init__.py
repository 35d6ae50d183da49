"""What each session has read, and which session a write comes from. This gives a note its origin.

The hooks keep one record for a session and its subagents, which only grows (`reading.py`). A start
opens it (`starts.py`), and the guard adds to it before each call runs (`calls.py`). What counts as
outside is judged by `tools.py`, `files.py` and `commits.py`, or in a shell by `guard/fetching.py`.

A door then asks `lookup.py` whose write it has, and never takes the model's word for it. An MCP
call is known by the ticket that the guard left for it (`tickets.py`), and a program by the client
process that it descends from (`processes.py`, `live.py`). In any doubt the answer is the worse one.

All of this rests on the state folder and not on a key. It stops a misled agent, and not an
unsandboxed one that sets out to forge these files.
"""
