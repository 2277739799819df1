"""An A2A agent written with nothing but the official SDK."""

import asyncio

from a2a import types
from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import (
    create_agent_card_routes,
    create_jsonrpc_routes,
    create_rest_routes,
)
from a2a.server.tasks import InMemoryPushNotificationConfigStore, InMemoryTaskStore, TaskUpdater


class Shouter(AgentExecutor):
    """Shouts its input back. `direct`, `ask`, `wait` and `crash` do as they say."""

    def __init__(self):
        self.gate = asyncio.Event()

    async def execute(self, context, event_queue):
        text = context.get_user_input()
        if text == "direct":
            return await event_queue.enqueue_event(new_text_message("No task needed."))
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work()
        if text == "crash":
            raise RuntimeError("password=hunter2")
        if text == "ask":
            return await task.requires_input(task.new_agent_message([types.Part(text="Who?")]))
        if text == "wait":
            await self.gate.wait()
        await task.add_artifact([types.Part(text=text.upper())], "shout")
        await task.add_artifact([types.Part(text="!")], "shout", append=True, last_chunk=True)
        return await task.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def plain_routes(executor, url, version="1.0", binding="JSONRPC"):
    card = types.AgentCard(
        name="Town Crier",
        description="Shouts.",
        version="1",
        capabilities={"streaming": True, "push_notifications": True},
        supported_interfaces=[
            {"url": url, "protocol_binding": binding, "protocol_version": version}
        ],
    )
    configs = InMemoryPushNotificationConfigStore()
    handler = DefaultRequestHandler(executor, InMemoryTaskStore(), card, push_config_store=configs)
    rpc = create_jsonrpc_routes(handler, "/", enable_v0_3_compat=version == "0.3")
    return handler, [*create_agent_card_routes(card), *rpc, *create_rest_routes(handler)]
