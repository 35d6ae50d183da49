"""Runs dent8's command line as another user: `as_user.py UID ARGUMENT...`.

This Python may lie where that user cannot read, so what is needed is imported first, as root.
"""

import os
import sys
from importlib import import_module

uid, *arguments = sys.argv[1:]
BOTH = "dent8.store.sqlite difflib encodings.idna json"
SERVER = (
    "dent8.server.app dent8.server.running dent8.cli.serve anyio._backends._asyncio pwd "
    "uvicorn.lifespan.on uvicorn.loops.auto uvicorn.loops.asyncio"
)
CLIENT = "dent8.remote.log dent8.remote.credentials dent8.cli.writes"
for name in f"{BOTH} {SERVER if arguments[0] == 'serve' else CLIENT}".split():
    import_module(name)
run = import_module("dent8.cli.main").run

os.setgroups([])
os.setgid(int(uid))
os.setuid(int(uid))
sys.exit(run(arguments))
