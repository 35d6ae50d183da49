"""Downloads all-MiniLM-L6-v2 (Apache-2.0), in Xenova's 8-bit ONNX form, from Hugging Face."""

import hashlib
import os
from collections.abc import Callable
from http.client import HTTPException
from typing import NamedTuple
from urllib.request import urlopen

from dent8 import home
from dent8.disk import write_whole
from dent8.meaning.choice import TOKENIZER, ModelFiles, files_with

NAME = "all-MiniLM-L6-v2"
_HUB = "https://huggingface.co"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_WAIT_SECONDS = 15
_PIECE_BYTES = 256 * 1024


class _Pinned(NamedTuple):
    name: str
    size: int
    sha256: str


_FILES = (
    _Pinned(
        "onnx/model_quantized.onnx",
        22_972_370,
        "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    ),
    _Pinned(TOKENIZER, 711_661, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
)
BYTES = sum(file.size for file in _FILES)


def usual_model() -> ModelFiles:
    """Where its files are once they have been fetched."""
    folder = os.path.join(home.data_folder(), "models", f"{NAME}-{_REVISION[:12]}")
    return files_with(folder, {file.name: file.sha256 for file in _FILES})


def fetch(advance: Callable[[int], None]) -> ModelFiles:
    """`advance` is told of each run of bytes. It raises `OSError`, and keeps no wrong file."""
    model = usual_model()
    for pinned, file in zip(_FILES, (model.network, model.tokenizer), strict=True):
        if file.read() is None:
            data = _download(pinned, advance)
            os.makedirs(home.data_folder(), mode=0o700, exist_ok=True)
            write_whole(file.path, data)
    return model


def _download(pinned: _Pinned, advance: Callable[[int], None]) -> bytes:
    hub = os.environ.get("HF_ENDPOINT") or _HUB  # as the hub's own tools name a mirror
    url = f"{hub.rstrip('/')}/Xenova/{NAME}/resolve/{_REVISION}/{pinned.name}"
    data = bytearray()
    try:
        with urlopen(url, timeout=_WAIT_SECONDS) as response:
            while len(data) <= pinned.size and (piece := response.read(_PIECE_BYTES)):
                data += piece
                advance(len(piece))
    except (HTTPException, ValueError) as error:
        raise OSError(str(error)) from None
    if hashlib.sha256(data).hexdigest() != pinned.sha256:
        raise OSError(f"{pinned.name} arrived with another SHA-256 than the pinned one")
    return bytes(data)
