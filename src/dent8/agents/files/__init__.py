"""Instruction files: which there are, their seals, and the rules in them."""
