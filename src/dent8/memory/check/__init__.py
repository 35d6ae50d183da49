"""Checks of a whole log, and questions about what it would be without some writes.

`verify` walks every entry, folds it again in a scratch store, and compares the outcome with what
the store says. `whatif` folds again too, but leaves some writes out, and `diff` compares the two
states. `each_source` answers that for all sources at once, by following the edges between facts
(`graphs`). `audit` holds another tool's records against the log. None of them adds an entry.
"""
