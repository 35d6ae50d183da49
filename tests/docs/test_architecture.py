"""ARCHITECTURE.md names real files, and its account of what a reviewer must read is true."""

import ast
import re
import tomllib

import grimp
import pytest
from support.manual import ROOT

PAGE = (ROOT / "ARCHITECTURE.md").read_text()
SOURCE = ROOT / "src" / "dent8"


def files_in(text):
    return re.findall(r"`((?:\w+/)*\w+\.py)`", text)


def section(title):
    return PAGE.partition(f"# {title}\n")[2].partition("\n#")[0]


def lines_of_code(name):
    """Lines that are not blank, a comment or part of a docstring."""
    text = (SOURCE / name).read_text()
    docstrings = set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            docstrings.update(range(node.lineno, node.end_lineno + 1))
    lines = enumerate((line.strip() for line in text.splitlines()), 1)
    return sum(1 for n, line in lines if line and line[0] != "#" and n not in docstrings)


def test_every_file_that_it_names_exists():
    named = files_in(PAGE)

    assert len(named) > 40
    assert [n for n in named if not ((SOURCE / n).exists() or (ROOT / n).exists())] == []


def test_its_layers_are_those_that_are_enforced():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    enforced = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    cells = re.findall(r"^\| (`.*?) \|", section("Packages"), re.MULTILINE)

    assert [set(re.findall(r"\w+", row)) for row in cells] == [
        set(re.findall(r"\w+", layer)) for layer in enforced
    ]


@pytest.mark.parametrize("title", ["The trusted core", "The rest of what it runs"])
def test_the_lines_of_code_that_it_states_are_true_to_a_tenth(title):
    stated = int(re.search(r"about ([\d,]+) lines", section(title))[1].replace(",", ""))

    counted = sum(map(lines_of_code, set(files_in(section(title)))))

    assert counted == pytest.approx(stated, rel=0.1)


def test_it_names_every_file_that_the_trusted_package_imports():
    graph = grimp.build_graph("dent8", cache_dir=None)
    imported = graph.find_upstream_modules("dent8.trusted", as_package=True)
    named = files_in(section("The trusted core") + section("The rest of what it runs"))

    modules = (name for name in imported if not graph.find_children(name))

    assert {name.removeprefix("dent8.").replace(".", "/") + ".py" for name in modules} <= set(named)
