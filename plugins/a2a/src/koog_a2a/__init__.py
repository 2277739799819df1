"""The Agent2Agent protocol, both ways.

Messages, tasks and cards are the official SDK's own types, in `a2a.types`. `AgentExecutor`,
`RequestContext`, `TaskStore` and `InMemoryTaskStore` are the SDK's too, repeated here.
"""

from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.tasks import InMemoryTaskStore, TaskStore

from koog_a2a._client import A2AClient, StreamEvent, resolve_agent_card
from koog_a2a._errors import A2AError
from koog_a2a._messages import is_terminal, text_of, user_text
from koog_a2a._server import A2AServer
from koog_a2a._task_store import JournalTaskStore
from koog_a2a._tool import RemoteAgent

__all__ = [
    "A2AClient",
    "A2AError",
    "A2AServer",
    "AgentExecutor",
    "InMemoryTaskStore",
    "JournalTaskStore",
    "RemoteAgent",
    "RequestContext",
    "StreamEvent",
    "TaskStore",
    "is_terminal",
    "resolve_agent_card",
    "text_of",
    "user_text",
]
