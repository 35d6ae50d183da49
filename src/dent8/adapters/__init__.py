"""Doors for agent frameworks. Each needs the extra of its own name.

An adapter turns a framework's calls into operations of a `Memory`, and holds no rule of its own, so
a framework's writes are judged like any others. `langgraph` is a `BaseStore` whose items are facts.
`mem0` keeps Mem0 as a search index: Mem0 suggests ids, and the log says what they stand for.

No adapter is imported here, so that one works without the other's framework.
"""

from dent8.platforms import require_unix

require_unix()
