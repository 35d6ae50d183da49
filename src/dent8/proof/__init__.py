"""Hashes, signatures and proofs. Nothing here knows what a fact is, or reads a file or a clock.

The package answers two questions, and a check that fails raises an error that names the cause.

Who wrote these bytes? Every decision of the team rests on this half.

    canonical.py   the one spelling of a write as bytes, and the hashes over them
    signatures.py  checks a signature, bare or as `ssh-keygen -Y sign` writes it
    sshkeys.py     which public keys are accepted, and the one spelling of each
    sshwire.py     the binary encoding in which SSH writes keys and signatures

Has the log been rewritten? Its entries are the leaves of a Merkle tree, whose root is one hash that
stands for them all. A *checkpoint* is the log's signed statement of its size and root. A *witness*
is another party, which adds its own signature (a *cosignature*) only to a checkpoint that extends
every one that it has seen.

    merkle.py      proves that a tree holds a leaf, or that it extends an older tree
    note.py        the standard form of a signed text, in which a checkpoint travels
    checkpoint.py  checkpoints, their cosignatures, and how many witnesses are enough
    tlog_proof.py  one file that shows all of this for one entry, with no store at hand
"""
