"""The coding agents that dent8 can be wired into, and their settings files.

Each client is a row of `table`: where its settings lie, and what it calls things. `entries` spells
dent8's entries for a row, `install` adds or removes them, and `status` reads them back. The files
are the user's, so `agents.settings` changes dent8's entries alone and keeps the rest as it is.
"""
