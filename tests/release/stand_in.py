"""A stand-in for OpenAI's Chat Completions, embeddings and moderation, on loopback.

It calls the first tool once, with arguments made up from its schema, and then answers.
"""

import json
import zlib
from http.server import BaseHTTPRequestHandler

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


def completion(body):
    message = {"role": "assistant", **reply_to(body)}
    choice = {
        "delta" if body.get("stream") else "message": message,
        "finish_reason": "tool_calls" if "tool_calls" in message else "stop",
    }
    choices = [{"index": n, **choice} for n in range(body.get("n", 1))]
    return {"choices": choices, "usage": {"prompt_tokens": 100, "completion_tokens": 10}}


ROUTES = {
    "/v1/chat/completions": completion,
    "/v1/embeddings": lambda body: {
        "data": [{"index": n, "embedding": embedding(t)} for n, t in enumerate(body["input"])]
    },
    "/v1/moderations": lambda body: {
        "results": [{"flagged": False, "categories": {}, "category_scores": {}}]
    },
}


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path not in ROUTES:
            self.send_error(404)
            return
        reply = json.dumps(ROUTES[self.path](body))
        media_type = "application/json"
        if body.get("stream"):
            reply = f"data: {reply}\n\ndata: [DONE]\n\n"
            media_type = "text/event-stream"
        self.send_response(200)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *_):
        pass
