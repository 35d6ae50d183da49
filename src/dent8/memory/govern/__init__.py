"""Who may sign, and under what policy.

Grants, policy and tokens are not settings in a file. Each change is a signed write in the trusted
chain, and `core` decides whether its signer may make it. These modules turn a request into that
write (`chain_writes`) and describe what it did. `found` makes a project's first write, and
`upgrade` moves it to a newer format.
"""
