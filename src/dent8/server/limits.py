"""What a server allows its callers. Past a limit it refuses at once, and by name."""

from msgspec import Struct

LARGEST_REQUEST = 2 * 1024 * 1024  # but for a write to the log, which has a limit of its own
LARGE_WRITES = 4  # over that size, held in memory at once
TURN_SECONDS = 10.0  # that a request waits for its turn at a project
TOKEN_SECONDS = 1.0  # until a token that was revoked through another server is refused here
WORKERS_PER_PROJECT = 4
# Each open read holds a connection to the store.
OPEN_READS = 40
OPEN_READS_PER_PROJECT = 30
OPEN_READS_PER_CALLER = 20
READ_IDLE_SECONDS = 30.0
READ_SECONDS = 4 * 3600.0
MCP_SESSIONS = 1000
SUBSCRIPTIONS = 256  # resources that one MCP client watches


class Limits(Struct, frozen=True):
    rate: int = 500  # requests a second for each caller, who may save up two seconds' worth
    connections: int = 512
