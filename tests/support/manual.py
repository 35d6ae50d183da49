"""The pages of the manual, and the code in them."""

import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in sorted((*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")))}


def text(name):
    return PAGES[name].read_text()


def blocks(name, language):
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", text(name))
    return [code for said, code in found if said == language]


def run_python(name, repo, monkeypatch, **names):
    """Runs a page's Python in a project whose owner's key is where the pages say that it is."""
    (Path.home() / ".ssh").mkdir()
    shutil.copy(repo.key, Path.home() / ".ssh" / "id_ed25519")
    monkeypatch.chdir(repo.path)
    for code in blocks(name, "python"):
        exec(code, dict(names))
