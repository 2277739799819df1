"""What the servers of chat interfaces' protocols share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from typing import Any, ClassVar, Literal, Unpack

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from koog import AIAgent, PluginHost, SessionStatus, errors
from koog.plugins import checked
from koog.run import TurnStarted
from koog_server._approvals import Approvals
from koog_server._bodies import read_json
from koog_server._caller import Caller, as_set
from koog_server._conversations import Conversations
from koog_server._guard import Authenticate, Count, GuardOptions
from koog_server._listen import Address, Listener, Port
from koog_server._query import address
from koog_server._responses import KEEP_ALIVE, EventStream, Json
from koog_server._routes import Routes
from koog_server._runner import MakeDeps, Runner, Seconds
from koog_server._served import ServedRun
from koog_server._service import Service
from koog_server._ui_actions import Actions
from koog_server._ui_history import ChatHistory, Unstored, message_of_request
from koog_server._ui_request import ChatRequest
from koog_server._ui_writer import ChatWriter
from koog_server._visibility import Shown

_ENDED_BADLY: Mapping[SessionStatus | None, type[Exception]] = {
    SessionStatus.CANCELLED: errors.RunCancelled,
    SessionStatus.FAILED: errors.AgentError,
    SessionStatus.SET_ASIDE: errors.AgentError,
}


@checked
class ChatEndpoint(Service):
    """The base of an ASGI application that serves an agent to a chat interface.

    The journal is the history: a request can only add its user's message, or decide pending calls.

    Args:
        agent: The agent.
        deps: Makes a run's `deps` from its `Caller` and its session's metadata. Plain or async.
        when_busy: What a message does to a run in progress, as in `AIAgent.run`.
        show_arguments: The tools whose arguments callers see: `True`, `False`, or their names.
        show_results: The same for their results.
        caller_edits: Whether callers may change the arguments of their own calls as they approve.
        caller_metadata: The keys of a session's metadata that its caller may see and set.
        max_runs: The most runs at once. More get 429.
        drain_seconds: How long a shutdown waits for runs to reach a point to resume from.
        **guard: Who may call, as in `Guard`. The default is this machine only.
    """

    protocol: ClassVar[str]
    """Its name in `koog serve`."""
    body_schema: ClassVar[Mapping[str, Any]] = {"type": "object"}
    """What a body is checked against before `read` gets it."""
    stream_headers: ClassVar[Mapping[str, str]] = {}
    """What its event streams are sent with."""

    def __init__(
        self,
        agent: AIAgent,
        *,
        deps: MakeDeps | None = None,
        when_busy: Literal["queue", "steer", "interrupt", "reject"] = "queue",
        show_arguments: Shown = True,
        show_results: Shown = True,
        caller_edits: bool = False,
        caller_metadata: str | Collection[str] = ("title",),
        max_runs: Count = 1000,
        drain_seconds: Seconds = 25,
        **guard: Unpack[GuardOptions],
    ) -> None:
        self._when_busy = when_busy
        self._runner = Runner(
            agent,
            self.protocol,
            deps=deps,
            max_runs=max_runs,
            drain_seconds=drain_seconds,
            show_arguments=show_arguments,
            show_results=show_results,
            caller_edits=caller_edits,
        )
        runs = Routes(self._runner)
        keys = as_set(caller_metadata)
        stored = Conversations(self._runner, keys=keys, show_prompts=False, may_undo=False)
        approvals = Approvals(self._runner)
        table = [
            Route("/", self._post, methods=["POST"]),
            # These come before /sessions/…, so that a conversation may be called "sessions".
            Route("/{session}/stream", self._rejoin),
            Route("/{session}/messages", self._list_messages),
            Route("/{session}/cancel", self._cancel, methods=["POST"]),
            Route("/sessions", stored.index),
            Route("/sessions/{session}", stored.update, methods=["PATCH"]),
            Route("/sessions/{session}", stored.delete, methods=["DELETE"]),
            Route("/sessions/{session}/info", stored.info),
            Route("/approvals", approvals.index),
            Route("/approvals", approvals.decide, methods=["POST"]),
            Route("/health", runs.health),
        ]
        super().__init__(table, public=["/health"], **guard)

    @abstractmethod
    def read(self, body: dict[str, Any]) -> ChatRequest:
        """Say what the body of a `POST /` asks for, or raise a `Refusal`."""

    @abstractmethod
    def writer(self, session: str, body: dict[str, Any] | None) -> ChatWriter:
        """Return what writes the response to that body, or without one to a client that rejoins."""

    @abstractmethod
    async def show(self, history: ChatHistory) -> Sequence[Mapping[str, Any]]:
        """Return a conversation's messages as the protocol's clients keep them."""

    def open(self) -> None:
        self._runner.open()

    async def drain(self) -> None:
        await self._runner.drain()

    @classmethod
    def create(
        cls,
        host: PluginHost,
        *,
        agent: AIAgent,
        address: Address = "127.0.0.1",
        port: Port = 8000,
        token: str | Mapping[str, str] | None = None,
        authenticate: Authenticate | str | None = None,
        deps: MakeDeps | str | None = None,
        **options: Any,
    ) -> Listener:
        """Make the server for `koog serve`. A function may be named as `"module:attribute"`."""
        for name, function in (("authenticate", authenticate), ("deps", deps)):
            is_named = isinstance(function, str)
            options[name] = host.resolve("protocols", str(function)) if is_named else function
        return cls(agent, token=token, **options).listener(str(address), port)

    async def _post(self, request: Request) -> Response:
        caller = Caller.of(request)
        body = read_json(await request.body(), self.body_schema)
        asked = self.read(body)
        run = await Actions(self._runner, caller, asked, self._when_busy).carry_out()
        history = ChatHistory(self._runner, caller, asked.session)
        is_new = False
        if run and asked.message and message_of_request(run.request_id) == asked.message_id:
            start = await _start_of(run)
            is_new = start is None or not start.resumed
            if start is None:
                history = Unstored(self._runner, caller, asked.session)
        writer = self.writer(asked.session, body)
        await writer.begin(history, is_new=is_new)
        return self._respond(writer, history, run)

    async def _rejoin(self, request: Request) -> Response:
        caller, session = address(request)
        run = await self._runner.join(caller, session)
        if run is None:
            return Response(status_code=204)
        history = ChatHistory(self._runner, caller, session)
        writer = self.writer(session, None)
        await writer.begin(history, is_new=False)
        return self._respond(writer, history, run)

    async def _list_messages(self, request: Request) -> Response:
        messages = await self.show(ChatHistory(self._runner, *address(request)))
        return Json(messages, headers={"Cache-Control": "no-store"})

    async def _cancel(self, request: Request) -> Response:
        await self._runner.cancel(*address(request))
        return Response(status_code=204)

    def _respond(self, writer: ChatWriter, history: ChatHistory, run: ServedRun | None) -> Response:
        response = EventStream(_frames(writer, history, run))
        response.headers.update(self.stream_headers)
        return response


async def _start_of(run: ServedRun) -> TurnStarted | None:
    async for batch in run.batches():
        for event in batch:
            if isinstance(event, TurnStarted):
                return event
    return None


async def _frames(
    writer: ChatWriter, history: ChatHistory, run: ServedRun | None
) -> AsyncIterator[str]:
    yield writer._take()
    outcome: object = None
    if run is not None:
        async for batch in run.batches():
            for event in batch:
                writer._on_event(event)
            frames = writer._take() if batch else KEEP_ALIVE
            if frames:
                yield frames
        outcome = await run.wait()
    elif (info := await history._info()) and info.status in _ENDED_BADLY:
        outcome = _ENDED_BADLY[info.status]()
    may_be_paused = outcome is None or isinstance(outcome, errors.RunPaused)
    writer._on_end(outcome, await history.pending() if may_be_paused else ())
    yield writer._take()
