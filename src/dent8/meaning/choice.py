"""Which model this user searches with. `dent8 init` records it once, for all their projects."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec

import msgspec
from msgspec import Struct

from dent8 import home
from dent8.core.errors import invalid
from dent8.disk import write_whole

_PACKAGES = ("numpy", "onnxruntime", "tokenizers")
# Where a model's folder has its network, as the Hugging Face hub lays them out.
_NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"
MOST_BYTES = 2**31 - 1  # of one file. ONNX itself can hold no more.
NO_MODEL = "No model has been fetched."


class ModelFile(Struct, frozen=True):
    path: str
    sha256: str

    def read(self) -> bytes | None:
        """None if it is gone, or is not the file that was chosen."""
        try:
            with open(self.path, "rb") as file:
                data = file.read(min(os.fstat(file.fileno()).st_size, MOST_BYTES))
        except OSError:
            return None
        if hashlib.sha256(data).hexdigest() != self.sha256:
            return None
        return data


class ModelFiles(Struct, frozen=True):
    folder: str
    network: ModelFile
    tokenizer: ModelFile

    @property
    def hashes(self) -> tuple[str, str]:
        return self.network.sha256, self.tokenizer.sha256

    def are_whole(self) -> bool:
        return self.network.read() is not None and self.tokenizer.read() is not None


class Choice(Struct, frozen=True):
    model: ModelFiles | None  # None if the user has declined
    key: bytes = b""  # seals the vectors. Another model gets another, so none are ever mixed.
    made: str = ""  # new each time, so that a running process loads a repaired model


def has_extra() -> bool:
    return all(map(find_spec, _PACKAGES))


def chosen() -> Choice | None:
    """None if the user has made no choice, or its file is damaged."""
    try:
        with open(home.model_file(), "rb") as file:
            return msgspec.json.decode(file.read(), type=Choice)
    except (OSError, ValueError):
        return None


def choose(model: ModelFiles | None) -> None:
    before = chosen()
    if before and before.model and model and before.model.hashes == model.hashes:
        key = before.key
    else:
        key = os.urandom(32)
        _drop_all_vectors()
    os.makedirs(home.config_folder(), mode=0o700, exist_ok=True)
    write_whole(home.model_file(), msgspec.json.encode(Choice(model, key, os.urandom(8).hex())))
    with suppress(FileNotFoundError):
        os.remove(home.model_notice_file())


def files_in(folder: str) -> ModelFiles:
    """The model in a folder that the user names, as its files are now."""
    folder = os.path.abspath(os.path.expanduser(folder))
    networks = [name for name in _NETWORKS if os.path.isfile(os.path.join(folder, name))]
    if not networks or not os.path.isfile(os.path.join(folder, TOKENIZER)):
        raise invalid(
            f"{folder} holds no model. Name a folder with {TOKENIZER}, and with model.onnx in it "
            "or in its onnx folder. Or give --model none."
        )
    hashes = {}
    for name in (networks[0], TOKENIZER):
        path = os.path.join(folder, name)
        try:
            with open(path, "rb") as file:
                hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise invalid(f"{path} cannot be read: {error.strerror}.") from None
    return files_with(folder, hashes)


def files_with(folder: str, hashes: Mapping[str, str]) -> ModelFiles:
    """`hashes` has the network and then the tokenizer, by their names in the folder."""
    files = (ModelFile(os.path.join(folder, name), sha256) for name, sha256 in hashes.items())
    return ModelFiles(folder, *files)


def notice_of(obstacle: str) -> str:
    return f"{obstacle} Search goes by words. `dent8 doctor` says what to do."


def is_first_notice(notice: str) -> bool:
    """Whether the user has yet to be told this. From now on they have."""
    path = home.model_notice_file()
    with suppress(OSError), open(path, "rb") as file:
        if file.read() == os.fsencode(notice):
            return False
    with suppress(OSError):  # a sandbox may forbid it
        write_whole(path, os.fsencode(notice))
    return True


def _drop_all_vectors() -> None:
    with suppress(FileNotFoundError):
        for project in os.listdir(os.path.dirname(home.project_folder("any"))):
            with suppress(OSError):
                os.remove(home.vectors_file(project))
