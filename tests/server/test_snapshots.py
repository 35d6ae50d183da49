from contextlib import closing

import anyio
import pytest

from dent8 import Refused
from dent8.remote.wire import Begin
from dent8.server import limits
from dent8.server.projects import Projects
from dent8.server.snapshots import OpenRead, Snapshots
from dent8.store.sqlite import SqliteStore


def test_a_read_whose_client_has_gone_is_ended(repo, monkeypatch):
    monkeypatch.setattr(limits, "READ_IDLE_SECONDS", 0.01)

    async def story(projects):
        reads, project = Snapshots(), await projects.get(repo.project)
        begun = await reads.begin(OpenRead(project, "uid:1", "uid:1"), Begin(), None)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(reads.expire)
            with pytest.raises(Refused, match="given up"), anyio.fail_after(10):
                while reads.find(begun.read, project.id, "uid:1"):
                    await anyio.sleep(0.01)
            tasks.cancel_scope.cancel()

    with closing(Projects()) as projects:
        anyio.run(story, projects)


def test_indexes_that_are_gone_are_rebuilt_before_a_read(hosted):
    hosted.repo("remember", "Kept in the log")
    with closing(SqliteStore(str(hosted.server.store(hosted.project)))) as store:
        with store.writing() as writer:
            writer.clear_indexes()

        assert hosted.repo.json("search", "log")["count"] == 1
