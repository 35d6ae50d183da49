"""Showing the log to others: witnesses, and receipts that a stranger can check."""
