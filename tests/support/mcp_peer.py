"""An MCP server written straight on the wire, so that it can misbehave as real ones do.

Run it as a script. Its argument is JSON: `pages` of tools by cursor, and a `log` file that gets a
line for each start and each call.
"""

import json
import os
import sys
import time


def command(**script):
    return [sys.executable, "-S", __file__, json.dumps(script)]


def definition(name, schema=None):
    return {"name": name, "description": f"The {name} tool.", "inputSchema": schema or OBJECT}


OBJECT = {"type": "object"}
TOOLS = [definition(name) for name in ("pid", "env", "reply", "die", "hang", "refuse")]


def text(value):
    return {"result": {"content": [{"type": "text", "text": value}]}}


def call(name, arguments):
    if name == "die":
        sys.exit("segmentation fault in die")
    if name == "hang":
        return None
    if name == "refuse":
        return {"error": {"code": -32602, "message": "order must be a number"}}
    if name == "reply":
        return {"result": arguments}
    return text(os.environ.get(arguments["name"], "unset") if name == "env" else str(os.getpid()))


def main(script):
    def log(line):
        if "log" in script:
            with open(script["log"], "a") as file:
                print(line, file=file)

    log(os.getpid())
    if "fatal" in script:
        sys.exit(os.path.expandvars(script["fatal"]))
    if script.get("mute"):
        time.sleep(60)
    print("x" * script.get("noise", 0), file=sys.stderr)
    pages = script.get("pages", {"first": {"tools": TOOLS}})
    for line in sys.stdin:
        request = json.loads(line)
        method, params = request["method"], request.get("params") or {}
        answer = {"error": {"code": -32601, "message": "Method not found"}}
        if method == "initialize":
            about = {"capabilities": {}, "serverInfo": {"name": "peer", "version": "1"}}
            answer = {"result": {"protocolVersion": "2025-06-18", **about}}
        elif method == "tools/list" and pages:
            answer = {"result": pages[params.get("cursor", "first")]}
        elif method == "tools/call":
            log(params["name"])
            answer = call(params["name"], params["arguments"])
        if "id" in request and answer:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
