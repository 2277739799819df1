"""A real model behind a real llama.cpp server, prepared the way koog-local prepares it.

The sizes are "smollm2-1.7b", which calls tools, and "smollm2-360m" and "smollm2-135m", which are
quick and do not.
"""

from contextlib import contextmanager
from dataclasses import dataclass

from koog_local import _models
from koog_local._prepare import prepare
from koog_local._server import Server


@dataclass(frozen=True)
class LlamaServer:
    url: str
    """Without a path. Under /v1 are chat/completions, responses and messages."""
    key: str


def gguf_path(model="smollm2-1.7b"):
    """The GGUF file, downloaded and converted on first use."""
    return prepare(model)


def chat_template():
    """The Jinja template that gives these models tools."""
    return _models.chat_template()


@contextmanager
def llama_server(model="smollm2-1.7b", *, context_length=4096, slots=1):
    """Serve the model on loopback. `n=2` in a request needs two slots."""
    server = Server(model, context_length=context_length, slots=slots, threads=None)
    try:
        yield LlamaServer(server.url.result(), server.key)
    finally:
        server.close()
