"""An agent as an ASGI application, and the protocol `http`."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Collection, Mapping
from typing import Any, Unpack

import attrs
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from koog import AIAgent, PluginHost
from koog.plugins import checked
from koog_server._approvals import Approvals
from koog_server._bodies import MESSAGE, read_json
from koog_server._caller import Caller, as_set
from koog_server._chat import Chat
from koog_server._conversations import Conversations
from koog_server._guard import MAX_BODY, Authenticate, Count, Depth, GuardOptions, Names, Roles
from koog_server._inbox import Inbox
from koog_server._listen import Address, Listener, Port
from koog_server._openapi import describe
from koog_server._refusal import Refusal
from koog_server._responses import EventStream, Json, frame
from koog_server._routes import Routes
from koog_server._runner import MakeDeps, Runner, Seconds
from koog_server._service import Service
from koog_server._shape import MAX_DEPTH, MAX_VALUES, ShapeCheck
from koog_server._visibility import Shown

_OWNER = Caller()


@attrs.frozen
class AgentResponse:
    """What `AgentEndpoint.handle` answers."""

    status: int
    body: Mapping[str, Any]


@checked
class AgentEndpoint(Service):
    """An ASGI application that serves an agent: messages, sessions, and OpenAI's chat API.

    Args:
        agent: The agent.
        deps: Makes a run's `deps` from its `Caller` and its session's metadata. Plain or async.
        max_runs: The most runs at once. More get 429.
        drain_seconds: How long a shutdown waits for runs to reach a point to resume from.
        caller_metadata: The keys of a session's metadata that its caller may see, set and filter
            by. Leave out any that `deps` trusts.
        show_prompts: Whether a session's requests are served whole, with the system prompt.
        show_arguments: The tools whose arguments callers see: `True`, `False`, or their names.
        show_results: The same for their results.
        caller_edits: Whether callers may change the arguments of their own calls as they approve.
        caller_undo: Whether a caller's rewind may undo the calls that it drops.
        caller_signals: The names of the signals that callers may send to their own sessions.
        signal_roles: Signals' names, each mapped to the role that may send it to others' sessions.
        chat_questions: Whether OpenAI's chat API puts a pause as a reply, which "yes" approves.
        **guard: Who may call, as in `Guard`. The default is this machine only.
    """

    def __init__(
        self,
        agent: AIAgent,
        *,
        deps: MakeDeps | None = None,
        max_runs: Count = 1000,
        drain_seconds: Seconds = 25,
        caller_metadata: str | Collection[str] = ("title",),
        show_prompts: bool = False,
        show_arguments: Shown = True,
        show_results: Shown = True,
        caller_edits: bool = False,
        caller_undo: bool = False,
        caller_signals: str | Collection[str] = (),
        signal_roles: Mapping[str, str] | None = None,
        chat_questions: bool = False,
        **guard: Unpack[GuardOptions],
    ) -> None:
        self._runner = runner = Runner(
            agent,
            "http",
            deps=deps,
            max_runs=max_runs,
            drain_seconds=drain_seconds,
            show_arguments=show_arguments,
            show_results=show_results,
            caller_edits=caller_edits,
        )
        self._has_token = guard.get("token") is not None
        self._routes = routes = Routes(runner)
        chat = Chat(runner, asks=chat_questions)
        keys = as_set(caller_metadata)
        stored = Conversations(runner, keys=keys, show_prompts=show_prompts, may_undo=caller_undo)
        inbox = Inbox(agent, caller_signals=as_set(caller_signals), signal_roles=signal_roles or {})
        approvals = Approvals(runner)
        table = [
            Route("/", routes.send, methods=["POST"]),
            Route("/sessions", stored.index),
            Route("/sessions/prune", stored.prune, methods=["POST"]),
            Route("/sessions/{session}", stored.read),
            Route("/sessions/{session}", stored.update, methods=["PATCH"]),
            Route("/sessions/{session}", stored.delete, methods=["DELETE"]),
            Route("/sessions/{session}/info", stored.info),
            Route("/sessions/{session}/history", stored.history),
            Route("/sessions/{session}/requests", stored.requests),
            Route("/sessions/{session}/rewind", stored.rewind, methods=["POST"]),
            Route("/sessions/{session}/events", routes.events),
            Route("/sessions/{session}/resume", routes.resume, methods=["POST"]),
            Route("/sessions/{session}/cancel", stored.cancel, methods=["POST"]),
            Route("/sessions/{session}/inbox", inbox.index),
            Route("/sessions/{session}/inbox", inbox.send, methods=["POST"]),
            Route("/sessions/{session}/inbox/{item:path}", inbox.withdraw, methods=["DELETE"]),
            Route("/sessions/{session}/signals", inbox.signal_own, methods=["POST"]),
            Route("/signals", inbox.signal_other, methods=["POST"]),
            Route("/approvals", approvals.index),
            Route("/approvals", approvals.decide, methods=["POST"]),
            Route("/v1/chat/completions", chat.complete, methods=["POST"]),
            Route("/v1/models", chat.models),
            Route("/v1/models/{model:path}", chat.model),
            Route("/health", routes.health),
            Route("/openapi.json", self._describe),
        ]
        super().__init__(table, public=["/health"], **guard)

    def open(self) -> None:
        self._runner.open()

    async def drain(self) -> None:
        await self._runner.drain()

    async def handle(self, body: str | bytes, caller: Caller = _OWNER) -> AgentResponse:
        """Answer the body of a `POST /` from a route of your own.

        Of the guard's checks, only those on nesting and the number of values are applied.
        """
        response = await self._answer(body, caller, stream=False)
        return AgentResponse(response.status_code, json.loads(bytes(response.body)))

    async def handle_sse(self, body: str | bytes, caller: Caller = _OWNER) -> AsyncIterator[str]:
        """Like `handle`, but yield server-sent events. A refused request gives one, `error`."""
        response = await self._answer(body, caller, stream=True)
        if isinstance(response, EventStream):
            async for frames in response.body_iterator:
                yield str(frames)
        else:
            yield frame("error", json.loads(bytes(response.body)))

    async def _answer(self, body: str | bytes, caller: Caller, *, stream: bool) -> Response:
        content = body.encode(errors="surrogatepass") if isinstance(body, str) else body
        try:
            ShapeCheck(self._max_values, self._max_depth).feed(content)
            return await self._routes.answer(
                caller, read_json(content, MESSAGE) | {"stream": stream}
            )
        except Refusal as refusal:
            return refusal.response()

    async def _describe(self, request: Request) -> Response:
        agent, root = self._runner.agent, request.scope.get("root_path", "")
        return Json(await run_in_threadpool(describe, agent, root, has_token=self._has_token))


def create(
    host: PluginHost,
    *,
    agent: AIAgent,
    address: Address = "127.0.0.1",
    port: Port = 8000,
    token: str | Mapping[str, str] | None = None,
    authenticate: Authenticate | str | None = None,
    deps: MakeDeps | str | None = None,
    allowed_hosts: Names = (),
    allowed_origins: Names = (),
    max_body: Count = MAX_BODY,
    max_values: Count = MAX_VALUES,
    max_depth: Depth = MAX_DEPTH,
    max_runs: Count = 1000,
    drain_seconds: Seconds = 25,
    caller_metadata: str | Collection[str] = ("title",),
    show_prompts: bool = False,
    roles: Roles | None = None,
    show_arguments: Shown = True,
    show_results: Shown = True,
    caller_edits: bool = False,
    caller_undo: bool = False,
    caller_signals: str | Collection[str] = (),
    signal_roles: Mapping[str, str] | None = None,
    chat_questions: bool = False,
) -> Listener:
    """Make the server for `koog serve`. A function may be named as `"module:attribute"`."""
    make = host.resolve("protocols", deps) if isinstance(deps, str) else deps
    if isinstance(authenticate, str):
        authenticate = host.resolve("protocols", authenticate)
    endpoint = AgentEndpoint(
        agent,
        deps=make,
        max_runs=max_runs,
        drain_seconds=drain_seconds,
        caller_metadata=caller_metadata,
        show_prompts=show_prompts,
        show_arguments=show_arguments,
        show_results=show_results,
        caller_edits=caller_edits,
        caller_undo=caller_undo,
        caller_signals=caller_signals,
        signal_roles=signal_roles,
        chat_questions=chat_questions,
        token=token,
        roles=roles,
        authenticate=authenticate,
        allowed_hosts=allowed_hosts,
        allowed_origins=allowed_origins,
        max_body=max_body,
        max_values=max_values,
        max_depth=max_depth,
    )
    return endpoint.listener(str(address), port)
