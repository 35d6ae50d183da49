"""Runs a sentence model: the mean of its last layer, scaled to length 1."""

import threading
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from dent8.meaning.choice import Choice, ModelFiles
from dent8.meaning.glossary import glossed

Vector = NDArray[np.float32]
_MOST_TOKENS = 128  # what the usual model was trained on. Time grows faster than length.
_MOST_CHARACTERS = 2000
_ENGLISH_ONLY = 50_000  # a model with fewer tokens than this knows one language
_FOREIGN = 0.08  # of a text's letters that are not ASCII
_FATAL_ONLY = 4  # of onnxruntime's levels of logging
_loading = threading.Lock()


class Unusable(Exception):
    """Says what is wrong with a model, as a sentence."""


class Model:
    """Any number of threads may share one."""

    def __init__(self, files: ModelFiles) -> None:
        # The bytes that were checked are the ones that run.
        network, tokenizer = files.network.read(), files.tokenizer.read()
        if network is None or tokenizer is None:
            raise Unusable(f"The model in {files.folder} is missing or has changed.")
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # it runs beside a person's own work
        options.log_severity_level = _FATAL_ONLY
        try:
            settings = msgspec.json.decode(tokenizer)
            self._is_multilingual = len(settings["model"]["vocab"]) > _ENGLISH_ONLY
            self._tokenizer = _whole_text_tokenizer(settings)
            self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
            self._inputs = [one.name for one in self._session.get_inputs()]
            (self.dimensions,) = self._run("a trial").shape
        except Exception as error:  # neither library's errors have a narrower base
            cause = str(error).strip().partition("\n")[0][:200]
            raise Unusable(f"The model in {files.folder} does not run: {cause}") from None

    def can_read(self, text: str) -> bool:
        """To a model, all texts that it cannot read are near one another."""
        letters = [char for char in text[:_MOST_CHARACTERS] if char.isalpha()]
        foreign = sum(not char.isascii() for char in letters)
        is_english = foreign < max(2, _FOREIGN * len(letters))
        return bool(letters) and (is_english or self._is_multilingual)

    def embed(self, text: str) -> Vector:
        """All zeros for a text that it cannot read, which is then near nothing."""
        if not self.can_read(text):
            return np.zeros(self.dimensions, np.float32)
        return self._run(text)

    def _run(self, text: str) -> Vector:
        """One text at a time: in a batch, an 8-bit model gives a text other numbers."""
        encodable = glossed(text[:_MOST_CHARACTERS]).encode(errors="replace").decode()
        *start, closing_mark = self._tokenizer.encode(encodable).ids
        ids = np.array([[*start[: _MOST_TOKENS - 1], closing_mark]], np.int64)
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        tokens = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        mean: Vector = tokens.mean(axis=0, dtype=np.float32)
        return mean / (float(np.linalg.norm(mean)) or 1.0)


def _whole_text_tokenizer(settings: dict[str, Any]) -> Any:
    """It neither pads nor cuts. Many packages hold tokenizers below 1.0, which has no `compile`."""
    settings = {**settings, "padding": None, "truncation": None}
    tokenizer = Tokenizer.from_str(msgspec.json.encode(settings).decode())
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def load(files: ModelFiles, choice: Choice) -> Model:
    """Once in a process, for as long as the choice stands."""
    with _loading:
        loaded = _load(files, choice.made)
    if isinstance(loaded, str):
        raise Unusable(loaded)
    return loaded


@lru_cache(maxsize=1)
def _load(files: ModelFiles, made: str) -> Model | str:
    try:
        return Model(files)
    except Unusable as error:
        return str(error)
