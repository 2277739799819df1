"""How each service words a reply: the server's side of every wire format."""

import json
import re

from koog import ToolCall
from koog.prompt import Citation, Reasoning, Text


def _event(data, named=False, end="\n\n"):
    head = f"event: {data['type']}\n" if named else ""
    return f"{head}data: {json.dumps(data, ensure_ascii=False)}{end}".encode()


def _words(text):
    return re.findall(r"\S+\s*|\s+", text)


def _arguments(call):
    """A call with a `problem` stands for one that was cut off."""
    return '{"text":"Dear' if call.problem else json.dumps(call.arguments, ensure_ascii=False)


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _signature(part):
    return part.provider_data.data["signature"]


def _thoughts(reply):
    return [part for part in reply.parts if isinstance(part, Reasoning)]


def _annotation(source):
    place = {"start_index": source.start, "end_index": source.end}
    return {"url": source.url, "title": source.title, **place}


def _passages(reply):
    """The parts, with the text cut before the passage that is cited. That passage ends it."""
    for part in reply.parts:
        if isinstance(part, Text) and reply.citations:
            [source] = reply.citations
            if source.start:
                yield Text(part.text[: source.start]), None
            yield Text(part.text[source.start :]), source
        elif not isinstance(part, Citation):
            yield part, None


class Chat:
    def reasoning(self, thought):
        return {"reasoning_content": thought.text}

    def encode_reply(self, reply):
        message = {"role": "assistant", self._field(reply): reply.text or None}
        message |= self._annotations(reply)
        for thought in _thoughts(reply):
            message |= self.reasoning(thought)
        if reply.tool_calls:
            message["tool_calls"] = [self._call(c, _arguments(c)) for c in reply.tool_calls]
        choice = {"index": 0, "message": message, "finish_reason": self._reason(reply)}
        return {"choices": [choice], "usage": self._usage(reply.usage)}

    def encode_stream(self, reply):
        deltas = [{"role": "assistant"}, *map(self.reasoning, _thoughts(reply))]
        deltas += [{self._field(reply): word} for word in _words(reply.text)]
        deltas += [self._annotations(reply)] if reply.citations else []
        for index, call in enumerate(reply.tool_calls):
            first, second = _halves(_arguments(call))
            deltas.append({"tool_calls": [{"index": index, **self._call(call, first)}]})
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": second}}]})
        so_far = {"prompt_tokens": reply.usage.input_tokens, "completion_tokens": 1}
        frames = [{"choices": [{"index": 0, "delta": each}], "usage": so_far} for each in deltas]
        frames.append(
            {"choices": [{"index": 0, "delta": {}, "finish_reason": self._reason(reply)}]}
        )
        frames.append({"choices": [], "usage": self._usage(reply.usage)})
        return [*map(_event, frames), b"data: [DONE]\n\n"]

    def encode_stream_error(self):
        return _event({"error": {"message": "Overloaded", "type": "server_error"}})

    def tool_names(self, request):
        return [tool["function"]["name"] for tool in request["tools"]]

    def _annotations(self, reply):
        notes = [{"type": "url_citation", "url_citation": _annotation(c)} for c in reply.citations]
        return {"annotations": notes} if notes else {}

    def _field(self, reply):
        return "refusal" if reply.finish_reason == "refusal" else "content"

    def _reason(self, reply):
        return reply.finish_reason.replace("refusal", "stop")

    def _call(self, call, arguments):
        function = {"name": call.tool, "arguments": arguments}
        return {"id": call.id, "type": "function", "function": function}

    def _usage(self, usage):
        return {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "prompt_tokens_details": {"cached_tokens": usage.cached_input_tokens},
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        }


class OpenRouter(Chat):
    signs_reasoning = True

    def reasoning(self, thought):
        detail = {"type": "reasoning.text", "text": thought.text, "signature": _signature(thought)}
        return {"reasoning": thought.text, "reasoning_details": [detail | {"index": 0}]}


class Mistral(Chat):
    finish_reasons = ("length",)
    usage_details = ("cached_input_tokens",)

    def reasoning(self, thought):
        chunk = {"type": "thinking", "thinking": [{"type": "text", "text": thought.text}]}
        return {"content": [chunk]}

    def encode_reply(self, reply):
        whole = super().encode_reply(reply)
        if _thoughts(reply) and reply.text:
            whole["choices"][0]["message"]["content"].append({"type": "text", "text": reply.text})
        return whole


class Responses:
    signs_reasoning = True

    def encode_reply(self, reply):
        usage = reply.usage
        cut = {"length": "max_output_tokens", "content_filter": "content_filter"}
        reason = cut.get(reply.finish_reason)
        return {
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "output": [self._item(reply, at, part) for at, part in enumerate(self._parts(reply))],
            "usage": {
                "input_tokens": usage.input_tokens,
                "output_tokens": usage.output_tokens,
                "input_tokens_details": {"cached_tokens": usage.cached_input_tokens},
                "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
            },
        }

    def encode_stream(self, reply):
        whole = self.encode_reply(reply)
        events = [("created", {"response": {"status": "in_progress", "output": []}})]
        for at, (part, item) in enumerate(zip(self._parts(reply), whole["output"], strict=True)):
            if isinstance(part, ToolCall):
                blank, kind = {"arguments": ""}, "function_call_arguments"
                pieces = _halves(item["arguments"])
            elif isinstance(part, Text):
                blank, kind, pieces = {"content": []}, item["content"][0]["type"], _words(part.text)
            else:
                blank = {"summary": [], "encrypted_content": "partial"}
                kind, pieces = "reasoning_summary_text", _words(part.text)
            where = {"output_index": at, "item_id": item["id"]}
            events.append(("output_item.added", {"output_index": at, "item": item | blank}))
            events += [(f"{kind}.delta", {**where, "delta": piece}) for piece in pieces]
            events.append(("output_item.done", {"output_index": at, "item": item}))
        events.append((whole["status"], {"response": whole}))
        return [_event({"type": f"response.{kind}", **rest}, True) for kind, rest in events]

    def encode_stream_error(self):
        return _event({"type": "error", "code": "server_error", "message": "Overloaded"}, True)

    def tool_names(self, request):
        return [tool["name"] for tool in request["tools"]]

    def _parts(self, reply):
        return [part for part in reply.parts if not isinstance(part, Citation)]

    def _item(self, reply, at, part):
        if isinstance(part, ToolCall):
            call = {"call_id": part.id, "name": part.tool, "arguments": _arguments(part)}
            return {"type": "function_call", "id": f"fc_{at}", **call}
        if isinstance(part, Reasoning):
            summary = [{"type": "summary_text", "text": part.text}] if part.text else []
            state = {"summary": summary, "encrypted_content": _signature(part)}
            return {"type": "reasoning", "id": f"rs_{at}", **state}
        notes = [{"type": "url_citation", **_annotation(each)} for each in reply.citations]
        content = {"type": "output_text", "text": part.text, "annotations": notes}
        if reply.finish_reason == "refusal":
            content = {"type": "refusal", "refusal": part.text}
        message = {"role": "assistant", "status": "completed", "content": [content]}
        return {"type": "message", "id": f"msg_{at}", **message}


class Messages:
    signs_reasoning = True
    finish_reasons = ("length", "refusal")
    usage_details = ("cached_input_tokens", "cache_write_tokens", "reasoning_tokens")

    def encode_reply(self, reply):
        usage = reply.usage
        reasons = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}
        return {
            "content": [self._block(*each) for each in _passages(reply)],
            "stop_reason": reasons.get(reply.finish_reason, reply.finish_reason),
            "usage": {
                "input_tokens": usage.uncached_input_tokens - usage.cache_write_tokens,
                "cache_read_input_tokens": usage.cached_input_tokens,
                "cache_creation_input_tokens": usage.cache_write_tokens,
                "output_tokens": usage.output_tokens,
                "output_tokens_details": {"thinking_tokens": usage.reasoning_tokens},
            },
        }

    def encode_stream(self, reply):
        whole = self.encode_reply(reply)
        usage = whole["usage"]
        events = [("message_start", {"message": {"usage": usage | {"output_tokens": 1}}})]
        events.append(("ping", {}))
        for index, (part, source) in enumerate(_passages(reply)):
            block = self._block(part, source)
            kind = block["type"]
            if kind == "tool_use":
                start = block | {"input": {}}
                pieces = _halves(_arguments(part)) if part.arguments or part.problem else [""]
                deltas = [{"type": "input_json_delta", "partial_json": each} for each in pieces]
            else:
                start = {"type": kind, kind: ""}
                deltas = [{"type": f"{kind}_delta", kind: word} for word in _words(part.text)]
            if source:
                deltas.append({"type": "citations_delta", "citation": block["citations"][0]})
            if kind == "thinking":
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            events.append(("content_block_start", {"index": index, "content_block": start}))
            events += [("content_block_delta", {"index": index, "delta": each}) for each in deltas]
            events.append(("content_block_stop", {"index": index}))
        total = {"output_tokens": usage["output_tokens"], "input_tokens": None}
        events.append(("message_delta", {"delta": {"stop_reason": whole["stop_reason"]}}))
        events[-1][1]["usage"] = total
        events.append(("message_stop", {}))
        return [_event({"type": kind, **rest}, True) for kind, rest in events]

    def encode_stream_error(self):
        error = {"type": "overloaded_error", "message": "Overloaded"}
        return _event({"type": "error", "error": error}, True)

    def tool_names(self, request):
        return [tool["name"] for tool in request["tools"]]

    def _block(self, part, source):
        if isinstance(part, ToolCall):
            return {"type": "tool_use", "id": part.id, "name": part.tool, "input": part.arguments}
        if isinstance(part, Reasoning):
            return {"type": "thinking", "thinking": part.text, "signature": _signature(part)}
        if source is None:
            return {"type": "text", "text": part.text}
        cited = {"url": source.url, "title": source.title, "cited_text": source.quote}
        cited |= {"type": "web_search_result_location", "encrypted_index": "aW5kZXg="}
        return {"type": "text", "text": part.text, "citations": [cited]}


class Gemini:
    signs_reasoning = True
    finish_reasons = ("length", "content_filter")

    def encode_reply(self, reply):
        return self._frame(reply, self._parts(reply, lambda text: [text]), last=True)

    def encode_stream(self, reply):
        frames = [self._frame(reply, [part]) for part in self._parts(reply, _words)]
        frames.append(self._frame(reply, [{"text": ""}], last=True))
        return [_event(frame, end="\r\n\r\n") for frame in frames]

    def encode_stream_error(self):
        return _event({"error": {"code": 503, "message": "Overloaded", "status": "UNAVAILABLE"}})

    def tool_names(self, request):
        return [tool["name"] for tool in request["tools"][0]["functionDeclarations"]]

    def _parts(self, reply, split):
        """The signature rides on the first call, or else on an empty text at the end."""
        thoughts = _thoughts(reply)
        parts = [{"text": piece, "thought": True} for t in thoughts for piece in split(t.text)]
        parts += [{"text": piece} for piece in split(reply.text) if piece]
        calls = [{"functionCall": {"name": c.tool, "args": c.arguments}} for c in reply.tool_calls]
        if thoughts:
            calls = calls or [{"text": ""}]
            calls[0]["thoughtSignature"] = _signature(thoughts[0])
        return parts + calls

    def _grounding(self, text, source):
        start, end = (len(text[:at].encode()) for at in (source.start, source.end))
        segment = {"startIndex": start, "endIndex": end, "text": text[source.start : source.end]}
        return {
            "groundingChunks": [{"web": {"uri": source.url, "title": source.title}}],
            "groundingSupports": [{"segment": segment, "groundingChunkIndices": [0]}],
        }

    def _frame(self, reply, parts, last=False):
        usage, candidate = reply.usage, {"content": {"role": "model", "parts": parts}}
        if last:
            reasons = {"length": "MAX_TOKENS", "content_filter": "SAFETY"}
            candidate["finishReason"] = reasons.get(reply.finish_reason, "STOP")
            for source in reply.citations:
                candidate["groundingMetadata"] = self._grounding(reply.text, source)
        counts = {
            "promptTokenCount": usage.input_tokens,
            "cachedContentTokenCount": usage.cached_input_tokens,
            "candidatesTokenCount": usage.output_tokens - usage.reasoning_tokens if last else 1,
            "thoughtsTokenCount": usage.reasoning_tokens,
        }
        return {"candidates": [candidate], "usageMetadata": counts}


class Ollama:
    stream_type = "application/x-ndjson"
    finish_reasons = ("length",)
    usage_details = ()

    def encode_reply(self, reply):
        thinking = "".join(thought.text for thought in _thoughts(reply))
        calls = [self._call(call) for call in reply.tool_calls]
        return self._line(reply, content=reply.text, thinking=thinking, tool_calls=calls)

    def encode_stream(self, reply):
        lines = [self._line(thinking=thought.text) for thought in _thoughts(reply)]
        lines += [self._line(content=word) for word in _words(reply.text)]
        lines += [self._line(tool_calls=[self._call(call)]) for call in reply.tool_calls]
        lines.append(self._line(reply))
        return [json.dumps(line, ensure_ascii=False).encode() + b"\n" for line in lines]

    def encode_stream_error(self):
        return b'{"error":"an error was encountered while running the model"}\n'

    def tool_names(self, request):
        return [tool["function"]["name"] for tool in request["tools"]]

    def _call(self, call):
        return {"function": {"name": call.tool, "arguments": call.arguments}}

    def _line(self, finished=None, **fields):
        line = {"message": {"role": "assistant", "content": "", **fields}, "done": bool(finished)}
        if finished:
            line["done_reason"] = finished.finish_reason.replace("tool_calls", "stop")
            line["prompt_eval_count"] = finished.usage.input_tokens
            line["eval_count"] = finished.usage.output_tokens
        return line
