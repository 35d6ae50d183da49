"""`make test-semantic`: the real model, fetched once from its hub."""

import os
from unittest import mock

import pytest

from dent8.meaning import choice, fetch


@pytest.fixture(scope="session")
def model_files(tmp_path_factory):
    with mock.patch.dict(os.environ, XDG_DATA_HOME=str(tmp_path_factory.mktemp("model"))):
        return fetch.fetch(lambda size: None)


@pytest.fixture(autouse=True)
def model(home, model_files):
    choice.choose(model_files)
    return model_files
