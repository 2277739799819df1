"""Request bodies, checked against the types of each vendor's own SDK.

The SDKs are slow to import, so each is loaded when it is first needed.
"""

import json

from support import sdk_types

_passed = set()


def chat(body):
    from openai.types.chat import CompletionCreateParams

    # A compatible server that sends its reasoning gets it back. OpenAI's own sends none.
    turns = [
        _without(m, "reasoning_content") if m.get("reasoning_content") else m
        for m in body["messages"]
    ]
    _check(body | {"messages": turns}, "messages", CompletionCreateParams)


def extended_chat(body):
    """Chat Completions, less the fields that other vendors add to it."""
    added = "reasoning_content", "reasoning", "reasoning_details"
    chat(_without(body, "usage") | {"messages": [_without(m, *added) for m in body["messages"]]})


def responses(body):
    from openai.types.responses import ResponseCreateParams

    _check(body, "input", ResponseCreateParams)


def messages(body):
    from anthropic.types import MessageCreateParams

    _check(body, "messages", MessageCreateParams)


def messages_on_vertex(body):
    """The model is in the address, and the version in the body."""
    assert "model" not in body
    assert body["anthropic_version"]
    messages(_without(body, "anthropic_version") | {"model": "m"})


def mistral(body):
    from mistralai.client.models import ChatCompletionRequest

    _survives(body, ChatCompletionRequest)


def gemini(body):
    from google.genai import types

    lists = {"contents": types.Content, "tools": types.Tool, "safetySettings": types.SafetySetting}
    single = {
        "systemInstruction": types.Content,
        "toolConfig": types.ToolConfig,
        "generationConfig": types.GenerationConfig,
    }
    assert body["contents"]
    assert body.keys() <= lists.keys() | single.keys()
    for key, value in body.items():
        for each in value if key in lists else [value]:
            _survives(each, (lists | single)[key])


def ollama(body):
    from ollama._types import ChatRequest, Message, Options

    # The server has `truncate` and the SDK does not. The interop tests show that it works.
    rest = _without(body, "truncate", "tools")
    tools = json.loads(json.dumps(body.get("tools", [])))
    for tool in tools:  # a schema has more keywords than the SDK names
        ChatRequest(model="m", tools=[tool])
        tool["function"]["parameters"] = {"type": tool["function"]["parameters"]["type"]}
    _survives(rest | {"tools": tools}, ChatRequest)
    _survives(body["options"], Options)
    for message in body["messages"]:
        assert message["role"] in ("system", "user", "assistant", "tool")
        images = [{"value": image} for image in message.get("images", ())]
        assert [image.model_dump() for image in Message(role="user", images=images).images] == (
            message.get("images", [])
        )
        _survives(_without(message, "images"), Message)


def _check(body, turns, hint):
    """Check each turn once, since a conversation sends the same ones again and again."""
    new = {(id(hint), json.dumps(turn)): turn for turn in body[turns]}
    sdk_types.check(body | {turns: [new[key] for key in new.keys() - _passed]}, hint)
    _passed.update(new)


def _without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


def _survives(value, model):
    """Pydantic models ignore unknown keys and convert types, so compare with what comes back."""
    parsed = model.model_validate_json(json.dumps(value))
    _same(value, json.loads(parsed.model_dump_json(by_alias=True)), "$")


def _same(ours, theirs, path):
    if isinstance(ours, dict):
        for key, value in ours.items():
            assert key in theirs or value is None, f"{path} has no {key!r}"
            _same(value, theirs.get(key), f"{path}.{key}")
    elif isinstance(ours, list):
        for at, pair in enumerate(zip(ours, theirs, strict=True)):
            _same(*pair, f"{path}[{at}]")
    elif isinstance(ours, str) and isinstance(theirs, str):  # bytes come back in URL-safe base64
        assert theirs in (ours, ours.replace("+", "-").replace("/", "_")), path
    else:
        assert ours == theirs, path
