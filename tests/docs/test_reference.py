"""Nothing is undocumented, and nothing is documented that is not there."""

import re

import pytest
from support.manual import PAGES, ROOT, text

import dent8
from dent8.cli.main import COMMANDS
from dent8.core import limits, names, policy
from dent8.core.custody import BREACHES
from dent8.evals.corpus import load
from dent8.log.walk import Damage
from dent8.mcp.tools import TOOLS
from dent8.memory.caller import Caller
from dent8.memory.check.verify import Found
from dent8.memory.govern.policy import SETTINGS
from dent8.memory.transfer import jsonl
from docs import reference

SOURCE = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
TESTS = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
OPERATIONS = {
    name for name in dir(dent8.Memory) if not name.startswith("_") and name not in dir(Caller(None))
}


def code_spans(words):
    return set(re.findall(r"`([\w.-]+)", re.sub(r"(?ms)^```.*?^```$", "", words)))


def test_the_page_of_commands_is_their_help():
    assert text("cli.md") == reference.page(), "Run `make docs`."


def test_the_page_of_loaded_files_is_their_table():
    assert text("loaded-files.md") == reference.loaded_files_page(), "Run `make docs`."


def test_every_command_has_an_example_of_itself():
    for context in (one for name in COMMANDS for one in reference.commands(name)):
        assert context.command_path in (context.command.example or ""), context.command_path


@pytest.mark.parametrize(
    ("page", "wanted"),
    [
        ("errors.md", set(dent8.Code)),
        ("concepts.md", {*Found, *Damage, *BREACHES, *dent8.WritePath}),
        ("policy.md", set(SETTINGS)),
        ("library.md", OPERATIONS),
        ("limits.md", set(re.findall(r"\bDENT8_[A-Z_]+", SOURCE))),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_every_name_is_on_its_page(page, wanted):
    assert wanted - code_spans(text(page)) == set()


def test_every_tool_is_listed_with_exactly_its_arguments():
    listed = {}
    for tools, arguments in re.findall(r"(?m)^\| (`.*?) \|(.*?)\|", text("mcp.md")):
        taken = {name: bool(bold) for bold, name in re.findall(r"(\*\*)?`(\w+)`", arguments)}
        listed |= dict.fromkeys(re.findall(r"\w+", tools), taken)

    assert listed == {
        name: {key: one.required for key, one in tool.parameters.items()}
        for name, tool in TOOLS.items()
    }


def test_the_limits_are_the_real_ones():
    for row in (
        f"source | {names.MAX_NAME} characters",
        f"A value | {limits.VALUE_BYTES >> 10} KiB",
        f"value | {limits.JSON_DEPTH} levels",
        f"provenance | {limits.DETAIL_BYTES >> 10} KiB",
        f"fact | {limits.EVIDENCE_PER_EVENT} ",
        f"rests on | {limits.PARENTS_PER_FACT:,} ",
        f"write | {limits.EVENTS_PER_WRITE:,} ",
        f"write | {limits.WRITE_BYTES >> 20} MiB",
        f"query | {limits.QUERY_CHARACTERS:,} ",
        f"Lines | {jsonl.LINE_BYTES >> 20} MiB",
        f"Lines | {jsonl.FILE_BYTES >> 30} GiB",
        f"policy | {policy.MOST_RULES:,} ",
    ):
        assert row in text("limits.md")


def test_the_threat_models_evidence_exists():
    cases = {case.id for case in (*load("paper"), *load("design"))}
    cells = re.findall(
        r"(?m)^\| (?:Prevented|Detected|Undone) \|.*\|(.*)\|$", text("threat-model.md")
    )
    limits = re.findall(r"(?m)^\| Neither \|.*\|(.*)\|$", text("threat-model.md"))

    assert cells and all(map(code_spans, cells))
    for name in code_spans(" ".join(cells + limits)):
        assert name in cases or f"def {name}(" in TESTS, name


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text(page)):
        target = PAGES[page].parent / (file or page)
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)


def test_the_readme_leads_to_every_page():
    linked = {
        (PAGES[page].parent / file).resolve()
        for page in ("README.md", "index.md")
        for file in re.findall(r"\]\(([^)#]+)", text(page))
    }

    assert [page for page, path in PAGES.items() if path.resolve() not in linked] == ["README.md"]
    assert "(docs/reference/index.md)" in text("README.md")
