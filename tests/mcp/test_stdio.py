"""The SDK's own client against `dent8 mcp serve`, as a process."""

import os

import anyio
import pytest
from mcp import Client, StdioServerParameters, types
from mcp.shared.exceptions import MCPError
from support.shell import Repo

SLOT = {"subject": "repo:shop", "predicate": "database"}


def session(folder, story, *flags, roots=None, mode="auto", **environment):
    async def list_roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri()) for root in roots])

    async def run():
        server = StdioServerParameters(
            command="dent8",
            args=["mcp", "serve", *flags],
            cwd=folder,
            env={**os.environ, **environment},
        )
        async with Client(server, mode=mode, list_roots_callback=roots and list_roots) as client:
            await story(client)

    anyio.run(run)


def test_an_agent_cannot_move_a_signed_decision_and_finds_its_own_note(repo):
    repo.signed("assert", "repo:shop", "database", "postgres")

    async def story(client):
        twin = {"subject": "repo:Shop", "predicate": "Database", "value": "mongo"}
        claim = {**SLOT, "value": "mongo", "authority": "high", "source": "user:ada"}
        for tool, arguments in [
            ("supersede", {**SLOT, "value": "mongo"}),
            ("assert", twin),
            ("supersede", claim),
        ]:
            refused = await client.call_tool(tool, arguments)
            assert refused.is_error
            assert refused.structured_content["code"] == "insufficient-authority"
            assert "insufficient-authority" in refused.content[0].text

        brief = await client.call_tool("context", {})
        assert '"postgres"' in brief.content[0].text
        assert brief.structured_content["text"] == brief.content[0].text
        assert "mongo" not in brief.content[0].text
        receipt = await client.call_tool("explain", SLOT)
        assert receipt.structured_content["value"]["text"] == "postgres"

        await client.call_tool("remember", {"text": "Tests need Docker", "wait_for_previous": True})
        found = await client.call_tool("search", {"query": "what do the tests need?"})
        [note] = found.structured_content["facts"]
        assert (note["label"], note["authority"], note["source"]) == ("note", "low", "source:codex")
        assert found.content[0].text.startswith('[note] "Tests need Docker"')

        [decision, sentence] = (await client.list_resources()).resources
        assert (decision.name, sentence.name) == ("repo:shop database", '"Tests need Docker"')
        assert decision.uri == "dent8://repo/shop/database"
        assert "postgres" in (await client.read_resource(decision.uri)).contents[0].text
        with pytest.raises(MCPError, match="Nothing is known"):
            await client.read_resource("dent8://repo/shop/nothing")

        for tool in (await client.list_tools()).tools:
            assert not {"authority", "source"} & set(tool.input_schema["properties"])
            assert tool.annotations.open_world_hint is False

    # A key in the environment is a person's, and must not reach the agent's writes.
    session(repo.path, story, "--source", "source:codex", DENT8_KEY=repo.key)

    audit = repo.json("replay", "repo:shop", "database")["events"][-1]
    assert (audit["kind"], audit["details"]["text"]) == ("fact.retrieved", "mcp:resources/read")


def test_outside_a_project_the_server_starts_and_offers_nothing(home):
    async def story(client):
        assert (await client.list_tools()).tools == []
        assert (await client.list_resources()).resources == []
        called = await client.call_tool("search", {"query": "anything"})
        assert called.structured_content["code"] == "no-project"

    session(home, story, "--source", "source:claude-code", roots=[home])


async def finds_postgres(client):
    assert "remember" in [tool.name for tool in (await client.list_tools()).tools]
    assert '"postgres"' in (await client.call_tool("context", {})).content[0].text


def test_a_server_started_elsewhere_serves_the_folder_that_it_is_given(repo, home):
    repo.signed("assert", "repo:shop", "database", "postgres")

    session(home, finds_postgres, "--folder", str(repo.path))

    refused = repo("mcp", "serve", "--folder", "gone")
    assert refused.code == 2
    assert "--folder 'gone' cannot be used: No such file" in refused.err


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_server_started_at_home_serves_the_first_root_that_is_a_project(repo, home, mode):
    repo.signed("assert", "repo:shop", "database", "postgres")
    (repo.path / "my café").mkdir()
    Repo.made(home).signed("init", "--agent", "none")  # dotfiles
    roots = [home / "gone", home.parent, repo.path / "my café"]

    session(home, finds_postgres, "--folder", "${workspaceFolder}", roots=roots, mode=mode)
