"""Bringing facts in from files, and writing the log out to them.

What comes in gets no shortcut: each fact goes through the ordinary write path. `capture` takes
writes as JSON Lines, and can empty a queue while others append to it. An import reads any format
into one form (`import_source`), plans the least change (`import_plan`), and carries that out
(`import_run`). `backup` makes one checked pass over the log, for a backup or an export.
"""
