"""An editor for the official ACP client to call: it keeps what it is shown, and decides."""

import asyncio

from acp import schema


class Editor:
    """`choices` answer the requests for permission in turn. Past them, a request stays open."""

    def __init__(self, *choices):
        self.choices = list(choices)
        self.updates = []
        self.asked = []
        self.withdrawn = []

    def on_connect(self, agent):
        self.agent = agent

    async def session_update(self, session_id, update, **_):
        self.updates.append(update.model_dump(mode="json", by_alias=True, exclude_none=True))

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call.model_dump(mode="json", by_alias=True, exclude_none=True))
        try:
            while not self.choices:
                await asyncio.sleep(0.01)
        except asyncio.CancelledError:
            self.withdrawn.append(tool_call.tool_call_id)
            raise
        choice = self.choices.pop(0)
        if choice == "cancelled":
            outcome = schema.DeniedOutcome(outcome="cancelled")
        else:
            id = next((each.option_id for each in options if each.kind == choice), choice)
            outcome = schema.AllowedOutcome(outcome="selected", option_id=id)
        return schema.RequestPermissionResponse(outcome=outcome)

    async def new(self, cwd, servers=()):
        made = await self.agent.new_session(cwd=str(cwd), mcp_servers=list(servers))
        self.session = made.session_id
        return self.session

    async def load(self, session, cwd):
        self.session = session
        await self.agent.load_session(session_id=session, cwd=str(cwd), mcp_servers=[])

    async def send(self, *blocks):
        blocks = [schema.TextContentBlock(text=x) if isinstance(x, str) else x for x in blocks]
        return (await self.agent.prompt(session_id=self.session, prompt=blocks)).stop_reason

    def text(self, kind="agent_message_chunk"):
        chunks = [each["content"] for each in self.updates if each["sessionUpdate"] == kind]
        return "".join(each.get("text", "") for each in chunks)

    @property
    def calls(self):
        """Each call as it stands after its updates. It must have been announced, and only once."""
        calls = {}
        for update in self.updates:
            if update["sessionUpdate"] == "tool_call":
                assert update["toolCallId"] not in calls
                calls[update["toolCallId"]] = dict(update)
            elif update["sessionUpdate"] == "tool_call_update":
                calls[update["toolCallId"]].update(update)
        return list(calls.values())


async def until(condition, seconds=20):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.01)
