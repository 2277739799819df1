"""The chat models that have a short name."""

from pathlib import Path

REPOSITORIES = {
    "smollm2-1.7b": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "smollm2-360m": "HuggingFaceTB/SmolLM2-360M-Instruct",
    "smollm2-135m": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
TRAINED_CONTEXT = 8192
MAX_OUTPUT = 1024


def chat_template() -> str:
    return Path(__file__).with_name("smollm2.jinja").read_text("utf-8")
