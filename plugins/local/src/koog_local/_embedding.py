"""Sentence embeddings on this machine, with ONNX Runtime."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

from koog.errors import ConfigError, ProviderUnavailable, RequestRejected, UnsupportedError

MODELS = {"all-minilm-l6-v2": 256}
"""The tokens that each model reads at once."""

# An index outlives a download, so the revision is fixed: one id always gives the same vectors.
_SOURCES = {
    "all-minilm-l6-v2": ("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9")
}
_MAX_CHARACTERS = 1_000_000
_TEXTS_PER_THREAD = 16  # a cancellation takes effect between threads
_loading = threading.Lock()


async def embed(texts: Sequence[str], model_id: str) -> list[list[float]]:
    """Return a unit vector for each text. The first call downloads the model."""
    if model_id not in MODELS:
        raise ConfigError(
            f"There is no local embedding model {model_id!r}. Choose from: {', '.join(MODELS)}."
        )
    if isinstance(texts, str):
        raise ConfigError("embed takes a list of texts. Write [text] for one.")
    if any(len(text) > _MAX_CHARACTERS for text in texts):
        raise RequestRejected(f"A text has over {_MAX_CHARACTERS:,} characters. Split it.")
    vectors: list[list[float]] = []
    for at in range(0, len(texts), _TEXTS_PER_THREAD):
        vectors += await asyncio.to_thread(_embed, texts[at : at + _TEXTS_PER_THREAD], model_id)
    return vectors


def _embed(texts: Sequence[str], model_id: str) -> list[list[float]]:
    with _loading:
        encoder = _encoder(model_id)
    # One text at a time. The quantised model scales its activations over the whole batch, so in a
    # batch a text's vector would depend on its neighbours.
    return [encoder.encode(text) for text in texts]


class _Encoder:
    def __init__(self, model_id: str) -> None:
        import tokenizers

        try:
            import onnxruntime
        except ModuleNotFoundError as error:
            raise UnsupportedError(
                "Local embeddings need onnxruntime, which koog-local installs only on Python 3.14 "
                "and older. Use such a Python, try `pip install onnxruntime`, or name a provider's "
                "embedding model."
            ) from error

        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            _download(model_id, "onnx/model_quantized.onnx"), options, ["CPUExecutionProvider"]
        )
        self._tokenizer: Any = tokenizers.Tokenizer.from_file(_download(model_id, "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._room = MODELS[model_id] - 2  # between [CLS] and [SEP]

    def encode(self, text: str) -> list[float]:
        """Average over every token. A long text is read a window at a time, not cut."""
        import numpy as np

        first, *tokens, last = self._tokenizer.encode(text.encode(errors="replace").decode()).ids
        total: Any = 0.0
        for at in range(0, len(tokens) or 1, self._room):
            ids = np.array([[first, *tokens[at : at + self._room], last]], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            total = total + self._session.run(["last_hidden_state"], inputs)[0][0].sum(axis=0)
        vector: list[float] = (total / np.linalg.norm(total)).tolist()
        return vector


_encoder = cache(_Encoder)


def _download(model_id: str, file: str) -> str:
    import huggingface_hub

    repository, revision = _SOURCES[model_id]
    try:
        return str(huggingface_hub.hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # its errors come from several libraries, and may quote a token
        raise ProviderUnavailable(
            f"Cannot download {repository} from Hugging Face ({type(error).__name__}). Check the "
            "network and the free space under HF_HOME, and that HF_HUB_OFFLINE is not set.",
            retryable=False,
        ) from error
