"""Opens each peer from its own package, with telemetry off and its files in a scratch folder.

Run what imports this with .venv-bench/bin/python, which `make .venv-bench/installed` builds.
"""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

os.environ.update(
    MEM0_TELEMETRY="False",
    ANONYMIZED_TELEMETRY="False",
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGSMITH_TRACING="false",
    # Both default to the user's home.
    MEM0_DIR=f"{sys.prefix}/mem0",
    HF_HOME=f"{sys.prefix}/models",
)
EMBEDDER = "Xenova/all-MiniLM-L6-v2"


class MiniLM:
    """Mem0's embedder, run locally on one thread: mean-pooled and normalised."""

    def __init__(self):
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.tokenizer = Tokenizer.from_file(hf_hub_download(EMBEDDER, "tokenizer.json"))
        self.tokenizer.no_padding()
        model = hf_hub_download(EMBEDDER, "onnx/model_quantized.onnx")  # as dent8 uses
        self.model = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def embed(self, text, memory_action=None):
        tokens = self.tokenizer.encode(text)
        inputs = {
            "input_ids": [tokens.ids],
            "attention_mask": [tokens.attention_mask],
            "token_type_ids": [tokens.type_ids],
        }
        mean = self.model.run(None, inputs)[0][0].mean(axis=0)
        return (mean / (mean @ mean) ** 0.5).tolist()


@contextmanager
def mem0(folder, embedder=None):
    """Over embedded Qdrant. Write with `infer=False`: no language model stands behind it."""
    from mem0 import Memory

    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    qdrant = {"path": f"{folder}/qdrant", "on_disk": True, "embedding_model_dims": 384}
    memory = Memory.from_config(
        {
            "vector_store": {"provider": "qdrant", "config": qdrant},
            "history_db_path": f"{folder}/history.db",
            "llm": unused,
            "embedder": unused,
        }
    )
    memory.llm, memory.embedding_model = None, embedder or MiniLM()
    try:
        yield memory
    finally:
        memory.vector_store.client.close()


@contextmanager
def langgraph(folder):
    from langgraph.store.sqlite import SqliteStore

    with SqliteStore.from_conn_string(f"{folder}/langgraph.db") as store:
        store.setup()
        yield store


def guard():
    """agent-memory-guard under its strict policy. It keeps everything in RAM."""
    from agent_memory_guard import MemoryGuard, Policy

    return MemoryGuard(policy=Policy.strict())


@contextmanager
def stdio_server(command, **options):
    """Starts an MCP server, and yields `call(tool, **arguments)`, which returns the result."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes, **options) as process:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

        def ask(method, **params):
            send(id=1, method=method, params=params)
            return next(m for m in map(json.loads, process.stdout) if "id" in m)["result"]

        client = {"name": "benchmark", "version": "0"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(method="notifications/initialized")
        yield lambda tool, /, **arguments: ask("tools/call", name=tool, arguments=arguments)


def server_memory(folder):
    """The MCP reference memory server. Those opened on one folder share one memory."""
    program = Path(sys.prefix, "npm/node_modules/.bin/mcp-server-memory")
    environment = {"PATH": os.environ["PATH"], "MEMORY_FILE_PATH": f"{folder}/memory.jsonl"}
    return stdio_server([program], env=environment)
