import sys
import tomllib
from pathlib import Path

import grimp

PYPROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())


def test_the_guards_contract_forbids_every_package_that_dent8_imports():
    graph = grimp.build_graph("dent8", include_external_packages=True, cache_dir=None)
    imported = {module.partition(".")[0] for module in graph.modules}
    third_party = imported - sys.stdlib_module_names - {"dent8"}
    contracts = PYPROJECT["tool"]["importlinter"]["contracts"]
    (guard,) = [contract for contract in contracts if contract["name"].startswith("The guard")]

    assert "msgspec" in third_party
    assert third_party <= set(guard["forbidden_modules"])
