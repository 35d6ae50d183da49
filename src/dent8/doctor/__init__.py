"""Tries each piece of dent8 on this machine, and says what is wrong or unsafe.

`examining.examine` runs the checks in the order that a person reads them, and `checks` has what
they give. `clients` runs each coding agent's hooks and MCP server as that agent would, because
settings can look right and not work. `protections` says what guards the key, the store and the
history here. Each other file is about one feature. Nothing is mended: findings name the next step.
"""
