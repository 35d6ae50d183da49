"""The coding agents that dent8 can be wired into, and their settings files.

Each client is a row of `table`: where its settings lie, and what it calls things. `commands` spells
what it runs, `entries` puts that into a file's form, `install` adds or removes the entries, and
`status` reads them back. The files are the user's, so `agents.settings` changes dent8's entries
alone and keeps the rest as it is.
"""
