"""The operations, and the one write path that every door uses."""
