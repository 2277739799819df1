"""A stand-in for OpenAI, so that the manual's examples run as they are written.

It calls the first tool once, with arguments made up from its schema, and then answers.
"""

import json
import zlib

from support.wire import Reply, sse

TEXTS = {"date": "2026-01-02", "date-time": "2026-01-02T03:04:05Z", "uuid": "0" * 32}


def made_up(schema, root):
    if "$ref" in schema:
        return made_up(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return made_up(schema["anyOf"][0], root)
    match schema.get("type"):
        case "object":
            known = schema.get("properties", {})
            return {name: made_up(known[name], root) for name in schema.get("required", ())}
        case "array":
            return [made_up(schema.get("items", {}), root)] * max(schema.get("minItems", 1), 1)
        case "integer" | "number":
            return schema.get("minimum", 17)
        case "boolean":
            return True
        case "null":
            return None
    return TEXTS.get(schema.get("format"), "example")


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def reply_to(body):
    messages = body["messages"]
    if body.get("tools") and messages[-1]["role"] != "tool":
        function = body["tools"][0]["function"]
        arguments = json.dumps(made_up(function["parameters"], function["parameters"]))
        call = {"name": function["name"], "arguments": arguments}
        return {"tool_calls": [{"index": 0, "id": "", "type": "function", "function": call}]}
    for message in messages[-1], messages[0]:
        if stated := text_of(message).partition("JSON Schema:\n")[2]:
            schema = json.JSONDecoder().raw_decode(stated)[0]
            return {"content": json.dumps(made_up(schema, schema))}
    return {"content": f"An answer to: {text_of(messages[-1])[:300]}"}


def embedding(text):
    vector = [0.0] * 32
    for word in text.lower().split():
        vector[zlib.crc32(word.encode()) % 32] += 1
    return vector


def respond(request):
    body = request.json
    if request.path.endswith("/embeddings"):
        return {
            "data": [{"index": n, "embedding": embedding(t)} for n, t in enumerate(body["input"])]
        }
    if request.path.endswith("/moderations"):
        return {"results": [{"flagged": False, "categories": {}, "category_scores": {}}]}
    if not request.path.endswith("/chat/completions"):
        return Reply({"error": f"the stand-in does not serve {request.path}"}, 404)
    message = {"role": "assistant", **reply_to(body)}
    ending = {"finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    usage = {"prompt_tokens": len(request.content) // 4, "completion_tokens": 10}
    if body.get("stream"):
        return sse(
            {"choices": [{"index": 0, "delta": message, **ending}], "usage": usage}, "[DONE]"
        )
    choices = [{"index": n, "message": message, **ending} for n in range(body.get("n", 1))]
    return {"choices": choices, "usage": usage}
