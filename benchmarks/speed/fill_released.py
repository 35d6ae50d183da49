"""Makes logs with release 0.1.0, which opens only those that it made itself.

That release's Python runs this file, in a project. It reads a list of facts, and asserts them under
the key that is named, if one is. With a key it also prints the files that their branch would hold.
"""

import json
import sys

import dent8
from dent8.sync.layout import files

key, facts = next(iter(sys.argv[1:]), None), json.load(sys.stdin)
with dent8.open(key) as memory:
    for first in range(0, len(facts), 2000):
        with memory.log.batch(memory.signer):
            for fact in facts[first : first + 2000]:
                memory.assert_fact(*fact)
    if key:
        with memory.log.reading() as view:
            written = files(view, range(view.head.seq + 1))
            json.dump([view.head.project, {p: d.decode() for p, d in written.items()}], sys.stdout)
