"""Showing the log to others: witnesses, and proofs that a stranger can check.

This is a project's side of witnessing; the protocol and a witness's own side are in
`dent8.witness`. `send` has the log's head cosigned, and `status` says how each witness stands.
`make_proof` gathers what shows one trusted fact to someone who knows only the project id, and
`check_proof` checks that with no store. The manual calls such a file a receipt. In the code it is a
proof, since `Receipt` is what `explain` returns.
"""
