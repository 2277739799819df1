"""What each service refuses, beyond the shapes that its SDK's types describe."""

import json
import re
from itertools import pairwise

NAME = r"[A-Za-z0-9_-]{1,64}"


def _unique(values):
    assert len(set(values)) == len(values), f"repeated: {values}"


def chat(body, id_pattern=r".{1,40}"):
    waiting, ids = [], []
    for message in body["messages"]:
        assert "content" in message
        if message["role"] == "tool":
            assert message["tool_call_id"] in waiting, "a result without a call"
            waiting.remove(message["tool_call_id"])
            continue
        assert not waiting, "a call without a result"
        assert message["content"] or message.get("tool_calls"), "an empty message"
        for call in message.get("tool_calls", ()):
            assert re.fullmatch(id_pattern, call["id"]), "a bad id"
            assert re.fullmatch(NAME, call["function"]["name"]), "a bad name"
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            waiting.append(call["id"])
        ids += waiting
    assert not waiting, "a call without a result"
    _unique(ids)
    assert body.get("tools") or not {"tools", "tool_choice"} & body.keys()
    assert all(re.fullmatch(NAME, tool["function"]["name"]) for tool in body.get("tools", ()))


def mistral(body):
    chat(body, r"[A-Za-z0-9]{9}")
    roles = [message["role"] for message in body["messages"]]
    refused = {("tool", "user"), ("tool", "system"), ("assistant", "system")}
    assert not refused & set(pairwise(roles)), "roles out of order"
    assert roles[-1] in ("user", "tool"), "the last message is the assistant's"
    assert "stream_options" not in body


def deepseek(body):
    chat(body)
    if (body.get("thinking") or {}).get("type") != "disabled":
        assert all("reasoning_content" in m for m in body["messages"] if m.get("tool_calls"))


def responses(body):
    assert body["store"] is False
    waiting, ids, items = [], [], body["input"]
    for item, following in pairwise([*items, {"role": "user"}]):
        kind = item.get("type", "message")
        if kind == "function_call":
            assert 0 < len(item["call_id"]) <= 64, "a bad id"
            assert re.fullmatch(NAME, item["name"]), "a bad name"
            assert isinstance(json.loads(item["arguments"]), dict)
            waiting.append(item["call_id"])
            ids.append(item["call_id"])
        elif kind == "function_call_output":
            assert item["call_id"] in waiting, "a result without a call"
            waiting.remove(item["call_id"])
        elif kind == "reasoning":
            assert item["encrypted_content"] not in (None, "", "partial")
            assert following.get("role", "assistant") == "assistant", "reasoning that led nowhere"
        else:
            assert item["content"], "an empty message"
            assert item["role"] == "assistant" or not waiting, "a call without a result"
    assert not waiting, "a call without a result"
    _unique(ids)
    assert all(re.fullmatch(NAME, tool["name"]) for tool in body.get("tools", ()))


def messages(body):
    roles = [message["role"] for message in body["messages"]]
    assert roles == ["user", *["assistant", "user"] * (len(roles) // 2)], "roles out of order"
    waiting, ids = [], []
    for message in body["messages"]:
        blocks = message["content"]
        assert blocks, "an empty message"
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        assert sorted(answered) == sorted(waiting), "a call without a result"
        assert all(block["type"] == "tool_result" for block in blocks[: len(answered)])
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        ids += waiting
        for block in [*blocks, *[b for each in blocks for b in each.get("content", ())]]:
            assert block["type"] != "text" or block["text"].strip(), "blank text"
            assert block["type"] != "thinking" or block["signature"], "unsigned thinking"
            assert block["type"] != "tool_use" or re.fullmatch(NAME, block["name"]), "a bad name"
            assert block["type"] not in ("image", "document") or message["role"] == "user"
    assert all(re.fullmatch(r"[A-Za-z0-9_-]+", id) for id in ids), "a bad id"
    _unique(ids)
    assert body.get("tools") or not (ids or "tool_choice" in body), "calls without tools"
    assert all(block["text"].strip() for block in body.get("system", ()))
    for tool in body.get("tools", ()):
        assert re.fullmatch(NAME, tool["name"]), "a bad name"
        if "type" not in tool:  # it is not one of the server's own
            assert tool["input_schema"]["type"] == "object"
            assert not {"anyOf", "oneOf", "allOf"} & tool["input_schema"].keys()


def gemini(body):
    contents, waiting = body["contents"], []
    assert contents[0]["role"] == contents[-1]["role"] == "user", "roles out of order"
    for before, content in pairwise([{"role": None}, *contents]):
        parts = content["parts"]
        assert parts, "an empty message"
        results = [part["functionResponse"] for part in parts if "functionResponse" in part]
        assert [(r.get("id"), r["name"]) for r in results] == waiting, "a call without a result"
        assert len(results) in (0, len(parts))
        assert all(isinstance(result["response"], dict) for result in results)
        assert all(part.get("text") != "" or "thoughtSignature" in part for part in parts)
        calls = [part for part in parts if "functionCall" in part]
        if calls:
            assert before["role"] == "user", "roles out of order"
            assert calls[0].get("thoughtSignature"), "an unsigned call"
        waiting = [(c["functionCall"].get("id"), c["functionCall"]["name"]) for c in calls]
        assert all(re.fullmatch(r"[A-Za-z_][\w.:-]{0,127}", n, re.A) for _, n in waiting), (
            "a bad name"
        )
    assert body.get("tools") or "toolConfig" not in body


def ollama(body):
    assert isinstance(body["stream"], bool)
    waiting = []
    for message in body["messages"]:
        assert isinstance(message["content"], str)
        if message["role"] == "tool":
            assert waiting and message["tool_name"] == waiting.pop(0), "a result without a call"
            continue
        assert not waiting, "a call without a result"
        assert message["content"] or message.keys() & {"tool_calls", "images"}, "an empty message"
        functions = [call["function"] for call in message.get("tool_calls", ())]
        assert all(isinstance(function["arguments"], dict) for function in functions)
        waiting = [function["name"] for function in functions]
    assert not waiting, "a call without a result"
