"""The coding agents that dent8 can be wired into, and their settings files.

Each client is a row of `table`: where its settings lie, and what it calls things. `commands` spells
what it runs, `entries` puts that into a file's form, and `approvals` lets it call dent8's tools
unasked. `install` adds or removes all that, and `status` reads it back. The files are the user's,
so `agents.settings` changes dent8's entries alone and keeps the rest as it is.
"""
