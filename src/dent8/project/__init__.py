"""Joins a folder to its project: finds the pin and the store, and opens or founds the memory.

This is where the parts are put together. `binding` says which project a folder belongs to and where
its store is. `logs` picks the log for that store. It and `open` hand memory what it may not import
itself: the instruction files, the sender to witnesses, and the search for an erased text's copies.
Opening never founds a project: `create` does. `join`, `rejoin` and `restore` take in a log from
elsewhere. `mine` has the user's personal log, and `advice` what to say where there is no project.
"""
