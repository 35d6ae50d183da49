"""The rules. Pure: time and nonces are arguments, and a refusal is a value."""
