"""Which decisions an agent is told, and when.

A *catalog* holds every decision of one log that can be told, ready worded, with its scope and an
index of its words (`catalog.py`). It is made from the trusted chain alone
(`memory/cataloguing.py`). A `Telling` picks from the catalogs what one agent should hear at one
moment, given where it works and what it has heard already (`telling.py`). The hooks and `dent8
context` both use it.

A hook runs before each tool call and has a few milliseconds. So catalogs are kept in files
(`catalog_file.py`), and this package opens no store. For a tool call it imports the standard
library only.
"""
