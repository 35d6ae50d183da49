"""Erasing a text, and finding its copies."""
