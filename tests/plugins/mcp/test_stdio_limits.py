"""On stdio, a message past a limit is refused by its id, and the server goes on."""

import json
import subprocess
import sys

import pytest

SERVER = """
import asyncio, koog_mcp

def count(items: list) -> int:
    return len(items)

asyncio.run(koog_mcp.McpServer([count]).serve())
"""
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}}


@pytest.fixture(scope="module")
def exchange():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SERVER], **pipes) as process:

        def exchange(line):
            process.stdin.write(line.encode() + b"\r\n")
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        try:
            params = {**HELLO, "clientInfo": {"name": "test", "version": "1"}}
            exchange(
                json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
            )
            yield exchange
        finally:
            process.kill()


def request(items, id=7, is_id_last=False):
    body = f'"method":"tools/call","params":{{"name":"count","arguments":{{"items":{items}}}}}'
    envelope = f'"jsonrpc": "2.0", "id": {json.dumps(id)}'
    return f"{{{body},{envelope}}}" if is_id_last else f"{{{envelope},{body}}}"


TOO_MUCH = {
    "lists": (lambda: "[" + "[]," * 200_000 + "[]]", "over 250,000 JSON values"),
    "numbers": (lambda: "[" + "0," * 250_000 + "0]", "over 250,000 JSON values"),
    "texts": (lambda: "[" + '",",' * 600_000 + "0]", "over 250,000 JSON values"),
    "nesting": (lambda: '[{"id":1,"a":' * 450 + "0" + "}]" * 450, "more than 128 levels"),
    "bytes": (lambda: '["' + "x" * 33 * 2**20 + '"]', "over 33,554,432 bytes"),
}


@pytest.mark.parametrize("case", TOO_MUCH)
@pytest.mark.parametrize(("id", "is_id_last"), [(7, False), ("call-7", True)])
def test_too_much_is_refused(exchange, case, id, is_id_last):
    items, problem = TOO_MUCH[case]
    refusal = exchange(request(items(), id, is_id_last))
    assert refusal["id"] == id and problem in refusal["error"]["message"]
    assert exchange(request("[1]"))["result"]["content"][0]["text"] == "1"


def test_punctuation_in_a_text_is_not_counted(exchange):
    items = json.dumps(["\\", '"[{,\\"' * 300_000])
    assert exchange(request(items))["result"]["content"][0]["text"] == "2"
