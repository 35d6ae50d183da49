"""Tries each piece of dent8 on this machine, and says which protections hold.

`examining.examine` runs the checks in the order that a person reads them, and each gives one result
(`checks`). `clients` runs each coding agent's hooks and MCP server as that agent would, because
settings can look right and not work. `protections` says what guards the key, the store and the
history here. Nothing is mended: a check that fails names the next step.
"""
