"""Keeping a log's head where its writer cannot change it.

A log signs a checkpoint: its size and the root of its Merkle tree. A witness cosigns one only if a
proof shows that it extends the last one that it cosigned. A log that is later cut short or
rewritten no longer matches what the witness holds. A witness sees hashes, and never an entry.

- `client` asks a witness to cosign a checkpoint, and what it last cosigned.
- `own_log` keeps this machine's log key, the witnesses that it accepts, and what they last said.
- `protocol`, `state` and `server` are a witness: its decision, its folder and its HTTP door.
- `published` needs no server: signed heads in a file that only grows.
- `verdict` compares a log with a head that was kept in either way.

Nothing is re-exported here, so that a write which only needs the client loads no server.
"""
