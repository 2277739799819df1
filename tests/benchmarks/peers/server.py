"""A Chat Completions server on loopback. It prints its port.

The model's name is the script: `S-W-D` asks for S tool calls, one at a time, and then answers. A
streamed answer is W words in one write, and each reply waits D milliseconds.
"""

import asyncio
import itertools
import json
import re
from contextlib import closing, suppress

USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
numbers = itertools.count()


def envelope(model, kind, choices, **more):
    head = {"id": f"chatcmpl-{next(numbers)}", "object": kind, "created": 1_800_000_000}
    return json.dumps({**head, "model": model, "choices": choices, **more})


def whole(model, calls_left):
    message, reason = {"role": "assistant", "content": "done"}, "stop"
    if calls_left:
        function = {"name": "add", "arguments": '{"a": 1, "b": 2}'}
        calls = [{"id": f"call_{next(numbers)}", "type": "function", "function": function}]
        message, reason = {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"
    choice = {"index": 0, "message": message, "finish_reason": reason}
    body = envelope(model, "chat.completion", [choice], usage=USAGE)
    return f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n{body}"


def streamed(model, words):
    def frame(delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return envelope(model, "chat.completion.chunk", [choice])

    frames = [frame({"role": "assistant", "content": ""}), *[frame({"content": "tok "})] * words]
    frames += [
        frame({}, "stop"),
        envelope(model, "chat.completion.chunk", [], usage=USAGE),
        "[DONE]",
    ]
    chunks = "".join(f"{len(each) + 8:x}\r\ndata: {each}\n\n\r\n" for each in frames)
    return f"content-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n{chunks}0\r\n\r\n"


async def talk(reader, writer):
    with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            size = re.search(rb"(?i)content-length: *(\d+)", await reader.readuntil(b"\r\n\r\n"))
            request = json.loads(await reader.readexactly(int(size[1])))
            model = request["model"]
            steps, words, delay = map(int, model.split("-"))
            done = sum(message["role"] == "tool" for message in request["messages"])
            await asyncio.sleep(delay / 1000)
            reply = streamed(model, words) if request.get("stream") else whole(model, steps - done)
            writer.write(f"HTTP/1.1 200 OK\r\n{reply}".encode())


async def main():
    server = await asyncio.start_server(talk, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
