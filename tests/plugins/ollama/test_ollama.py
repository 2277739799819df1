import pytest

from koog import AIAgent, Attachment, LLModel, LLMParams, Message, Prompt, ToolDescriptor, errors
from koog_ollama import OllamaClient, OllamaParams
from support.providers import PROVIDERS
from support.wire import Reply

HI = Message.user("Hi.")
HELLO = {"message": {"role": "assistant", "content": "Hello.", "thinking": "Hm."}, "done": True}


@pytest.fixture
async def client(wire):
    async with OllamaClient(base_url=wire.url) as client:
        yield client


@pytest.fixture
def send(wire, client):
    async def send(params=None, *, model=None, tools=(), messages=(HI,)):
        wire.add(HELLO)
        await client.execute(
            Prompt(messages, params or LLMParams()), model or client.model("m"), tools
        )
        PROVIDERS["ollama"].check(wire.requests[-1].json)
        return wire.requests[-1].json

    return send


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8080", "http://127.0.0.1:8080"),
        ("[::]:1", "http://[::1]:1"),
        (' "gpu/llm" ', "http://gpu:11434/llm"),
        ("https://gpu.example/v1/", "https://gpu.example"),
    ],
)
def test_ollama_host(monkeypatch, host, url):
    monkeypatch.delenv("OLLAMA_BASE_URL", raising=False)
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert repr(OllamaClient()) == f"OllamaClient(base_url={url!r})"
    monkeypatch.setenv("OLLAMA_HOST", "gpu:port")
    with pytest.raises(errors.ConfigError, match="OLLAMA_HOST"):
        OllamaClient()


async def test_an_agent_needs_no_key_and_replays_its_thinking(wire, monkeypatch):
    monkeypatch.setenv("OLLAMA_BASE_URL", wire.url)
    wire.add(HELLO, HELLO)
    async with AIAgent(model="ollama:qwen3:8b") as agent:
        assert [await agent.run("Hi.", session="s") for _ in "12"] == ["Hello."] * 2
    request = wire.requests[1]
    assert (request.path, request.json["model"]) == ("/api/chat", "qwen3:8b")
    assert request.json["messages"][1] == HELLO["message"]


async def test_tuning(send):
    extra = {"options": {"num_gpu": 1}, "truncate": True}
    params = OllamaParams(think=False, keep_alive=0, max_tokens=9, additional_properties=extra)
    body = await send(params, model=LLModel("ollama", "m", context_length=8192))
    assert body["options"] == {"num_predict": 9, "num_ctx": 8192, "num_gpu": 1}
    assert (body["think"], body["keep_alive"], body["truncate"]) == (False, 0, True)
    with pytest.raises(errors.ConfigError, match="num_ctx"):
        OllamaParams(num_ctx="8k")


async def test_tool_choice(send):
    tools = [ToolDescriptor("t")]
    assert "tools" not in await send(LLMParams(tool_choice="none"), tools=tools)
    with pytest.warns(UserWarning, match="tool_choice"):
        assert (await send(LLMParams(tool_choice="required"), tools=tools))["tools"]


async def test_references_are_inlined_within_bounds(send):
    def pair(name):
        return {"type": "object", "properties": {key: {"$ref": f"#/$defs/{name}"} for key in "ab"}}

    schema = pair("T") | {"$defs": {"T": pair("T")}}
    [tool] = (await send(tools=[ToolDescriptor("t", "", schema)]))["tools"]
    assert tool["function"]["parameters"]["properties"]["a"] == pair("T")
    doubling = pair(0) | {"$defs": {str(n): pair(n + 1) for n in range(60)}}
    assert len(str(await send(tools=[ToolDescriptor("t", "", doubling)]))) < 50_000


async def test_an_image_goes_only_to_a_model_that_sees(wire, client):
    async def show(id, **source):
        message = Message.user(Attachment("image/png", **source))
        return await client.execute(Prompt([message]), client.model(id))

    wire.add({"capabilities": ["completion", "vision"]}, HELLO, Reply(b"", 404), HELLO)
    for id in "sees", "behind-a-proxy":
        await show(id, data=b"png")
        assert wire.requests[-1].json["messages"][0]["images"] == ["cG5n"]
    wire.add({"capabilities": ["completion"]})
    for id, source in ("blind", {"data": b"png"}), ("sees", {"url": "https://example.com/a"}):
        with pytest.raises(errors.UnsupportedError, match="image/png"):
            await show(id, **source)
    assert len(wire.requests) == 5


async def test_installed_models(wire, client):
    wire.add({"models": [{"model": "a:1"}, {"name": "b:1"}, {"model": "c:1"}]})
    wire.add({"capabilities": ["completion", "tools"], "parameters": 'stop "x"\nnum_ctx   8192'})
    wire.add({"capabilities": ["embedding"]}, {})
    chat, embedder, unknown = await client.models()
    assert (str(chat), chat.context_length) == ("ollama:a:1", 8192)
    assert chat.supports("tools") and not chat.supports("vision")
    assert (embedder.capabilities, unknown.capabilities) == ({"embed"}, None)


async def test_embeddings(wire, client):
    wire.responder = lambda request: {"embeddings": [[int(t)] for t in request.json["input"]]}
    texts, model = [str(n) for n in range(300)], client.model("e")
    assert await client.embed(texts, model) == [[n] for n in range(300)]
    assert [len(request.json["input"]) for request in wire.requests] == [256, 44]
    wire.add({"embeddings": [[]]})
    with pytest.raises(errors.ResponseError, match="not a list of numbers"):
        await client.embed(["1"], model)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply({"error": "model 'm' not found"}, 404), "ollama pull"),
        (Reply({"error": "the input length exceeds the context length"}, 400), "num_ctx"),
        (HELLO | {"done_reason": "load"}, "no messages"),
        (HELLO | {"message": {"content": 7}}, "OLLAMA_BASE_URL"),
    ],
)
async def test_errors_say_what_to_do(wire, client, reply, words):
    wire.add(reply)
    with pytest.raises(errors.ProviderError, match=words):
        await client.execute(Prompt([HI]), client.model("m"))
