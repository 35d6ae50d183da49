"""Doors for agent frameworks. Each needs the extra of its own name.

An adapter turns a framework's calls into operations of a `Memory`, and holds no rule of its own, so
a framework's writes are judged like any others. `langgraph` is a `BaseStore` whose items are facts.
`mem0` keeps Mem0 as a search index: Mem0 suggests ids, and the log says what they stand for.

Nothing is imported here, so that one adapter works without the other's framework.
"""
