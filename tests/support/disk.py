"""Looks for text in files, byte by byte, as someone with the disk in hand would."""

import subprocess


def files_holding(folder, *texts):
    """In any letter case. Another process reads them: closing a file here would drop its locks."""
    patterns = [word for text in texts for word in ("-e", text)]
    found = subprocess.run(["grep", "-rliaF", *patterns, folder], capture_output=True, text=True)
    assert found.returncode in (0, 1), found.stderr
    return found.stdout.splitlines()
