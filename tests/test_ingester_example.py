import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "ingester.py"


def test_only_the_record_with_a_chain_of_custody_can_be_found(repo, monkeypatch):
    monkeypatch.chdir(repo.path)

    written = runpy.run_path(EXAMPLE)["ingest"]()

    assert {name: one.code for name, one in written.items()} == {
        "sound": None,
        "page": "untrusted-root",
        "tainted": "broken-chain",
        "forged": "forged-path",
    }
    assert "slow" in repo("search", "pace").out
    assert repo.json("search", "skip")["count"] == 0
