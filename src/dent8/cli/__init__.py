"""The command line: parse, call an operation, render.

`main` has the table of commands, imports only the one that runs, and turns a refusal into an exit
code. A command opens the memory through `signing`, which decides whether a key may be looked for.
It then calls a method of `Memory`, and gives the result and its text to `output.answer`, which
prints the text or JSON. Commands ask a person's questions, and hold no rule about facts.
`by_words` turns a few words into a fact's id, and `overview` is `dent8` with no command.
"""
