"""A person knows a remembered sentence by its words. Its id and its made-up name say nothing."""

import re

ID = r"(?<![0-9a-f])[0-9a-f]{12}(?![0-9a-f])"


def test_a_days_commands_name_each_sentence_by_its_text(repo):
    texts, said = {}, []

    def does(*arguments, signed=False):
        ran = (repo.signed if signed else repo)(*arguments)
        assert "Traceback" not in ran.err and ran.code != 2, ran.err
        said.append(ran.out + ran.err)

    def remembers(text, *options, signed=True):
        does("remember", text, *options, signed=signed)
        fact_id = re.findall(ID, said[-1].split(text, 1)[1])[0]
        texts[fact_id] = text
        return fact_id

    def derives(value, basis):
        does("derive", "repo:shop", value, value, "--basis-id", basis)
        texts[re.findall(ID, said[-1])[0]] = value

    npm = remembers("Use npm")
    derives("lockfile", npm)
    does("remember", "Use yarn", "--replaces", npm)
    texts[re.search(f"proposal ({ID})", said[-1])[1]] = "Use yarn"
    does("review", "--list")
    pnpm = remembers("Use pnpm", "--replaces", npm)
    derives("workspace", pnpm)
    note = remembers("Tests need Docker", signed=False)
    derives("compose", note)
    for command in (
        ("remember", "Use bun", "--replaces", npm),
        ("explain", npm),
        ("explain", pnpm),
        ("replay", pnpm),
        ("whatif", "--distrust", "user:ada"),
        ("review", "--list"),
        ("verify",),
        ("identity", "writes"),
        ("quarantine", note),
        ("retract", pnpm, "--cascade"),
        ("facts", "--all"),
    ):
        does(*command, signed=command[0] in ("remember", "quarantine", "retract"))

    for line in "\n".join(said).splitlines():
        assert "memo." not in line and "project:general" not in line, line
        for fact_id in set(re.findall(ID, line)) & texts.keys():
            is_a_cards_heading = re.match(rf"[A-Z]\w+ {fact_id}\. ", line)  # its text comes next
            is_named = texts[fact_id] in line or f"kept as proposal {fact_id}" in line
            assert is_named or is_a_cards_heading, line


def test_capture_says_why_it_quarantined_a_line(repo):
    line = '{"subject": "repo:shop", "predicate": "db", "value": "x", "write_path": "human_edit"}'

    assert (
        "It claimed a write path that its writer does not hold." in repo("capture", stdin=line).out
    )
