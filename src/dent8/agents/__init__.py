"""Coding agents: their wiring, their instruction files and the guard."""
