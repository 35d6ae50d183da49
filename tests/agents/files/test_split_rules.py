import re

import pytest

from dent8.agents.files.block import with_block
from dent8.agents.files.reading import RuleReader


def read_rules(text, name="AGENTS.md", has_scopes=True):
    reader = RuleReader(None, has_scopes)
    reader.read(name, text)
    return reader.sources[name]


def rules(text, **options):
    return [item.value.text for item in read_rules(text, **options).items]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "# AGENTS.md\n\nBe brief.\n\n## Git\n### Never\n- force-push\n* rebase main\n",
            ["Be brief.", "Git > Never: force-push", "Git > Never: rebase main"],
        ),
        ("# What agents must never do\n## Git\n- push", ["What agents must never do > Git: push"]),
        (
            "Do not edit\nthese files:\n\n- a.py\n- b.py\n  - nor its test\n\nBe kind.",
            [
                "Do not edit these files: a.py",
                "Do not edit these files: b.py\n- nor its test",
                "Be kind.",
            ],
        ),
        (
            "To release:\n1. tag\n```sh\ngit tag\n```\n2. push\n2. wait",
            [
                "To release: 1. tag\n```sh\ngit tag\n```",
                "To release: 2. push",
                "To release: 3. wait",
            ],
        ),
        (
            "Run this.\n\n```sh\n# no heading\n\n- no item\n```\n\nPorts\n\n| a |\n|---|\n| 1 |\n",
            ["Run this.\n```sh\n# no heading\n\n- no item\n```", "Ports\n| a |\n|---|\n| 1 |"],
        ),
        ("**Bad**\n\nvar x\n\nNever say:\n\n> sorry", ["**Bad**\nvar x", "Never say:\n> sorry"]),
        ("Read:\n\n@a.md\n\nBe kind.", ["Read:\n@a.md", "Be kind."]),
        ("# Use Claude Code", ["Use Claude Code"]),
        ("# Use tabs\n# Tests\nRun them.", ["Use tabs", "Tests: Run them."]),
        ("[docs]: https://example.com", ["[docs]: https://example.com"]),
        ("---\nNever guess: ask.\n\n---\nBe kind.", ["Never guess: ask.", "Be kind."]),
    ],
)
def test_each_rule_makes_sense_alone(text, expected):
    assert rules(text) == expected
    assert rules("\ufeff\n" + text.replace("\n", " \r\n") + "\r\n\r\n") == expected


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_tag_leads_in_only_what_it_encloses(gap):
    text = gap.join(["<never>", "- guess", "</never>", "- ask"])

    assert rules(text) == ["<never> guess\n</never>", "ask"]


def test_a_long_lead_in_is_never_cut():
    long = "This goes on. " * 30 + "Unless asked, e.g. by a reviewer, never use:"

    assert rules(f"{long}\n- eval") == [f"{long} eval"]


@pytest.mark.parametrize(
    ("front", "scope"),
    [
        ("description: API\nglobs: *.ts,*.tsx\nalwaysApply: false", "For files *.ts, *.tsx: "),
        ("globs: *.ts\nalwaysApply: true", ""),
        ('paths:\n  - "src/**"\n  - lib/**', "For files src/**, lib/**: "),
        ('applyTo: "**"', ""),
        ('globs: ["a/*", "b/*"]', "For files a/*, b/*: "),
        ("description: >\n  Writing migrations\nglobs:", "Where relevant (Writing migrations): "),
        ("description:\nglobs:\nalwaysApply: false", "Only when asked for: "),
    ],
)
def test_in_a_log_without_scopes_front_matter_stays_with_a_rule_as_words(front, scope):
    name = "zod.mdc" if "description" in front else "zod.md"

    (item,) = read_rules(f"---\n{front}\n---\nUse zod.", name, has_scopes=False).items

    assert item.value.text == f"{scope}Use zod."
    assert item.first == item.last == front.count("\n") + 4


def test_plain_text_has_a_rule_on_each_line_unless_the_line_runs_on():
    text = (
        "Use tabs\nNever use npm,\nYarn or Bun.\nPrefer small\nfunctions.\n\nAvoid:\nGlobals\nEval"
    )

    assert rules(text, name=".cursorrules") == [
        "Use tabs",
        "Never use npm,\nYarn or Bun.",
        "Prefer small\nfunctions.",
        "Avoid:\nGlobals\nEval",
    ]


def test_comments_and_includes_are_named_and_dent8s_block_is_passed_over():
    text = "<!--\n- old rule\n-->\n@docs/more.md\n\nKeep:\n```\n<!-- code -->\n```\n"

    source = read_rules(with_block(text, "- exported\n"))

    assert [item.value.text for item in source.items] == ["Keep:\n```\n<!-- code -->\n```"]
    assert [(skip.first, skip.last) for skip in source.skipped] == [(1, 3), (4, 4)]


def test_real_files_keep_every_line_and_gain_no_word(shared_data):
    def squeezed(text):
        return "".join(text.split())

    files = [f for f in (shared_data / "instruction-files").glob("*.txt") if ".jsonl" not in f.name]
    assert len(files) > 20
    for file in files:
        text = file.read_text("utf-8-sig")
        lines, source = text.split("\n"), read_rules(text, file.stem)
        for item in source.items:
            own = squeezed(item.value.text.removeprefix(item.context))
            assert own in squeezed("".join(lines[item.first - 1 : item.last])), (file, item)
        kept = squeezed("".join(item.value.text for item in source.items))
        named = {n for skip in source.skipped for n in range(skip.first, skip.last + 1)}
        front = lines.index("---", 1) + 1 if lines[0] == "---" else 0
        for number, line in enumerate(lines[front:], front + 1):
            is_title = re.fullmatch(r"# (\S+\.md|.* (Instructions|Rules|Guidelines|Context))", line)
            is_markup = re.fullmatch(r"[-*_= ]*|</?[\w-]+>", line.strip())
            if not (is_title or is_markup or number in named):
                words = re.sub(r"^\s*(#+|[-*+]|\d+[.)]) ", "", line).rstrip(": ")
                assert squeezed(words) in kept, (file.name, number)
