"""Checks of a whole log, and questions about what it would be without some writes."""
