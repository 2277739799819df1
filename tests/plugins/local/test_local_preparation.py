import sys

import gguf
import numpy as np
import pytest

from koog import AIAgent, ConfigError, LLMCapability, default_host
from koog.errors import UnsupportedError
from koog_local import LocalClient
from koog_local._convert import convert
from koog_local._prepare import choose_files, prepare
from support import tiny_model

FILES = [
    "README.md",
    "M-Q4_K_M.gguf",
    "M-IQ4_K_M.gguf",
    "mmproj-Q4_K_M.gguf",
    "m.q8_0.gguf",
    "big/M-F16-00002-of-00002.gguf",
    "big/M-F16-00001-of-00002.gguf",
]


def test_conversion_keeps_the_weights_and_interleaves_each_head(tmp_path):
    weights = tiny_model.write_checkpoint(tmp_path)
    convert(tmp_path, tmp_path / "m.gguf", "template")
    tensors = gguf.GGUFReader(tmp_path / "m.gguf").tensors
    stored = {each.name: gguf.dequantize(each.data, each.tensor_type) for each in tensors}
    rows = [head + half + row for head in (0, 32) for row in range(16) for half in (0, 16)]
    for name, order in ("q", rows), ("k", rows), ("v", slice(None)):
        original = weights[f"model.layers.0.self_attn.{name}_proj"]
        np.testing.assert_allclose(stored[f"blk.0.attn_{name}.weight"], original[order], atol=0.005)
    np.testing.assert_array_equal(stored["output_norm.weight"], weights["model.norm"])


@pytest.mark.parametrize(
    ("wanted", "chosen"),
    [
        (None, ["M-Q4_K_M.gguf"]),
        ("Q8_0", ["m.q8_0.gguf"]),
        ("M-IQ4_K_M.gguf", ["M-IQ4_K_M.gguf"]),
        ("f16", sorted(FILES[-2:])),
        (FILES[-1], sorted(FILES[-2:])),
    ],
)
def test_a_hub_name_picks_its_files(wanted, chosen):
    assert choose_files("o/r", FILES, wanted) == chosen


@pytest.mark.parametrize(
    ("names", "wanted", "cause"),
    [
        (["model.safetensors"], None, "no GGUF"),
        (FILES, "Q2_K", "Choose from: .*m.q8_0.gguf"),
        (["a-Q4_K_M.gguf", "b-Q4_K_M.gguf"], None, "Name one file"),
        (FILES[:-1], "F16", "lacks some parts"),
    ],
)
def test_an_unclear_hub_name_is_refused(names, wanted, cause):
    with pytest.raises(ConfigError, match=cause):
        choose_files("o/r", names, wanted)


@pytest.mark.parametrize("id", ["smolm2-1.7b", "models/missing.gguf", "./a/b", "/no/such.gguf"])
def test_a_name_that_is_no_model_lists_the_choices(id):
    with pytest.raises(ConfigError, match="no file .*smollm2-1.7b"):
        prepare(id)


def test_a_file_of_another_kind_is_refused(tmp_path):
    (tmp_path / "m.gguf").write_text("<html>Sign in</html>")
    with pytest.raises(ConfigError, match="not a GGUF file"):
        prepare(str(tmp_path / "m.gguf"))


def test_the_catalogue_states_the_window_in_use():
    client = default_host().create("clients", "local", context_length=2048)
    assert client.model("SmolLM2-1.7B") == client.catalogue["smollm2-1.7b"]
    assert client.model("smollm2-1.7b").context_length == 2048
    assert client.model("my.gguf").context_length == 2048
    assert client.model("all-minilm-l6-v2").capabilities == {LLMCapability.EMBED}


async def test_an_embedding_model_does_not_chat():
    with pytest.raises(UnsupportedError, match="makes embeddings"):
        await AIAgent(model="local:all-minilm-l6-v2").run("hello")


@pytest.mark.parametrize("name", ["context_length", "slots", "threads", "timeout"])
@pytest.mark.parametrize("value", [0, "4", True])
def test_a_bad_option_is_named(name, value):
    with pytest.raises(ConfigError, match=name):
        LocalClient(**{name: value})


async def test_embeddings_without_onnxruntime_say_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    async with LocalClient() as client:
        with pytest.raises(UnsupportedError, match="onnxruntime.*Python 3.14"):
            await client.embed(["Hello."], client.model("all-minilm-l6-v2"))
