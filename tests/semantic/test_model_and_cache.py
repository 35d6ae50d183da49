"""Getting the model, and what happens when it or the vectors are not as they should be."""

import functools
import os
import shutil
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import apsw
import pytest

import dent8
from dent8 import home as places

PNPM, INSTALL = "Use pnpm, never npm", "How do I install packages"


@pytest.fixture
def repo(repo):
    repo.signed("remember", PNPM)
    repo.signed("remember", "Call Bob about the invoices")
    return repo


@pytest.fixture
def cache(repo):
    assert PNPM in repo("search", INSTALL).out
    return Path(places.vectors_file(places.locate(str(repo.path)).bound))


@pytest.fixture
def hub(home, model, monkeypatch):
    """A mirror of the hub, for a user who has no model yet. Gives the folder that it serves."""
    served = home / "hub/Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9"
    shutil.copytree(model.folder, served)
    os.remove(places.model_file())
    handler = functools.partial(SimpleHTTPRequestHandler, directory=home / "hub")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield served
        server.shutdown()


def test_init_fetches_the_model_once(repo, hub):
    assert "by meaning too" in repo("init").out
    shutil.rmtree(hub)

    assert "Search goes" not in repo("init").out
    assert PNPM in repo("search", INSTALL).out
    assert "by meaning and by words" in repo("doctor", "--all").out


@pytest.mark.parametrize("fault", ["absent", "changed"])
def test_a_download_that_fails_leaves_search_by_words(repo, hub, fault):
    (hub / "tokenizer.json").unlink()
    if fault == "changed":
        (hub / "tokenizer.json").write_text("{}")

    done = repo("init")

    assert done.code == 0 and "could not be fetched" in done.out
    assert not list(Path(places.data_folder()).rglob("tokenizer.json"))
    assert repo("search", INSTALL).out == "Nothing matches.\n"
    assert PNPM in repo("search", "pnpm").out


def test_a_damaged_model_is_told_once_and_init_mends_it(repo, hub):
    repo("init")
    network = next(Path(places.data_folder()).rglob("*.onnx"))
    network.write_bytes(network.read_bytes()[:-1] + b"!")

    first, second = (repo("search", "pnpm").out for _ in range(2))

    assert PNPM in first and "goes by words" in first
    assert PNPM in second and "goes by words" not in second
    assert "missing or has changed" in repo("doctor").out
    repo("init")
    assert PNPM in repo("search", INSTALL).out


def test_declining_lasts_and_deletes_the_vectors(repo, cache, model):
    repo("init", "--model", "none")
    repo("init")

    assert not cache.exists()
    assert repo("search", INSTALL).out == "Nothing matches.\n"
    repo("init", "--model", model.folder)
    assert PNPM in repo("search", INSTALL).out


def test_a_folder_with_no_working_model_is_refused_by_name(repo, home):
    assert "holds no model" in repo("init", "--model", home).err
    (home / "tokenizer.json").write_text("{}")
    (home / "model.onnx").write_text("no")

    assert "does not run" in repo("init", "--model", home).err
    assert PNPM in repo("search", INSTALL).out


def records(cache):
    return [row[0] for row in apsw.Connection(str(cache)).execute("SELECT record FROM records")]


def test_erasing_destroys_the_vector_and_no_other(repo, cache):
    bob = repo.json("search", "invoices")["facts"][0]["fact_id"]
    kept, gone = records(cache)
    with dent8.open(cwd=repo.path) as running:
        running.search(INSTALL)

        assert repo.signed("erase", bob, "--yes").code == 0

        assert records(cache) == [kept]
        files = [file for file in cache.parent.iterdir() if file.is_file()]
        assert not any(gone[40:120] in file.read_bytes() for file in files)
        found = running.search(INSTALL)
    assert (found.facts[0].value, found.warnings) == (PNPM, ())


def test_a_vector_that_outlived_its_erasure_goes_at_the_next_search(repo, cache):
    before = cache.read_bytes()
    repo.signed("erase", repo.json("search", "invoices")["facts"][0]["fact_id"], "--yes")
    cache.write_bytes(before)

    repo("search", INSTALL)

    assert len(records(cache)) == 1


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM records WHERE number = 1",
        "UPDATE records SET record = zeroblob(length(record)) WHERE number = 1",
        "UPDATE records SET record = 'text'",
        "UPDATE records SET record = x'00'",
        "UPDATE seal SET header = 'x'",
        "DELETE FROM seal",
        "DROP TABLE records",
        None,
    ],
)
def test_a_changed_cache_is_noticed_and_made_again(repo, cache, change):
    sound = records(cache)
    if change:
        apsw.Connection(str(cache)).execute(change)
    else:
        cache.write_bytes(b"garbage" * 1000)

    found = repo("search", INSTALL).out

    assert PNPM in found and "damaged or changed" in found
    assert records(cache) == sound
