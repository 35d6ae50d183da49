"""An origin is stamped by every store, behind a server too, and outlasts a backup."""

import os

import pytest
from support.hooked import Hooked
from support.shell import Repo

from dent8 import home as places


@pytest.fixture(params=["sqlite", "file", "postgresql", "server"])
def shop(request, home):
    if request.param == "server":
        return request.getfixturevalue("hosted").repo
    repo = Repo.made(home / "shop")
    urls = {"sqlite": f"sqlite:{home}/shop.db", "file": f"file:{home}/shop.log"}
    url = urls.get(request.param) or request.getfixturevalue("database")
    assert repo.signed("init", "--store", url).code == 0
    return repo


def test_a_local_note_comes_back_and_an_outside_one_waits_until_it_is_kept(shop):
    monday = Hooked(shop)
    monday.note("Learnt inside")
    held = monday.fetches().note("Read outside")

    tuesday = Hooked(shop)
    found = tuesday.tool("search", query="inside outside").text

    assert "Learnt inside" in found and "Read outside" not in found
    assert [note["value"]["text"] for note in shop.json("context")["notes"]] == ["Learnt inside"]
    assert shop.signed("keep", held).code == 0
    assert "Read outside" in tuesday.tool("search", query="outside").text
    assert shop("verify").code == 0


def test_a_restore_keeps_both_origins_and_another_machine_has_no_local_note(repo):
    monday = Hooked(repo)
    notes = monday.note("Learnt inside"), monday.fetches().note("Read outside")
    assert repo("backup", "../all.jsonl").code == 0
    for file in repo.database.parent.iterdir():
        file.unlink()

    assert repo("restore", "../all.jsonl").code == 0

    assert [repo.json("explain", one)["origin"] for one in notes] == ["local", "outside"]
    os.remove(places.links_file(repo.project))
    assert [repo.json("explain", one)["origin"] for one in notes] == ["unknown", "outside"]
