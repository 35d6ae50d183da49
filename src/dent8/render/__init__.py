"""Results as text and as JSON, the same through every door.

Each function takes a result and returns text. None reads the log or changes anything. JSON needs no
code of its own: `payload` spells any result's fields. Stored text may be hostile, so it is quoted,
never starts a line, and has its hidden characters written out.
"""
