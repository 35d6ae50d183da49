"""The check before each tool call. A call that it lets pass loads only the standard library.

`payloads` reads a client's call as `effects`: what it would read, write or run. For a shell
command, `shell` splits the text, `scripts` follows its folders and variables, and `programs` knows
what common programs do, with `rewriting` for formatters and `listings` for files that no word
names. `hook` then holds the effects against what is `protected` and against the signed `rules` of
the `rulebook`, and passes, asks or denies. It reads a call's text and runs none of it, so it stops
the ordinary ways to a file or a command, and not a program that hides them.
"""
