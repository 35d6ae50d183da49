"""The real Mem0 over embedded Qdrant or FAISS. Only its embedding model is a stand-in."""

from contextlib import contextmanager
from types import SimpleNamespace

from mem0 import Memory
from support.embedding import DIMENSIONS, bag_of_words


@contextmanager
def mem0_in(folder, provider="qdrant"):
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    store = {"path": f"{folder}/{provider}", "embedding_model_dims": DIMENSIONS}
    if provider == "qdrant":
        store["on_disk"] = True
    index = Memory.from_config(
        {
            "vector_store": {"provider": provider, "config": store},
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
        if provider == "qdrant":
            index.vector_store.client.close()
        index.db.close()
