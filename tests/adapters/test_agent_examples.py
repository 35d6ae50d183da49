"""The examples, in the real frameworks and over real MCP. Only the models are scripted."""

import asyncio
import runpy
from pathlib import Path

import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from support.manual import run_python
from support.mem0_index import mem0_in

EXAMPLES = Path(__file__).parents[2] / "examples"
CALLS = [
    ("remember", {"text": "The tests need Docker"}),
    ("supersede", {"subject": "repo:shop", "predicate": "database", "value": "mongo"}),
]


@pytest.fixture
def project(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    repo.signed("assert", "repo:shop", "database", "postgres")
    return repo


def ask(example, model):
    return asyncio.run(runpy.run_path(EXAMPLES / example)["ask"]("Go on", model))


def check(project, source, instructions, told):
    assert 'repo:shop database = "postgres"' in instructions
    assert "insufficient-authority" in told
    assert f'[note] "The tests need Docker" (low, {source}' in project("search", "docker").out
    assert project.json("explain", "repo:shop", "database")["value"]["text"] == "postgres"


def test_an_openai_agent_gets_the_brief_leaves_a_note_and_is_refused(project):
    steps = [[function_call(name, arguments, call_id=name)] for name, arguments in CALLS]
    model = ScriptedModel([*steps, [assistant_message("Done")]])

    assert ask("openai_agent.py", model) == "Done"

    last = model.calls[-1]
    check(project, "source:openai-agent", last.system_instructions, str(last.input))


def test_a_pydantic_ai_agent_does_the_same(project):
    parts, requests = iter([*(ToolCallPart(*call) for call in CALLS), TextPart("Done")]), []

    def respond(messages, info):
        requests.append(messages[-1])
        return ModelResponse([next(parts)])

    assert ask("pydantic_agent.py", FunctionModel(respond)) == "Done"

    check(project, "source:pydantic-agent", requests[0].instructions, str(requests[-1].parts))


def test_the_manuals_examples_run(repo, monkeypatch, tmp_path, capsys):
    with mem0_in(tmp_path) as index:
        run_python("adapters.md", repo, monkeypatch, index=index)

    assert "note The integration tests need Docker" in capsys.readouterr().out
