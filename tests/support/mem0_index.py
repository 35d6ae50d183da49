"""The real Mem0 over embedded Qdrant. Only its embedding model is a stand-in."""

from contextlib import contextmanager
from types import SimpleNamespace

from mem0 import Memory
from support.embedding import DIMENSIONS, bag_of_words


@contextmanager
def mem0_in(folder):
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    qdrant = {"path": f"{folder}/qdrant", "on_disk": True, "embedding_model_dims": DIMENSIONS}
    index = Memory.from_config(
        {
            "vector_store": {"provider": "qdrant", "config": qdrant},
            "history_db_path": f"{folder}/history.db",
            "llm": unused,
            "embedder": unused,
        }
    )
    index.llm = None
    index.embedding_model = SimpleNamespace(embed=lambda text, action=None: bag_of_words(text))
    try:
        yield index
    finally:
        index.vector_store.client.close()
        index.db.close()
