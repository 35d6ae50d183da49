import copy
import shutil

import pytest
from support.team import Team


@pytest.fixture(scope="session")
def snapshots():
    return {}


@pytest.fixture
def afresh(snapshots, tmp_path_factory):
    """Builds a team once, and after that puts its files back. Their paths must stay the same."""

    def afresh(build):
        if build not in snapshots:
            team = build(Team(tmp_path_factory.mktemp("team")))
            shutil.copytree(team.folder, f"{team.folder}.saved")
            snapshots[build] = team
        shutil.rmtree(folder := snapshots[build].folder)
        shutil.copytree(f"{folder}.saved", folder)
        return copy.deepcopy(snapshots[build])

    return afresh


@pytest.fixture
def unshared(tmp_path):
    return Team(tmp_path)


@pytest.fixture
def published(afresh):
    return afresh(Team.published)


@pytest.fixture
def team(afresh):
    return afresh(Team.shared)
