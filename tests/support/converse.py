"""Bedrock's Converse: the server's side of it, and what it refuses."""

import json
import re
import struct
from functools import cache
from zlib import crc32

from koog import ToolCall
from koog.prompt import Reasoning
from support.dialects import _arguments, _halves, _passages, _signature, _words

STREAM_TYPE = "application/vnd.amazon.eventstream"


def frame(name, payload, kind="event"):
    """One message of AWS's event stream."""
    headers = b""
    for key, value in (f":{kind}-type", name), (":message-type", kind):
        headers += struct.pack(f">B{len(key)}sBH", len(key), key.encode(), 7, len(value))
        headers += value.encode()
    body = json.dumps(payload, ensure_ascii=False).encode()
    message = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message += struct.pack(">I", crc32(message)) + headers + body
    return message + struct.pack(">I", crc32(message))


class Converse:
    stream_type = STREAM_TYPE
    signs_reasoning = True
    finish_reasons = ("length", "content_filter")
    usage_details = ("cached_input_tokens", "cache_write_tokens")

    def encode_reply(self, reply):
        usage = reply.usage
        reasons = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}
        content = [self._block(*each) for each in _passages(reply)]
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": reasons.get(reply.finish_reason, "guardrail_intervened"),
            "usage": {
                "inputTokens": usage.uncached_input_tokens - usage.cache_write_tokens,
                "cacheReadInputTokens": usage.cached_input_tokens,
                "cacheWriteInputTokens": usage.cache_write_tokens,
                "outputTokens": usage.output_tokens,
            },
        }

    def events(self, reply):
        whole = self.encode_reply(reply)
        yield "messageStart", {"role": "assistant"}
        for index, (part, source) in enumerate(_passages(reply)):
            at = {"contentBlockIndex": index}
            if isinstance(part, ToolCall):
                call = {"toolUseId": part.id, "name": part.tool}
                yield "contentBlockStart", at | {"start": {"toolUse": call}}
                deltas = [{"toolUse": {"input": piece}} for piece in _halves(_arguments(part))]
            elif isinstance(part, Reasoning):
                pieces = [
                    *[{"text": w} for w in _words(part.text)],
                    {"signature": _signature(part)},
                ]
                deltas = [{"reasoningContent": piece} for piece in pieces]
            else:
                deltas = [{"text": word} for word in _words(part.text)]
                deltas += [{"citation": self._citation(source)}] if source else []
            for delta in deltas:
                yield "contentBlockDelta", at | {"delta": delta}
            yield "contentBlockStop", at
        yield "messageStop", {"stopReason": whole["stopReason"]}
        yield "metadata", {"usage": whole["usage"]}

    def encode_stream(self, reply):
        return [frame(*event) for event in self.events(reply)]

    def encode_stream_error(self):
        return frame("serviceUnavailableException", {"message": "Overloaded"}, "exception")

    def tool_names(self, request):
        return [tool["toolSpec"]["name"] for tool in request["toolConfig"]["tools"]]

    def _citation(self, source):
        quoted = {"sourceContent": [{"text": source.quote}]} if source.quote else {}
        return {"title": source.title, "location": {"web": {"url": source.url}}, **quoted}

    def _block(self, part, source):
        if isinstance(part, ToolCall):
            return {"toolUse": {"toolUseId": part.id, "name": part.tool, "input": part.arguments}}
        if isinstance(part, Reasoning):
            thought = {"text": part.text, "signature": _signature(part)}
            return {"reasoningContent": {"reasoningText": thought}}
        if source:
            cited = {"content": [{"text": part.text}], "citations": [self._citation(source)]}
            return {"citationsContent": cited}
        return {"text": part.text}


@cache
def operation(name):
    from botocore.session import Session

    return Session().get_service_model("bedrock-runtime").operation_model(name)


def types(body):
    """botocore's own validation, and the enums, patterns and lengths that it leaves to AWS."""
    from botocore.validate import validate_parameters

    shape = operation("Converse").input_shape
    validate_parameters({"modelId": "m", **body}, shape)
    _check_limits(body, shape)


def _check_limits(value, shape):
    if shape.type_name == "structure" and not shape.is_document_type:
        for name, inner in value.items():
            _check_limits(inner, shape.members[name])
    elif shape.type_name == "list":
        for inner in value:
            _check_limits(inner, shape.member)
    elif shape.type_name == "string":
        assert value in shape.metadata.get("enum", [value]), f"{value!r} is no {shape.name}"
        assert len(value) <= shape.metadata.get("max", len(value)), f"a long {shape.name}"
        assert re.fullmatch(shape.metadata.get("pattern", "(?s).*"), value), f"a bad {shape.name}"


def rules(body, shares=()):
    """`shares` are the kinds of block that the model takes in one turn with results."""
    roles = [message["role"] for message in body["messages"]]
    assert roles == ["user", *["assistant", "user"] * (len(roles) // 2)], "roles out of order"
    waiting, ids, documents = [], [], []
    for message in body["messages"]:
        blocks = message["content"]
        kinds = {kind for block in blocks for kind in block}
        assert blocks, "an empty message"
        answered = [block["toolResult"]["toolUseId"] for block in blocks if "toolResult" in block]
        assert sorted(answered) == sorted(waiting), "a call without a result"
        assert not answered or kinds <= {"toolResult", "cachePoint", *shares}, "a crowded result"
        assert all(block["text"].strip() for block in blocks if "text" in block), "blank text"
        assert "document" not in kinds or "text" in kinds, "a document without text"
        assert message["role"] == "user" or not kinds & {"image", "document", "video"}
        waiting = [block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block]
        ids += waiting
        documents += [block["document"]["name"] for block in blocks if "document" in block]
    assert len(set(ids)) == len(ids), "a repeated id"
    assert len(set(documents)) == len(documents), "a repeated document name"
    assert "toolConfig" in body or not ids, "calls without tools"


def claudes_rules(body):
    rules(body, shares=("text", "image"))
