"""Entries and indexes behind one small protocol. A store holds no rules.

`protocol` says what a store keeps: entries that are only ever appended, bodies that can be
destroyed, and the rows and search documents that `log/` derives from them. It never looks inside an
entry, and nothing that it returns is believed until it has been checked. All access is in a
transaction: any number of readers, each with a view that stands still, and one writer at a time.

`urls` opens the store that a URL names, and imports only that one: `sqlite` (the default), `file`
(JSON Lines) or `postgres`. `in_memory` and `layered` keep nothing, and serve trials and dry runs.
"""
