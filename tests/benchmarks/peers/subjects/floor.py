"""A hand-written httpx loop with no checks, no retries and no journal."""

import json

import httpx

from . import TASK

NUMBERS = {"type": "object", "properties": {name: {"type": "integer"} for name in "ab"}}
TOOLS = json.dumps([{"type": "function", "function": {"name": "add", "parameters": NUMBERS}}])
FIRST = json.dumps({"role": "user", "content": TASK})


class Subject:
    def __init__(self, url, model, tool):
        self.url, self.tool = f"{url}/chat/completions", tool
        self.head = f'{{"model":"{model}","tools":{TOOLS},'
        self.tls, self.idle = httpx.create_ssl_context(), []

    async def run(self):
        sent = [FIRST]
        while True:
            client = (
                self.idle.pop() if self.idle else httpx.AsyncClient(verify=self.tls, timeout=600)
            )
            reply = await client.post(
                self.url, content=f'{self.head}"messages":[{",".join(sent)}]}}'
            )
            self.idle.append(client)
            message = reply.json()["choices"][0]["message"]
            if "tool_calls" not in message:
                return message["content"]
            sent.append(json.dumps(message))
            for call in message["tool_calls"]:
                result = str(await self.tool(**json.loads(call["function"]["arguments"])))
                sent.append(
                    json.dumps({"role": "tool", "tool_call_id": call["id"], "content": result})
                )

    async def stream(self):
        body = f'{self.head}"stream":true,"messages":[{FIRST}]}}'
        client = httpx.AsyncClient(verify=self.tls)
        async with client, client.stream("POST", self.url, content=body) as reply:
            async for line in reply.aiter_lines():
                if line.startswith("data: {") and (choices := json.loads(line[6:])["choices"]):
                    if text := choices[0]["delta"].get("content"):
                        yield text
