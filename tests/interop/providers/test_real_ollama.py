"""The same model behind a real Ollama server."""

import contextlib
import math
import os
import signal
import subprocess
import time

import httpx
import pytest

from koog import Attachment, LLMParams, Message, Prompt, errors
from koog_ollama import OllamaClient
from support.local_model import gguf_path
from support.programs import free_port, need
from support.tool_round import complete_a_tool_round, give_a_typed_answer

PARAMS = LLMParams(temperature=0, max_tokens=80)
MODELFILE = '''FROM {path}
PARAMETER num_ctx 1024
PARAMETER stop <|im_end|>
TEMPLATE """<|im_start|>system
{{ if .System }}{{ .System }}{{ else }}You are a helpful assistant.{{ end }}
{{- if .Tools }}

You can call these functions:
<tools>{{ json .Tools }}</tools>

To call them, reply with exactly this form and nothing else:
<tool_call>[
{"name": "function_name", "arguments": {"parameter": "value"}}
]</tool_call>
{{- end }}<|im_end|>
{{ range .Messages }}
{{- if eq .Role "tool" }}<|im_start|>user
The function returned: {{ .Content }}
Now answer my question in one plain sentence using this result. Do not call a function.<|im_end|>
{{ else if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}
{{- if .ToolCalls }}<tool_call>[
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}]</tool_call>{{ end }}<|im_end|>
{{ end }}
{{- end }}<|im_start|>assistant
"""
'''


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    ollama, address = need("ollama"), f"127.0.0.1:{free_port()}"
    home = tmp_path_factory.mktemp("ollama")
    (home / "Modelfile").write_text(MODELFILE.replace("{path}", str(gguf_path())))
    settings = {"HOME": str(home), "OLLAMA_MODELS": str(home / "models"), "OLLAMA_HOST": address}
    env = os.environ | settings | {"OLLAMA_NO_CLOUD": "1"}
    server = subprocess.Popen([ollama, "serve"], env=env, start_new_session=True)
    try:
        for _ in range(600):
            with contextlib.suppress(httpx.TransportError):
                httpx.get(f"http://{address}", trust_env=False)
                break
            time.sleep(0.1)
        subprocess.run([ollama, "create", "smollm2"], env=env, cwd=home, check=True)
        yield f"http://{address}"
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
        for blob in home.glob("models/blobs/*"):  # pytest keeps old folders, and these are large
            blob.unlink()


@pytest.fixture
async def client(url):
    async with OllamaClient(base_url=url) as client:
        yield client


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
async def test_a_tool_round(client, stream):
    await complete_a_tool_round(client, "ollama:smollm2", stream=stream, params=PARAMS)


async def test_a_typed_answer(client):
    await give_a_typed_answer(client, "ollama:smollm2", params=PARAMS)


async def test_the_installed_models(client):
    [model] = await client.models()
    assert (model.id, model.context_length) == ("smollm2:latest", 1024)
    assert model.supports("tools") and not model.supports("vision")


async def test_a_cut_off_reply_says_so(client):
    prompt = Prompt([Message.user("Count to fifty.")], LLMParams(temperature=0, max_tokens=2))
    reply = await client.execute(prompt, client.model("smollm2"))
    assert (reply.finish_reason, reply.usage.output_tokens) == ("length", 2)


async def test_a_long_conversation_is_not_cut_in_silence(client):
    messages = [Message.user("word " * 2000), Message.assistant("Yes."), Message.user("Hello?")]
    with pytest.raises(errors.ContextOverflow, match="num_ctx"):
        await client.execute(Prompt(messages, PARAMS), client.model("smollm2"))
    with pytest.raises(errors.ContextOverflow):
        await anext(client.stream(Prompt(messages, PARAMS), client.model("smollm2")))


async def test_an_image_is_not_dropped_in_silence(client):
    prompt = Prompt([Message.user("What is this?", Attachment("image/png", b"png"))])
    with pytest.raises(errors.UnsupportedError, match="image/png"):
        await client.execute(prompt, client.model("smollm2"))


async def test_embeddings(client):
    cat, tax, again = await client.embed(["a cat", "tax law", "a cat"], client.model("smollm2"))
    assert len(cat) == 2048
    assert math.dist(cat, again) < math.dist(cat, tax) / 10


async def test_a_missing_model(client):
    with pytest.raises(errors.ProviderError, match="ollama pull"):
        await client.execute(Prompt([Message.user("Hello?")]), client.model("absent"))
