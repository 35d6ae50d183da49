"""Wrote the folder v0_1_0, which must never be written again. It is kept to show what is in there.

It runs on release 0.1.0 alone, since it uses that release's own modules and test helpers:

    git worktree add /tmp/released bd1643e && pip install /tmp/released
    PYTHONPATH=/tmp/released/tests python tests/golden/made_by_0_1_0.py tests/golden/v0_1_0
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from dent8.agents.file_changes import seal_all
from dent8.project.creating import create_project
from dent8.project.opening import open_memory
from dent8.sync.starting import branch_of, start_syncing
from golden import answers
from golden.story import SHOP, Story, key_of
from support.world import START, refusal

import dent8
from dent8 import home
from dent8.agents.edits import propose_edit
from dent8.agents.importing import import_file
from dent8.core.body import Value
from dent8.sync import sharing

WORK = Path("/tmp/golden")  # the seal of a personal file holds its absolute path
CHAPTERS = "identities policies statements custody review scanned files oddities reasons mishaps"


def git(*arguments):
    subprocess.run(["git", *map(str, arguments)], check=True, capture_output=True)


class StoryOnDisk(Story):
    """The story of the golden log, told in a repository, with what only a repository can hold."""

    def __init__(self, store):
        shutil.rmtree(WORK, ignore_errors=True)
        (WORK / "ada/.claude").mkdir(parents=True)
        (WORK / "ada/.claude/CLAUDE.md").write_text("Personal: I am looking for another job.\n")
        (WORK / "ada/.gitconfig").write_text("[user]\nname=Ada\nemail=ada@example.com\n")
        git("init", "--bare", "--initial-branch=main", WORK / "shop.git")
        git("init", "--initial-branch=main", WORK / "shop")
        os.chdir(WORK / "shop")
        Path("AGENTS.md").write_text("# Rules\n\n## Git\n\n- Never push to main.\n- Rebase.\n")
        Path("db.py").write_text("PORT = 5432\n")
        git("remote", "add", "origin", WORK / "shop.git")
        git("add", ".")
        git("commit", "-m", "Start")

        self.now, key = START, key_of("user:owner")
        recovery = key_of("source:recovery").public_key
        self.project = create_project(
            home.locate(), key, "user:owner", store, recovery_key=recovery, clock=self.tick
        )
        self.owner = dent8.open(key)
        self.owner.log.clock, self.owner.log.observe = self.tick, None
        self.agent = self.owner.signing_with(None)

    def files(self):
        seal_all(self.owner)
        import_file(self.owner, "AGENTS.md")
        self.ada.remember("The database listens on 5432", cite="db.py:1")
        propose_edit(self.agent, "AGENTS.md", "- Squash.", reason="It keeps history short")

    def oddities(self):
        """What this release lets in and a later one may not. The password is made up."""
        self.ada.assert_fact(SHOP, "staging", "PGPASSWORD=q7Lm2ZxV9pRt4KwB8nYc psql -h staging")
        self.ada.assert_fact(SHOP, "python", Value("json", "3.10"))
        self.ada.assert_fact(SHOP, "broker", "rabbit")
        self.ada.supersede(SHOP, "broker", "kafka", valid_from="+30d")
        self.agent.remember("Tests need Docker")
        self.agent.remember("tests need  docker")
        self.owner.reject(self.agent.remember("Deploy on Fridays").fact_id)
        self.agent.remember("deploy on fridays")
        refusal(self.agent.expire, SHOP, "runtime")

    def tell(self, folder):
        for chapter in CHAPTERS.split():
            getattr(self, chapter)()
        folder.mkdir(parents=True)
        answers.LOG = WORK / "backup.jsonl"  # the log whose facts are asked about
        self.owner.backup(answers.LOG)
        given = answers.answers(self.agent)
        lines = (f"{json.dumps(question)}: {json.dumps(given[question])}" for question in given)
        pack(("{\n" + ",\n".join(lines) + "\n}\n").encode(), folder / "answers.json")

    def publish(self, bundle):
        start_syncing(branch_of(home.locate(), None, online=True), self.project)
        with open_memory(self.owner.door) as memory:
            sharing.sync(memory.log)
        git("-C", WORK / "shop.git", "bundle", "create", bundle, "dent8-memory")

    def keep_state(self, folder):
        (folder / "state").mkdir()
        for file in Path(home.project_folder(self.project)).iterdir():
            if file.name not in ("repositories", "store"):  # which name this machine's folders
                shutil.copy(file, folder / "state")


def pack(data, path):
    Path(f"{path}.gz").write_bytes(gzip.compress(data, mtime=0))


def write(out):
    story = StoryOnDisk(None)
    story.tell(out / "sqlite")
    story.owner.prove(story.proved, out / "sqlite/receipt.tlog-proof")
    story.owner.close()
    story.keep_state(out / "sqlite")
    pack((WORK / "backup.jsonl").read_bytes(), out / "sqlite/backup.jsonl")
    database = Path(home.data_folder(), story.project, "memory.db")
    pack(database.read_bytes(), out / "sqlite/memory.db")
    story.publish(out / "sqlite/branch.bundle")

    story = StoryOnDisk(f"file:{WORK}/memory.jsonl")
    story.tell(out / "file")
    story.owner.close()
    story.keep_state(out / "file")
    pack((WORK / "memory.jsonl").read_bytes(), out / "file/memory.jsonl")


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    kept = {"PATH": os.environ["PATH"], "HOME": str(WORK / "ada")}
    os.environ.clear()
    os.environ.update(kept)
    write(target)
    shutil.rmtree(WORK)
