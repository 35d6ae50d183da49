"""Keeping a log's head where its writer cannot change it.

- `client` asks a witness to cosign a checkpoint, and what it last cosigned.
- `protocol`, `state` and `server` are a witness: its decision, its folder and its HTTP door.
- `published` needs no server: signed heads in a file that only grows.
- `verdict` compares a log with a head that was kept in either way.

Nothing is re-exported here, so that a write which only needs the client loads no server.
"""
