"""Turning a SmolLM2 checkpoint into a GGUF file, without torch."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm  # type: ignore[import-untyped]

SOURCE_FILES = ("config.json", "tokenizer.json", "model.safetensors")

_Q8 = gguf.GGMLQuantizationType.Q8_0
_ROWS_AT_ONCE = 256  # few enough for the intermediate arrays to stay in the CPU's cache


def convert(source: Path, target: Path, template: str) -> None:
    """Write the checkpoint in the folder `source` to `target`, with 8-bit weights."""
    config = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "llama")
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, json.loads((source / "tokenizer.json").read_bytes()))
    writer.add_chat_template(template)

    known = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = {
        known.get_name(name, try_suffixes=(".weight",)) or name: bits
        for name, bits in _read_tensors(source / "model.safetensors").items()
    }
    for name, bits in tensors.items():
        if bits.ndim == 1:
            writer.add_tensor_info(name, bits.shape, np.dtype(np.float32), bits.size * 4)
        else:
            rows, width = gguf.quant_shape_to_byte_shape(bits.shape, _Q8)
            writer.add_tensor_info(name, (rows, width), np.dtype(np.uint8), rows * width, _Q8)

    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    size = sum(bits.nbytes for bits in tensors.values())
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        with tqdm(desc="Converting", total=size, unit="B", unit_scale=True, mininterval=1) as bar:
            for name, bits in tensors.items():
                if count := heads.get(name.split(".")[-2]):
                    bits = _interleave(bits, count)
                writer.write_tensor_data(_widen(bits) if bits.ndim == 1 else _quantize(bits))
                bar.update(bits.nbytes)
    finally:
        writer.close()


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _read_tensors(path: Path) -> dict[str, NDArray[np.uint16]]:
    """Map each tensor's bits. numpy has no bfloat16, so the safetensors package cannot do this."""
    content = np.memmap(path, np.uint8, "r")
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header = json.loads(content[8:start].tobytes())
    header.pop("__metadata__", None)
    tensors = {}
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} in {path} is {entry['dtype']}, not BF16")
        first, last = entry["data_offsets"]
        piece = np.asarray(content[start + first : start + last])
        tensors[name] = piece.view(np.uint16).reshape(entry["shape"])
    return tensors


def _interleave(bits: NDArray[np.uint16], heads: int) -> NDArray[np.uint16]:
    """Transformers rotates the two halves of a head, and llama.cpp its neighbouring rows."""
    return bits.reshape(heads, 2, -1, bits.shape[1]).swapaxes(1, 2).reshape(bits.shape)


def _widen(bits: NDArray[np.uint16]) -> NDArray[np.float32]:
    return (bits.astype(np.uint32) << 16).view(np.float32)


def _quantize(bits: NDArray[np.uint16]) -> NDArray[Any]:
    starts = range(0, len(bits), _ROWS_AT_ONCE)
    return np.concatenate([gguf.quantize(_widen(bits[i : i + _ROWS_AT_ONCE]), _Q8) for i in starts])
