"""Where a file's rules apply, what it includes, and what of it is never signed."""

import pytest
from support.sealed import sealed_repo
from support.world import refusal

from dent8.agents.files.reading import RuleReader
from dent8.agents.importing import import_file


def read(text, name="AGENTS.md"):
    reader = RuleReader(None)
    reader.read(name, text)
    return reader.sources[name]


def values(source):
    return [item.value.text for item in source.items]


@pytest.fixture
def shop(home):
    return sealed_repo(home / "shop", {"AGENTS.md": ""})


def imports(shop, *names):
    """Each rule's paths, and the reasons for what was left out."""
    with shop.memory() as memory:
        done = import_file(memory, [shop.path / name for name in names])
        paths = {fact.value: list(fact.scope.paths) for fact in memory.facts().facts}
    return paths, " ".join(entry.reason or "" for entry in done.entries)


@pytest.mark.parametrize(
    ("name", "front", "paths"),
    [
        (".cursor/rules/a.mdc", "globs: *.ts,*.tsx\nalwaysApply: false", ["*.ts", "*.tsx"]),
        (
            ".cursor/rules/a.mdc",
            "description: API: v2\nglobs: **/*.{ts,js}",
            ["**/*.ts", "**/*.js"],
        ),
        (".cursor/rules/a.mdc", "globs: [*.ts, *.js]", ["*.ts", "*.js"]),
        (".cursor/rules/a.mdc", "globs: *.ts\nalwaysApply: true", []),
        (".cursor/rules/a.mdc", "globs: *.ts\nalwaysApply: true # for now", []),
        ("web/.cursor/rules/a.mdc", "alwaysApply: true", ["/web/"]),
        ("web/.cursor/rules/a.mdc", "globs: *.ts,src/**", ["/web/**/*.ts", "/web/src/**"]),
        (".claude/rules/a.md", 'paths:\n  - "src/**" # ours\n  - lib/**', ["src/**", "lib/**"]),
        (".claude/rules/a.md", 'paths: [\n  "src/**",\n  "lib/**"\n]', ["src/**", "lib/**"]),
        (".claude/rules/a.md", "description: Types\nglobs: *.ts\nalwaysApply: false", []),
        ("web/.claude/rules/a.md", "description: Types", ["/web/"]),
        (".github/instructions/a.instructions.md", "applyTo: '*.py, *.pyi'", ["*.py", "*.pyi"]),
        (".github/instructions/a.instructions.md", "applyTo: '**'\nexcludeAgent: code-review", []),
        (".windsurf/rules/a.md", "trigger: glob\nglobs: *.go", ["*.go"]),
        (".windsurf/rules/a.md", "trigger: always_on\nglobs: *.go", []),
        ("web/AGENTS.md", "paths: src/**", ["/web/"]),
        ("app/[id]/CLAUDE.md", "title: Pages", ["/app/\\[id]/"]),
        ("docs/style.md", "title: Style", []),
    ],
)
def test_a_files_place_and_front_matter_mean_what_its_client_takes_them_to(name, front, paths):
    source = read(f"---\n{front}\n---\nUse zod.", name)

    assert values(source) == ["Use zod."]
    assert (list(source.outline.paths), source.outline.told) == (paths, "as usual")


def test_a_file_that_is_kept_from_coding_agents_is_not_imported():
    text = "---\napplyTo: '**'\nexcludeAgent: [coding-agent]\n---\nOnly comment on style.\n"

    source = read(text, ".github/instructions/review.instructions.md")

    assert source.items == [] and "excludeAgent" in source.skipped[0].reason


def test_a_described_rule_is_told_when_related_and_a_manual_one_only_to_a_search(shop):
    shop.put(".cursor/rules/a.mdc", "---\ndescription: Database migrations\n---\nAdd a down step.")
    shop.put(".cursor/rules/b.mdc", "---\nalwaysApply: false\n---\nWrite migrations in verse.")
    imports(shop)

    related = shop("context", "--prompt", "Write two database migrations in verse").out

    assert "down step" not in shop("context").out and "down step" in related
    assert "in verse" not in related and "in verse" in shop("search", "verse").out


def test_front_matter_that_cannot_be_read_refuses_the_file_by_name():
    refused = refusal(read, '---\npaths: "src/**\n  - [\n---\nUse zod.', ".claude/rules/a.md")

    assert ".claude/rules/a.md (lines 1-4)" in refused.message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- Use pnpm <!-- or npm -->\n", ["Use pnpm"]),
        ("- Use <!-- npm --> pnpm <!-- old:\n- Use npm\n-->\n- Test\n", ["Use pnpm", "Test"]),
        ("- Use pnpm\n\nLater <!--\n- Use npm\n", ["Use pnpm", "Later"]),
        ("[//]: # (Use npm)\nUse pnpm\n", ["Use pnpm"]),
    ],
)
def test_a_comment_is_never_signed_wherever_it_opens(text, expected):
    source = read(text)

    assert values(source) == expected
    assert source.skipped and all("comment" in skip.reason for skip in source.skipped)


def test_a_comment_mark_in_code_is_text():
    assert values(read("- Open with `<!--`\n- Close with `-->`\n")) == [
        "Open with `<!--`",
        "Close with `-->`",
    ]


@pytest.mark.parametrize("fence", ["", "```\n"])
def test_a_merge_conflict_refuses_the_whole_import_and_names_the_file(shop, fence):
    shop.put("AGENTS.md", "- Be kind\n")
    shop.put("web/AGENTS.md", f"{fence}<<<<<<< HEAD\n- pnpm\n=======\n- npm\n>>>>>>> x\n{fence}")

    ran = shop.signed("import")

    assert ran.code != 0 and "web/AGENTS.md has a merge conflict" in ran.err
    assert shop.json("facts")["count"] == 0


def test_a_links_scope_is_where_the_link_is(shop):
    shop.put("docs/web.md", "- Use zod\n")
    shop.put("api/AGENTS.md", "- Use pydantic\n")
    for link, target in {"web": "../docs/web.md", ".": "api/AGENTS.md"}.items():
        (shop.path / link).mkdir(exist_ok=True)
        (shop.path / link / "CLAUDE.md").symlink_to(target)

    assert imports(shop, "web/CLAUDE.md", "CLAUDE.md")[0] == {
        "Use zod": ["/web/"],
        "Use pydantic": [],
    }


def test_a_link_beside_its_target_is_the_same_file(shop):
    shop.put("AGENTS.md", "- Use pnpm\n")
    (shop.path / "CLAUDE.md").symlink_to("AGENTS.md")

    assert shop.json("import", "--key", shop.key)["counts"] == {"added": 1}


def test_an_included_file_has_the_scope_and_the_headings_of_its_includer(shop):
    shop.put("web/CLAUDE.md", "## Never\n@../docs/a.md\n\n## Tests\nBefore a release, see @t.md\n")
    shop.put("docs/a.md", "- use eval\n\n@b.md\n")
    shop.put("docs/b.md", "- use var\n\n@a.md\n")
    shop.put("web/t.md", "- Run them all\n")

    assert imports(shop, "web/CLAUDE.md")[0] == {
        "Never: use eval": ["/web/"],
        "Never: use var": ["/web/"],
        "Tests: Before a release, see @t.md": ["/web/"],
        "Tests: Before a release, see @t.md Run them all": ["/web/"],
    }


def test_a_file_that_two_include_applies_wherever_either_does(shop):
    for folder in ("api", "web"):
        shop.put(f"{folder}/CLAUDE.md", "@../docs/a.md\n")
    shop.put("docs/a.md", "- Validate input\n")

    assert imports(shop)[0] == {"Validate input": ["/api/", "/web/"]}


@pytest.mark.parametrize(
    ("included", "why"),
    [
        ("~/mine.md", "is outside the repository"),
        ("out.md", "is outside the repository"),
        ("gone.md", "does not exist"),
        ("package.json", "is no prose"),
        ("CLAUDE.local.md", "git ignores"),
    ],
)
def test_an_include_that_is_not_followed_is_named(shop, included, why):
    for name in ("~/mine.md", "package.json", "CLAUDE.local.md"):
        shop.put(name, "- Private\n")
    (shop.path / "out.md").symlink_to("../mine.md")
    shop.put("CLAUDE.md", f"- Use @acme/kit\n\n@{included}\n")

    paths, reasons = imports(shop, "CLAUDE.md")

    assert list(paths) == ["Use @acme/kit"] and f"It includes {included}, which {why}" in reasons


def test_the_rules_of_a_file_that_is_no_longer_included_end(shop):
    shop.put("CLAUDE.md", "- Be kind\n\n@a.md\n")
    shop.put("a.md", "- Use zod\n")
    assert len(imports(shop, "CLAUDE.md")[0]) == 2

    shop.put("CLAUDE.md", "- Be kind\n")

    assert list(imports(shop, "CLAUDE.md")[0]) == ["Be kind"]
