"""The exported block under the real Prettier and markdownlint. `make test-formatters` runs this."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support.exported import CODE, PROSE, tricky_values
from support.sealed import sealed_repo

PROGRAMS = Path(os.environ["PYTEST_FORMATTERS"])
FILES = {
    "AGENTS.md": "# Rules\n\nRun the tests.\n",
    "CLAUDE.md": "# Rules\n\n- Keep diffs small\n",
}
TARGETS = (*FILES, "GEMINI.md")  # the block is the whole of the last


def exported(home, values):
    shop = sealed_repo(home / "shop", FILES)
    with shop.memory() as memory:
        for value in values:
            memory.remember(value)
    for target in TARGETS:
        assert shop("export", "--target", target).code == 0
    return shop


def run(shop, program, *options):
    command = [PROGRAMS / program, *options, *TARGETS]
    done = subprocess.run(command, cwd=shop.path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "values", [(), (*PROSE, *CODE, *tricky_values(0, 50))], ids=["empty", "full"]
)
def test_they_find_nothing_to_change(home, values):
    shop = exported(home, values)
    written = list(map(shop.read, TARGETS))

    run(shop, "markdownlint")
    run(shop, "markdownlint", "--fix")
    run(shop, "prettier", "--write")

    assert list(map(shop.read, TARGETS)) == written


@pytest.mark.parametrize("options", [("--prose-wrap", "always"), ("--end-of-line", "crlf")])
def test_a_block_that_prettier_was_let_into_is_still_the_signed_text(home, options):
    shop = exported(home, ("Use *pnpm* in src/*.ts", *PROSE[1:], *CODE))
    for target in TARGETS:
        shop.put(target, re.sub(r"<!-- prettier-ignore.*\n", "", shop.read(target)))
    written = shop.read("AGENTS.md")

    run(shop, "prettier", "--write", *options)

    assert shop.read("AGENTS.md") != written
    assert shop.changes() == {}
    assert shop("export", "--target", "AGENTS.md", "--check").code == 0
