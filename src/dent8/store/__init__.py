"""Entries and indexes behind one small protocol. A store holds no rules."""
