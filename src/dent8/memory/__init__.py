"""The operations, and the one write path that every door uses.

An operation is a plain function whose first argument is a `Caller`: an open log, a key or none, and
the door that it came through. `api.Memory` gives each one a method. It checks what it is given
(`arguments`), and returns a frozen result (`results`) or raises `Refused`.

A read takes one snapshot of the log and looks at it as of some time (`as_of`). A write plans its
events against a snapshot (`builder`) and hands them to the log, which judges them again by the
rules in `core`. So nothing here is trusted to get a rule right. What a write may carry is declared
in `details`.

The everyday operations are at the top: `write`, `revise`, `read` and `brief`. Each subpackage is a
family of rarer ones, and is imported only when one of them runs.

No message gives a fact by its id alone. A refusal gets the texts on its way out (`refusal_texts`),
and a result carries the words for the facts that it points at (`describe.names_of`).
"""
