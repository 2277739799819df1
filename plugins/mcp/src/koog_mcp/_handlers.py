"""The SDK's server, answering with what we serve."""

from __future__ import annotations

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel.server import Server
from mcp.shared.exceptions import MCPError
from mcp.shared.message import SessionMessage
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from koog import AIAgent, ToolError, ToolOutput, get_logger
from koog_mcp._call import Call, form_of
from koog_mcp._content import Json, sendable, write_result
from koog_mcp._request_state import InvalidState
from koog_mcp._served import InputNeeded, UnknownTool
from koog_mcp._served_agent import ServedAgent
from koog_mcp._settings import Owner, Settings
from koog_supervisor import Draining, TooManyRuns

_Context = ServerRequestContext[Any, Any]
_Result = types.CallToolResult | types.InputRequiredResult

_VERSION = version("koog-mcp")
_FLUSH_SECONDS = 0.1
_DRAINING = "The server is shutting down, so the tool was not run."
_BUSY = "The server is busy, so the tool was not run. Try again soon."


class Handlers:
    """One server on one event loop.

    Args:
        settings: What is served, and how.
        caller_of: Tells the caller of a request.
        caller_named: Makes the caller that has an id, for a run that no request began.
        is_lasting: Whether it stays long enough to wake the agent's runs that wait.
    """

    def __init__(
        self,
        settings: Settings,
        caller_of: Callable[[Any], Any] = lambda _: Owner(),
        caller_named: Callable[[str], Any] = Owner,
        *,
        is_lasting: bool = True,
    ) -> None:
        self._settings = settings
        self._caller_of = caller_of
        self._is_lasting = is_lasting
        self._served = (
            ServedAgent(settings.served, settings, caller_named)
            if isinstance(settings.served, AIAgent)
            else settings.served
        )
        self._running: set[asyncio.Task[_Result]] = set()
        self._draining = asyncio.Event()
        self.server: Server[Any] = Server(
            settings.name,
            version=_VERSION,
            instructions=settings.instructions,
            lifespan=self._lifespan,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )

    async def run(self, incoming: Any, outgoing: Any) -> None:
        await self.server.run(incoming, outgoing, self.server.create_initialization_options())

    async def drain(self) -> None:
        """Refuse new calls, stop runs where they can be resumed, and let tools finish."""
        self._draining.set()
        await asyncio.gather(self._drain_runs(), self._drain_calls())

    @asynccontextmanager
    async def _lifespan(self, _server: object) -> AsyncIterator[None]:
        if self._is_lasting and isinstance(self._served, ServedAgent):
            self._served.supervisor.open()
        try:
            yield
        finally:
            with anyio.CancelScope(shield=True):
                await self._drain_runs()

    async def _drain_runs(self) -> None:
        if isinstance(self._served, ServedAgent):
            await self._served.supervisor.drain()

    async def _drain_calls(self) -> None:
        if running := {*self._running}:
            try:
                await asyncio.wait(running, timeout=self._settings.drain_seconds)
            finally:
                for task in running:
                    task.cancel()
                await asyncio.wait(running)
            await asyncio.sleep(_FLUSH_SECONDS)  # the SDK has no way to wait for its last writes

    async def handle(self, request: Mapping[str, Any]) -> Json | None:
        """Answer one message, on a connection of its own."""
        try:
            message = types.jsonrpc_message_adapter.validate_python(request)
        except ValueError:
            error = {"code": types.INVALID_REQUEST, "message": "This is not a JSON-RPC request."}
            return {"jsonrpc": "2.0", "id": None, "error": error}
        if not isinstance(message, types.JSONRPCRequest):
            return None
        messages = [message]
        if message.method != "initialize":
            hello = {"protocolVersion": max(HANDSHAKE_PROTOCOL_VERSIONS), "capabilities": {}}
            params = {**hello, "clientInfo": {"name": "koog", "version": _VERSION}}
            first = types.JSONRPCRequest(jsonrpc="2.0", id="", method="initialize", params=params)
            messages.insert(0, first)
        send, incoming = anyio.create_memory_object_stream[Any]()
        outgoing, receive = anyio.create_memory_object_stream[SessionMessage]()
        async with incoming, outgoing, receive, anyio.create_task_group() as tasks, send:
            tasks.start_soon(self.run, incoming, outgoing)
            for each in messages:
                await send.send(SessionMessage(each))
                while isinstance(
                    reply := (await receive.receive()).message, types.JSONRPCNotification
                ):
                    pass
        return reply.model_dump(mode="json", by_alias=True, exclude_unset=True)

    async def _list_tools(self, context: _Context, params: object) -> types.ListToolsResult:
        try:
            offers = await self._served.offers()
        except Exception as error:
            raise MCPError(types.INTERNAL_ERROR, _logged(error)) from None
        tools = [
            types.Tool(
                name=each.name,
                description=each.description,
                input_schema={"type": "object", **each.schema},
                annotations=types.ToolAnnotations(idempotent_hint=True) if idempotent else None,
            )
            for each, idempotent in offers
        ]
        return types.ListToolsResult(tools=tools)

    async def _call_tool(self, context: _Context, params: types.CallToolRequestParams) -> _Result:
        if self._draining.is_set():
            return _failure(_DRAINING)
        if len(self._running) >= self._settings.max_calls:
            return _failure(_BUSY)
        # In a task of its own, since anyio would cancel the clean-up of a run again and again.
        task = asyncio.create_task(self._answer(context, params))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        if task.cancelled():
            return _failure("The call was cut off, and may have taken effect.")
        return task.result()

    async def _answer(self, context: _Context, params: types.CallToolRequestParams) -> _Result:
        settings, caller = self._settings, self._caller_of(context.request)
        call = Call(context, params, caller.prefix, self._draining)
        call.may_ask = call.may_ask and settings.ask_client
        call.make_deps = partial(settings.deps, caller) if settings.deps else None
        try:
            value = await self._served.run(params.name, params.arguments or {}, call)
            output = ToolOutput.of(value)
            is_object = not isinstance(value, str | list | tuple | ToolOutput)
            is_object = is_object and output.text.startswith("{")
            structured = json.loads(sendable(output.text)) if is_object else None
            return types.CallToolResult.model_validate(write_result(output, structured))
        except InputNeeded as needed:
            forms = {key: form_of(each) for key, each in needed.questions.items()}
            return types.InputRequiredResult(
                input_requests={key: types.ElicitRequest(params=f) for key, f in forms.items()},
                request_state=needed.state,
            )
        except UnknownTool:
            text = f"There is no tool {params.name[:200]!r}."
            raise MCPError(types.INVALID_PARAMS, text) from None
        except InvalidState:
            text = (
                "The requestState is used up, or was not given for this call, so nothing was run. "
                "Make the call again without it."
            )
            raise MCPError(types.INVALID_PARAMS, text) from None
        except Draining:
            return _failure(_DRAINING)
        except TooManyRuns:
            return _failure(_BUSY)
        except ToolError as error:
            return _failure(str(error))
        except Exception as error:
            return _failure(_logged(error))
        finally:
            await call.flush()


def _failure(text: str) -> types.CallToolResult:
    return types.CallToolResult.model_validate(write_result(ToolOutput(text, is_error=True)))


def _logged(error: Exception) -> str:
    """Log an error, and return what a caller may know of it."""
    reference = secrets.token_hex(4)
    log = get_logger("mcp").bind(reference=reference, error=type(error).__name__)
    log.error("a call failed; the level DEBUG shows why")
    log.debug("a call failed", exc_info=error)  # its text may quote a prompt or an argument
    return f"The server failed. Its log has the cause, under the reference {reference}."
