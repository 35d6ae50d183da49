"""Runs the example workflow's shell steps, each job in a shallow checkout on a fresh machine."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

WORKFLOW = yaml.safe_load((Path(__file__).parents[2] / "examples/github-actions.yml").read_text())


@pytest.fixture
def team(published):
    published.ci = published.clone("ci")
    grant = ("identity", "grant", "ci:tests", f"{published.ci.key}.pub", "--ci")
    assert published.ada.signed(*grant, "--scope", "build:*").code == 0
    return published


def job_passes(team, name):
    runner = team.clone(f"runner-{os.urandom(4).hex()}", "--depth=1", "--single-branch")
    values = {
        "${{ vars.DENT8_PROJECT }}": team.project,
        "${{ vars.DENT8_SOURCE }}": "",
        "${{ secrets.DENT8_CI_KEY }}": Path(team.ci.key).read_text().strip(),
    }
    for step in WORKFLOW["jobs"][name]["steps"]:
        if "run" in step and step["name"] != "Install dent8":  # the one under test is installed
            given = {k: values[v] for k, v in (WORKFLOW["env"] | step.get("env", {})).items()}
            environment = (
                os.environ | runner.environment | given | {"RUNNER_TEMP": str(runner.home)}
            )
            script = ["bash", "-e", "-c", step["run"]]
            if subprocess.run(script, cwd=runner.path, env=environment, input=b"").returncode:
                return False
    assert not (runner.home / "ci-key").exists()
    return True


def commits_the_export(member):
    assert member("export", "--target", "AGENTS.md").code == 0
    member.git("add", "AGENTS.md")
    member.git("commit", "-m", "Export the team's facts")
    member.git("push", "origin", "main")


def test_the_check_fails_once_the_exported_facts_are_out_of_date(team):
    commits_the_export(team.ada)
    assert job_passes(team, "check")

    team.ada.decides("runner", "pnpm")
    assert not job_passes(team, "check")


def test_ci_signs_under_its_own_grant_and_a_repeat_leaves_the_export_as_it_is(team):
    assert job_passes(team, "sign")

    team.ada("sync")
    fact = team.ada.json("explain", "build:main", "test_command")
    assert (fact["source"], fact["write_path"]) == ("ci:tests", "tool_result_verified")
    assert fact["trusted"]

    commits_the_export(team.ada)
    assert job_passes(team, "sign")
    assert team.ada.json("sync")["received"] == 1
    assert team.ada("export", "--target", "AGENTS.md", "--check").code == 0


def test_ci_replaces_the_value_that_it_signed_before(team):
    team.ci("join", team.project, "--agent", "none")
    assert team.ci.signed("assert", "build:main", "test_command", "make check").code == 0

    assert job_passes(team, "sign")

    team.ada("sync")
    assert team.ada.json("explain", "build:main", "test_command")["value"]["text"] == "make test"
