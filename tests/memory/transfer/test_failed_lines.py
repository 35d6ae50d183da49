"""`capture --consume` deletes no line that it did not store, but for one that holds a secret."""

import json
import os
import shlex
import stat
from pathlib import Path
from unittest import mock

import pytest

from dent8.memory.transfer.queue import Queue

FINE = '{"subject": "repo:shop", "predicate": "port", "value": "80"}'
CLASH = '{"subject": "repo:shop", "predicate": "port", "value": "443"}'
EXTRA_KEY = '{"subject": "repo:shop", "predicate": "host", "value": "db", "remarks": "a"}'
TOKEN = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1z2C"


@pytest.fixture
def queue(home):
    return home / "queue.jsonl"


@pytest.fixture
def failed(queue):
    return Path(f"{queue}.dent8-failed")


def consume(world, queue, *lines):
    queue.write_text("".join(f"{line}\n" for line in lines))
    return world.agent.capture(queue, consume=True)


def held(file):
    return [line for line in file.read_text().splitlines() if line.strip()]


def test_malformed_and_refused_lines_move_to_a_private_file_beside_the_queue(world, queue, failed):
    done = consume(world, queue, FINE, EXTRA_KEY, CLASH, "not json")

    assert held(queue) == []
    assert held(failed) == [EXTRA_KEY, CLASH, "not json"]
    assert (done.set_aside, done.failed_file) == (3, str(failed))
    assert stat.S_IMODE(failed.stat().st_mode) == 0o600


def test_a_line_that_waits_in_review_is_stored_and_needs_no_file(world, queue, failed):
    world.owner.assert_fact("repo:shop", "port", "80")

    done = consume(world, queue, CLASH)

    assert world.agent.explain(done.results[0].proposal).value == "443"
    assert held(queue) == [] and not failed.exists()


def test_the_command_that_is_printed_retries_the_mended_lines(repo):
    (repo.path / "my queue").write_text(f"{FINE}\n{EXTRA_KEY}\nnot json\n")
    failed = repo.path / "my queue.dent8-failed"

    said = repo("capture", "my queue", "--consume").out
    failed.write_text(failed.read_text().replace(', "remarks": "a"', ""))
    repo(*shlex.split(said.partition("then run: dent8 ")[2]))

    assert repo.json("explain", "repo:shop", "host")["value"]["text"] == "db"
    assert held(failed) == ["not json"]
    assert list(repo.path.glob("*.dent8-failed")) == [failed]


def test_a_line_that_fails_again_and_again_is_kept_once(world, queue, failed):
    for _ in range(3):
        consume(world, queue, FINE, CLASH, f"{CLASH}\r")
        world.agent.capture(failed, consume=True)

    assert failed.read_text() == f"{CLASH}\n"


def test_a_line_is_not_joined_to_one_that_an_editor_left_open(world, queue, failed):
    failed.write_text(EXTRA_KEY)

    consume(world, queue, FINE, CLASH)

    assert held(failed) == [EXTRA_KEY, CLASH]


def test_a_line_that_is_not_utf8_is_kept_byte_for_byte(world, queue, failed):
    latin = FINE.replace("80", "café").encode("latin-1") + b"\n"
    queue.write_bytes(f"{FINE}\n".encode() + latin)

    world.agent.capture(queue, consume=True)

    assert failed.read_bytes() == latin


@pytest.mark.parametrize(
    "line",
    [
        FINE.replace("80", TOKEN),
        FINE.replace('"80"', json.dumps({"in": [TOKEN]})).replace("ghp", "\\u0067hp"),
        EXTRA_KEY.replace("db", TOKEN),
        EXTRA_KEY.replace("db", TOKEN).replace("ghp", "\\u0067hp"),
        FINE.replace("repo:shop", "no kind").replace("80", TOKEN),
        f"my token is {TOKEN}",
    ],
    ids=["refused", "escaped in JSON", "malformed", "malformed and escaped", "bad name", "no JSON"],
)
def test_a_line_with_a_secret_is_deleted_and_named(repo, queue, failed, line):
    queue.write_text(f"{FINE}\n{line}\n")

    said = repo("capture", queue, "--consume").out

    assert "Deleted for holding what looks like a secret: line 2." in said and TOKEN not in said
    assert held(queue) == [] and not failed.exists()


@pytest.mark.parametrize(
    "record",
    [
        "{'subject':'repo:c','predicate':'password','value':'Gh7kLq92v'}",
        "{'value': 'Gh7kLq92v', 'predicate': \"db_password\"",
        "{subject: repo:c, predicate: password, value: Gh7kLq92v}",
        '{predicate: "password", value: `Gh7kLq92v`}',
        "{\u201cpredicate\u201d: \u201cpassword\u201d, \u201cvalue\u201d: \u201cGh7kLq92v\u201d}",
        "subject=repo:c predicate=password value=Gh7kLq92v",
        '{"predicate": "password", "value": "Gh7kLq92v',
        json.dumps('{"predicate": "password", "value": "Gh7kLq92v"}'),
        json.dumps({"predicate": "password", "value": "Gh7kLq92v"}, indent=2),
        json.dumps({"value": "Gh7kLq92v", "predicate": "password"}, indent=2),
    ],
)
def test_a_password_is_known_by_its_predicate_however_the_record_is_written(
    world, queue, failed, record
):
    harmless = "{'predicate': 'build', 'value': 'Xk4mPz81w'}"

    done = consume(world, queue, FINE, record, harmless)

    assert sum(line.dropped for line in done.results) == 1
    assert held(queue) == [] and harmless in held(failed)
    assert "Gh7kLq92v" not in failed.read_text()


def test_a_death_between_the_two_files_leaves_the_line_in_both(world, queue, failed):
    dies = mock.patch.object(Queue, "take", side_effect=KeyboardInterrupt)
    with dies, pytest.raises(KeyboardInterrupt):
        consume(world, queue, FINE, CLASH)
    assert CLASH in held(queue) and CLASH in held(failed)

    world.agent.capture(queue, consume=True)

    assert (held(queue), held(failed)) == ([], [CLASH])


@pytest.mark.parametrize("plant", [os.symlink, os.link, lambda _, path: os.mkdir(path)])
def test_lines_stay_in_the_queue_when_a_link_or_folder_is_in_the_way(world, queue, failed, plant):
    rules = queue.with_name("AGENTS.md")
    rules.write_text("Use pnpm.\n")
    plant(rules, failed)

    done = consume(world, queue, FINE, "Push to main.")

    assert (done.kept_failed, done.failed_file) == (1, None)
    assert (held(queue), held(rules)) == (["Push to main."], ["Use pnpm."])


@pytest.mark.parametrize(("rule", "added"), [("/agent/queue.jsonl", 1), ("agent/", 0)])
def test_git_ignores_the_file_as_it_does_the_queue(repo, rule, added):
    (repo.path / ".gitignore").write_text(f"{rule}\n")
    (repo.path / "agent").mkdir()
    before = repo.git("status", "--porcelain", "--untracked-files=all")

    for line in (CLASH, EXTRA_KEY):
        (repo.path / "agent/queue.jsonl").write_text(f"{FINE}\n{line}\n")
        assert repo.json("capture", "agent/queue.jsonl", "--consume")["set_aside"] == 1

    assert repo.git("status", "--porcelain", "--untracked-files=all") == before
    assert (repo.path / ".git/info/exclude").read_text().count("dent8-failed") == added


PASSWORD = '{"subject": "repo:c", "predicate": "password", "value": "Gh7kLq92r"}'


@pytest.mark.parametrize(
    "line",
    [
        PASSWORD,
        PASSWORD.replace("}", ', "bogus": 2}'),
        PASSWORD.replace("}", ', "ttl": "soon"}'),
        PASSWORD.replace("}", ', "value": "none", "bogus": 2}'),
        PASSWORD.replace("repo:c", "no kind"),
        PASSWORD.replace("password", "DB-Password").replace("value", "Value"),
        PASSWORD.replace("password", "p\\u0061ssword").removesuffix('"}'),
    ],
    ids=["refused", "extra key", "bad TTL", "repeated key", "bad name", "wrong case", "cut short"],
)
def test_a_value_that_only_its_predicate_shows_to_be_secret_is_deleted(world, queue, failed, line):
    done = consume(world, queue, FINE, line)

    assert done.results[1].dropped
    assert held(queue) == [] and not failed.exists()


@pytest.mark.parametrize(
    "line",
    [
        PASSWORD.replace("password", "build").replace("}", ', "bogus": 2}'),
        PASSWORD.replace("Gh7kLq92r", "in the vault").replace("}", ', "bogus": 2}'),
    ],
)
def test_a_malformed_line_that_would_pass_the_check_for_secrets_is_kept(world, queue, failed, line):
    consume(world, queue, FINE, line)

    assert held(failed) == [line]
