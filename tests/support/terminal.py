"""Runs the command line for a person, who answers its questions."""

import os
import re

import pexpect


def terminal(repo, *arguments, answers=(), **environment):
    """Returns the exit code and all that was shown. A question with no answer fails the test.

    Each answer is a pattern to wait for, and the keys to press.
    """
    words = [str(argument) for argument in arguments]
    variables = {**os.environ, **environment}
    child = pexpect.spawn("dent8", words, cwd=repo.path, env=variables, encoding="utf-8")
    shown = ""
    for prompt, typed in answers:
        child.expect(prompt)
        shown += child.before + child.after
        child.send(typed)
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus, shown + child.before


def at_terminal(repo, *arguments, answers=()):
    """For questions that take a line: each answer is a prompt's exact words, and that line."""
    keys = [(re.escape(prompt), f"{line}\n") for prompt, line in answers]
    return terminal(repo, *arguments, answers=keys)
