"""A log behind a server. The server arbitrates; the client signs, and checks the trusted chain."""
