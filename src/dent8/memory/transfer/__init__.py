"""Bringing facts in from files, and writing the log out to them."""
