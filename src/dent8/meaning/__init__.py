"""Turns texts into vectors with a small local model, and keeps them. It needs the `semantic` extra.

    choice.py       which model this user has chosen, and the hashes of its files
    fetch.py        downloads the usual one. Only `dent8 init` and `dent8 join` call it.
    model.py        runs it, on a text to which `glossary.py` has added what its tools are for
    vector_file.py  one project's vectors on this machine, under a seal
    vectors.py      the same in memory, and how near each is to a text

Vectors are a cache. They only suggest ids: what a fact says, and whether it is believed, is read
from the log (`memory/search/`). They are never in a store or a backup, and an erasure destroys
them. Without a model, everything works by words.
"""
