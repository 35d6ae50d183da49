"""Canonical bytes, hashes, the Merkle tree and signature checks. Pure: no I/O and no clock."""
