"""A checkpoint in SmolLM2's layout with random weights, small enough to convert in a moment."""

import json

import numpy as np

WIDTH, HEADS = 64, 2


def write_checkpoint(folder):
    """Write its files, and return its weights by name."""
    shown = [*range(33, 127), *range(161, 173), *range(174, 256), *range(256, 324)]  # GPT-2's bytes
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    tokens = [*special, *map(chr, shown), "ab"]
    shapes = {"model.embed_tokens": (len(tokens), WIDTH), "model.norm": (WIDTH,)}
    for name in "input_layernorm", "post_attention_layernorm":
        shapes[f"model.layers.0.{name}"] = (WIDTH,)
    for name in *[f"self_attn.{x}" for x in "qkvo"], "mlp.gate", "mlp.up", "mlp.down":
        shapes[f"model.layers.0.{name}_proj"] = (WIDTH, WIDTH)

    random, weights, header, data = np.random.default_rng(0), {}, {}, b""
    for name, shape in shapes.items():
        weights[name] = random.integers(-64, 64, shape).astype(np.float32) / 64  # exact in bfloat16
        if name == "model.embed_tokens":
            weights[name][:3] = weights[name][97:] = 0  # so that it writes only ASCII
        bits = (weights[name].view(np.uint32) >> 16).astype(np.uint16).tobytes()
        span = [len(data), len(data := data + bits)]
        header[f"{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": span}
    head = json.dumps(header).encode()
    head += b" " * (-len(head) % 8)
    config = {
        "num_hidden_layers": 1,
        "max_position_embeddings": 8192,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": HEADS,
        "num_key_value_heads": HEADS,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    tokenizer = {
        "added_tokens": [{"content": token} for token in special],
        "model": {"vocab": {token: id for id, token in enumerate(tokens)}, "merges": ["a b"]},
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.safetensors").write_bytes(len(head).to_bytes(8, "little") + head + data)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return weights


def write_gguf(folder):
    """Write the checkpoint and its conversion, and return the path of that."""
    from koog_local._convert import convert
    from koog_local._models import chat_template

    write_checkpoint(folder)
    convert(folder, folder / "tiny.gguf", chat_template())
    return folder / "tiny.gguf"
