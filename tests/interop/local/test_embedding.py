"""The real embedding model."""

import os
import subprocess
import sys

import numpy as np
import pytest

from koog.errors import ConfigError, RequestRejected
from koog_local._embedding import embed

MODEL = "all-minilm-l6-v2"


async def test_a_paraphrase_is_near_and_another_topic_is_far():
    texts = ["How do I get my money back?", "I would like a refund.", "The glacier retreated."]
    question, refund, glacier = vectors = np.array(await embed(texts, MODEL))
    assert vectors.shape == (3, 384)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert question @ refund > 0.5 > 0.15 > question @ glacier


async def test_a_vector_does_not_depend_on_the_batch():
    texts = [f"sentence {'very ' * n}number {n}" for n in range(20)]
    together = await embed(texts, MODEL)
    assert [together[0], together[19]] == [(await embed([texts[n]], MODEL))[0] for n in (0, 19)]


async def test_the_end_of_a_long_text_counts():
    start = "The committee met on Tuesday and approved the minutes. " * 30
    texts = ["volcanic eruption", start, start + "The volcano erupted, spewing lava. " * 30]
    topic, without, ending = np.array(await embed(texts, MODEL))
    assert topic @ ending > topic @ without + 0.05  # cut at the window, the two would be equal


async def test_odd_texts_have_vectors():
    assert await embed([], MODEL) == []
    assert np.isfinite(await embed(["", " ", "\0", "\ud800", "日本語 🙂"], MODEL)).all()


async def test_bad_requests_say_what_to_do():
    with pytest.raises(ConfigError, match=MODEL):
        await embed(["a"], "minilm")
    with pytest.raises(ConfigError, match="list of texts"):
        await embed("abc", MODEL)
    with pytest.raises(RequestRejected, match="Split it"):
        await embed(["a" * 1_000_001], MODEL)


def test_a_failed_download_names_the_cause(tmp_path):
    code = f"import asyncio, koog_local._embedding as e; asyncio.run(e.embed(['a'], {MODEL!r}))"
    env = {**os.environ, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert "ProviderUnavailable: Cannot download Xenova/all-MiniLM-L6-v2" in done.stderr
