"""A repository whose instruction files are committed, sealed and imported."""

from support.shell import Repo


def with_files(home, files, commit=True):
    repo = Repo.made(home / "shop")
    for name, text in files.items():
        (repo.path / name).parent.mkdir(parents=True, exist_ok=True)
        (repo.path / name).write_bytes(text.encode())
    if commit:
        repo.git("add", ".")
        repo.git("commit", "-qm", "Add the rules")
    return repo


def imported(home, files, commit=True):
    repo = with_files(home, files, commit)
    assert repo.signed("init").code == 0
    assert repo.signed("import", *files).code == 0
    return repo


def rules(repo, words=""):
    """The believed facts that have these words, by subject."""
    listed = repo.json("facts")["facts"]
    facts = [f | {"value": f["value"]["text"], "subject": f["subject"]["key"]} for f in listed]
    return sorted((f for f in facts if words in f["value"]), key=lambda fact: fact["subject"])


def rule(repo, words):
    return rules(repo, words)[0]["fact_id"][:12]


def warnings(repo, name):
    checks = repo.json("doctor")["checks"]
    return [check for check in checks if check["name"] == name and check["level"] != "ok"]


def approve_files(repo):
    changes = repo.json("review", "--list")["files"]
    return repo.signed("approve", *(change["id"] for change in changes))
