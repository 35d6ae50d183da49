"""Erasing a text, and finding its copies.

An entry holds only a commitment to its text, so the text can be destroyed while the log still
verifies. `erase` works out all that says the same thing (`lineage`), signs its erasure, and has the
store scrubbed. It then lists what it may not destroy: other facts that quote the text (`mentions`),
and files outside the store (`written_files`).
"""
