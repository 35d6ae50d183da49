"""Run as a module, it sends to the witnesses what a process had no time for before it ended."""

import os
import sys
from contextlib import closing

from dent8.project.logs import open_log
from dent8.project.witness_sender import send_head

if __name__ == "__main__":
    opened = open_log(sys.argv[1], os.environ["DENT8_STORE_URL"])
    with closing(opened), opened.unobserved():
        send_head(opened)
