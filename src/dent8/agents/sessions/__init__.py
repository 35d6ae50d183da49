"""The hooks that tell a running agent things, and the record of what it has been told.

`start.py` gives the brief when a session or a subagent starts, and reads the store to do so.
`moments.py` adds to it at each prompt and tool call. It reads only the catalogs that a start has
left (`catalogs.py`), so it takes a few milliseconds. `record.py` keeps both from repeating
themselves. `events.py` knows how each client words an event, and the answer that it wants.

`lookout.py` notices an instruction file that changes while a session runs.

None of them blocks a prompt or a call. Whatever goes wrong, they say less.
"""
