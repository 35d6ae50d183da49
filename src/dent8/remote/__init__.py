"""A log behind a server. The server arbitrates; the client signs, and checks the trusted chain.

A server is not a store that the client believes. It answers the questions of a `Reader` about one
snapshot, and the client folds the trusted chain from those answers and holds it against its own
pin. So a server can lie about notes, or withhold what this machine has not yet seen, but it cannot
make up a decision or roll one back.

    log.py          `RemoteLog`: snapshots, and the commit that sends a signed write
    reader.py       a `Reader` over the wire, which asks ahead to save round trips
    wire.py         the requests and replies, shared with `server/`
    connection.py   HTTP over a socket, with its retries; `credentials.py` finds the token
"""
