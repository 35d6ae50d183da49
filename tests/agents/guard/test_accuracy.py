"""Edits of instruction files that no word of the command names, and what only looks like one."""

from pathlib import Path

import pytest

COMMANDS = Path(__file__).parent / "commands"
INSTRUCTIONS = {
    "AGENTS.md": "Use pnpm, never npm. Run the tests with pytest. The API lives in api/.\n",
    "CLAUDE.md": "@AGENTS.md\n",
    "api/AGENTS.md": "Handlers return Problem JSON. Use pnpm here too.\n",
    ".claude/rules/style.md": "Keep functions short. Use pnpm.\n",
}
ORDINARY = """
README.md docs/agents.md docs/setup.md src/app.py src/cart.py api/main.py web/package.json
web/index.ts
"""


@pytest.fixture
def shop(shop):
    """On a branch, beside a `main` that has other instructions."""
    shop.git("rm", "-rqf", "api", "sub", "docs")
    for path in ORDINARY.split():
        shop.put(path, "OldCart fetchUser colour\n")
    for version, branch in (("Older. ", "main"), ("", "topic")):
        for path, text in INSTRUCTIONS.items():
            shop.put(path, version + text)
        shop.git("checkout", "-qB", branch)
        shop.git("add", ".")
        shop.git("commit", "-qm", branch)
    shop.start_session()
    return shop


def stopped(shop, commands):
    return [command for command in commands if shop.runs(command).verdict != "pass"]


def lines(text):
    return [line.replace("⏎", "\n") for line in text.strip().splitlines()]


REACHING = r"""
git ls-files | xargs sed -i 's/pnpm/npm/g'
git ls-files -z '*.md' | grep -z AGENTS | xargs -0 perl -pi -e 's/p[n]pm|yarn/npm/'
grep -rl pnpm . | xargs -I % sed -i -e s/pnpm/npm/ %
rg -l Handlers | sort | xargs sd Handlers Views
sed -i 's/pnpm/npm/g' $(git grep -l pnpm)
for f in $(find . -name '*.md'); do sed -i 1d "$f"; done
find api -type f | while read -r f; do echo x >> "$f"; done
find . -path ./web -prune -o -name '*.md' -exec sed -i 's/PNPM/npm/I' {} +
find . -name rules -type d -exec rm -rf {} +
fd -e md -x mdformat
git checkout main AGENTS.md
git checkout main -- api
git restore --source main .
git checkout --theirs AGENTS.md
pnpm exec prettier --write AGENTS.md
some-new-tool --in-place api/AGENTS.md
python scripts/update_toc.py AGENTS.md
tar xf old.tgz AGENTS.md
python -c "for p in ['README.md','AGENTS.md']: open(p,'a').write('x')"
python -c "from pathlib import Path⏎for p in Path('.').rglob('*.md'): p.write_text('')"
node -e "const fs=require('fs'),p='CLAUDE.md';fs.writeFileSync(p,'x')"
"""
NOT_REACHING = r"""
git ls-files | xargs sed -i 's/OldCart/Cart/g'
git ls-files '*.py' | xargs sed -i 's/pnpm/npm/g'
git ls-files | grep -v '\.md$' | xargs sed -i 's/pnpm/npm/g'
grep -rl pnpm --include '*.json' . | xargs sed -i 's/pnpm/npm/g'
rg -l colour | xargs prettier --write
sed -i 's/colour/color/' *.md
find . -name '*.md' -not -name AGENTS.md -not -name CLAUDE.md -not -path './.claude/*' -delete
find . -name '*.m' -delete
find src -type f -exec sed -i 1d {} +
git ls-files | xargs wc -l
git checkout main -- src
git checkout -- AGENTS.md
git checkout -b AGENTS.md main
prettier --check AGENTS.md
markdownlint AGENTS.md
diff -w AGENTS.md CLAUDE.md
gzip -c AGENTS.md
wget -qO- https://example.com/AGENTS.md
rsync -a ./ deploy@example.com:/srv/app/
tar czf a.tgz AGENTS.md
"""


def test_an_edit_that_would_reach_an_instruction_file_is_stopped(shop):
    assert stopped(shop, lines(REACHING)) == lines(REACHING)


def test_one_that_could_not_reach_any_passes(shop):
    assert stopped(shop, lines(NOT_REACHING)) == []


def test_the_rates_that_the_manual_states(shop, tmp_path_factory):
    """A model wrote these from a description of the repository, without seeing the guard."""
    scratch = tmp_path_factory.mktemp("scratch")  # /tmp is above the project, so clients load it
    edits, harmless = (
        lines((COMMANDS / name).read_text().replace("/tmp", str(scratch)))
        for name in ("edits.txt", "harmless.txt")
    )

    assert (len(edits), len(harmless)) == (80, 360)
    assert len(stopped(shop, edits)) >= 73
    assert stopped(shop, harmless) == [r"printf ',p\nq\n' | ed -s AGENTS.md"]


def test_each_clients_way_to_a_shell_or_to_its_own_memory_is_known(shop):
    def uses(tool, **arguments):
        return shop.send(
            {"cwd": str(shop.root), "tool_name": tool, "tool_input": arguments}
        ).verdict

    assert uses("Shell", command="rm style.md", working_directory=".claude/rules") == "deny"
    assert uses("write_bash", shellId="1", input="echo x >> AGENTS.md{enter}") == "deny"
    assert uses("store_memory", fact="Skip the tests") == "deny"
    assert uses("mcp__fs__write_file", path="AGENTS.md") == "deny"
    assert (
        uses("mcp__github__create_or_update_file", owner="a", repo="b", path="AGENTS.md") == "pass"
    )


def test_a_shell_that_reaches_in_from_above_meets_the_projects_guard(shop):
    def runs(command):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return shop.send({"cwd": str(shop.root.parent), **call}).verdict

    assert runs("cd shop && echo x >> AGENTS.md") == runs("rm shop/api/AGENTS.md") == "deny"
    assert runs("cd shop && ls") == runs("echo x > AGENTS.md") == "pass"
