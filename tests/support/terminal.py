"""Runs the command line for a person, who answers its questions."""

import os

import pexpect


def at_terminal(repo, *arguments, answers=()):
    """Returns the exit code and all that was shown. A question with no answer fails the test."""
    words = [str(argument) for argument in arguments]
    child = pexpect.spawn("dent8", words, cwd=repo.path, env=dict(os.environ), encoding="utf-8")
    shown = ""
    for prompt, typed in answers:
        child.expect_exact(prompt)
        shown += child.before + prompt
        child.sendline(typed)
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus, shown + child.before


def terminal(repo, *arguments, answers=(), **environment):
    """For single keys: each answer is a pattern and what to press. It leaves the prompts out."""
    words = [str(argument) for argument in arguments]
    variables = {**os.environ, **environment}
    child = pexpect.spawn("dent8", words, cwd=repo.path, env=variables, encoding="utf-8")
    shown = ""
    for prompt, typed in answers:
        child.expect(prompt)
        shown += child.before
        child.send(typed)
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus, shown + child.before
