"""The manual's examples run, and print what it says that they print."""

import json
import re
import shlex

import click
import pytest
from support.manual import PAGES, blocks, run_python

import dent8
from dent8.cli.main import dent8 as top
from dent8.keys import KeySigner

ID = r"\b[0-9a-f]{12}\b"
TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d"


def audited(repo):
    """The project that docs/audit.md speaks of."""
    with dent8.open(repo.key, cwd=repo.path) as ada:
        agent, slot = ada.signing_with(None), ("repo:shop", "database")
        ada.assert_fact(*slot, "postgres")
        ada.grant("user:grace", (key := KeySigner.generate()).public_key)
        ada.signing_with(key).supersede(*slot, "mongo")
        ada.signing_with(key).reinforce(*slot)
        with pytest.raises(dent8.Refused):
            agent.supersede(*slot, "sqlite")
        built = ada.assert_fact("build:main", "status", "ok", write_path="tool_result_verified")
        child = agent.derive("build:main", "ships", "yes", basis=[built.fact_id])
        records = [
            {"id": built.fact_id, "write_path": "human_edit"},
            {"id": child.fact_id, "derived_from": [built.fact_id]},
            {"id": agent.remember("A note").fact_id},
            {"id": "mem-7"},
        ]
    (repo.path / "records.jsonl").write_text("\n".join(map(json.dumps, records)))


def pattern(shown):
    """Ids and times differ from run to run, and a line of dots stands for any lines."""
    parts = re.split(f"({ID}|{TIME}|^[.]{{3}}\n)", shown, flags=re.M)
    loose = {ID: "([0-9a-f]{12})", TIME: TIME, "[.]{3}\n": "(?:.*\n)*"}
    return "".join(
        next((v for k, v in loose.items() if re.fullmatch(k, part)), re.escape(part))
        for part in parts
    )


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")])
def test_a_session_prints_what_the_page_shows(page, repo, monkeypatch):
    if page == "audit.md":
        audited(repo)
    ids = {}
    for step in re.split(r"(?m)^\$ ", "".join(blocks(page, "console")))[1:]:
        line, _, shown = step.partition("\n")
        words = [ids.get(word, word) for word in shlex.split(line, comments=True)]
        with monkeypatch.context() as patch:
            # The person's passphrase is stood in for by a key in the environment.
            patch.setenv(*(words.pop(0).split("=") if "=" in words[0] else ("DENT8_KEY", repo.key)))
            ran = repo(*words[1:])

        match = re.fullmatch(pattern(shown), ran.err + ran.out)
        assert match, f"$ {line}\n{ran.err}{ran.out}"
        for theirs, ours in zip(re.findall(ID, shown), match.groups(), strict=True):
            assert ids.setdefault(theirs, ours) == ours


# tests/adapters runs the page that needs the frameworks.
@pytest.mark.parametrize(
    "page", sorted({p for p in PAGES if blocks(p, "python")} - {"adapters.md"})
)
def test_the_python_runs(page, repo, monkeypatch):
    (repo.path / "AGENTS.md").write_text("- Use pnpm.\n")
    repo("remember", "A note")

    run_python(page, repo, monkeypatch, dent8=dent8, input=lambda prompt: "y")

    assert repo.json("verify")["ok"]


def command_lines(page):
    code = "".join(one for language in ("", "sh", "console") for one in blocks(page, language))
    return re.findall(r"(?m)^(?:\$ )?dent8 ([^|&><\n]*)", code.replace("\\\n", ""))


@pytest.mark.parametrize("page", [page for page in PAGES if command_lines(page)])
def test_every_other_command_line_parses(page):
    """These need a remote, a server or a person, and have tests of their own."""
    for line in command_lines(page):
        words, context = shlex.split(line, comments=True), click.Context(top)
        command = top
        while words and isinstance(command, click.Group) and not words[0].startswith("-"):
            command = command.get_command(context, words.pop(0))
            assert command, line
        command.make_context(line, words, context).close()
