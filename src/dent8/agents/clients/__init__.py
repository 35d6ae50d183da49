"""The coding agents that dent8 can be wired into, and their settings files."""
