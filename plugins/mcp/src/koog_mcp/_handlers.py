"""The SDK's server, answering with what we serve."""

from __future__ import annotations

import asyncio
import concurrent.futures
import inspect
import json
import secrets
from collections.abc import Awaitable, Callable, Mapping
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

from koog import Answer, RunHandle, ToolError, ToolOutput, get_logger
from koog.errors import UnsupportedError
from koog.journal import Decision
from koog.tools import UserRequest
from koog_mcp._content import Json, sendable, write_result
from koog_mcp._request_state import InvalidState
from koog_mcp._served import InputNeeded, UnknownTool
from koog_mcp._settings import Owner, Settings

_Context = ServerRequestContext[Any, Any]
_Result = types.CallToolResult | types.InputRequiredResult

_VERSION = version("koog-mcp")
_FLUSH_SECONDS = 0.1


class Handlers:
    """One server on one event loop."""

    def __init__(
        self, settings: Settings, caller_of: Callable[[Any], Any] = lambda _: Owner()
    ) -> None:
        self._settings, self._caller_of = settings, caller_of
        self._running: set[asyncio.Task[_Result]] = set()
        self._stop, self._draining = RunHandle(), asyncio.Event()
        self.server: Server[Any] = Server(
            settings.name,
            version=_VERSION,
            instructions=settings.instructions,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )

    async def run(self, incoming: Any, outgoing: Any) -> None:
        await self.server.run(incoming, outgoing, self.server.create_initialization_options())

    async def drain(self) -> None:
        """Refuse new calls, stop runs where they can be resumed, and let tools finish."""
        self._stop.stop()
        self._draining.set()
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
            offers = await self._settings.served.offers()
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
            return _failure("The server is shutting down, so the tool was not run.")
        if len(self._running) >= self._settings.max_calls:
            return _failure("The server is busy, so the tool was not run. Try again soon.")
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
        call = _Call(context, params, caller.prefix, self._stop, self._draining)
        call.may_ask = call.may_ask and settings.ask_client
        call.make_deps = partial(settings.deps, caller) if settings.deps else None
        try:
            value = await settings.served.run(params.name, params.arguments or {}, call)
            output = ToolOutput.of(value)
            is_object = not isinstance(value, str | list | tuple | ToolOutput)
            is_object = is_object and output.text.startswith("{")
            structured = json.loads(sendable(output.text)) if is_object else None
            return types.CallToolResult.model_validate(write_result(output, structured))
        except InputNeeded as needed:
            forms = {key: _form(each) for key, each in needed.questions.items()}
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
        except ToolError as error:
            return _failure(str(error))
        except Exception as error:
            return _failure(_logged(error))
        finally:
            await call.flush()


class _Call:
    def __init__(
        self,
        context: _Context,
        params: types.CallToolRequestParams,
        prefix: str,
        stop: RunHandle,
        draining: asyncio.Event,
    ) -> None:
        self.prefix = prefix
        self.stop = stop
        self.state = params.request_state
        self.session_id, self.idempotency_key = f"{prefix}mcp", secrets.token_hex(16)
        self.deps: Any = None
        self.make_deps: Callable[[Mapping[str, Any]], Any] | None = None
        able = context.session.client_capabilities
        forms = able.elicitation if able else None
        self.may_ask = forms is not None and (forms.form is not None or forms.url is None)
        self._context, self._draining = context, draining
        # Answers count only beside the state that went out with their questions.
        self._answers = {} if self.state is None else dict(params.input_responses or {})
        self._loop = asyncio.get_running_loop()
        self._reports: set[concurrent.futures.Future[None]] = set()

    async def prepare(self, metadata: Mapping[str, Any]) -> None:
        if self.make_deps:
            made = await asyncio.to_thread(self.make_deps, metadata)
            self.deps = await made if inspect.isawaitable(made) else made

    def emit(self, label: str, data: Any = None, *, source: str | None = None) -> None:
        if label == "progress" and isinstance(data, Mapping) and "progress" in data:
            total, message = data.get("total"), data.get("message")
            report = self._context.session.report_progress(
                float(data["progress"]), total and float(total), message and sendable(str(message))
            )
            sending = asyncio.run_coroutine_threadsafe(report, self._loop)
            self._reports.add(sending)
            sending.add_done_callback(self._reports.discard)

    async def step(self, name: str, function: Callable[[], Any], *, returns: Any = None) -> Any:
        """A tool that is served alone has no journal, so a step only runs."""
        value = await asyncio.to_thread(function)
        return await value if inspect.isawaitable(value) else value

    async def sleep(self, duration: object) -> None:
        await self.wait_for("")

    async def wait_for(self, signal: str, *, timeout: object = None) -> Any:
        raise UnsupportedError("A tool that waits needs a run. Serve its agent, and not the tool.")

    def keep_for_undo(self, value: Any) -> None:
        """Nothing can be rewound here."""

    @property
    def kept(self) -> Any:
        return None

    async def flush(self) -> None:
        await asyncio.gather(*map(asyncio.wrap_future, [*self._reports]), return_exceptions=True)

    async def ask(
        self, questions: Mapping[str, UserRequest], issue_state: Callable[[], Awaitable[str]]
    ) -> dict[str, Decision]:
        if not self.may_ask:
            return {}
        if self._context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS:
            answers = {key: await self._elicit(each) for key, each in questions.items()}
        else:
            answers = {key: self._answers.pop(key) for key in questions if key in self._answers}
            if not answers:
                raise InputNeeded(questions, await issue_state())
        decided = {key: _decision(questions[key], answer) for key, answer in answers.items()}
        return {key: decision for key, decision in decided.items() if decision is not None}

    async def _elicit(self, question: UserRequest) -> Any:
        form, context = _form(question), self._context
        asking = asyncio.create_task(
            context.session.elicit_form(form.message, form.requested_schema, context.request_id)
        )
        ending = asyncio.create_task(self._draining.wait())
        try:
            await asyncio.wait([asking, ending], return_when=asyncio.FIRST_COMPLETED)
            return asking.result() if asking.done() else None
        except MCPError:
            return None
        finally:
            asking.cancel()
            ending.cancel()


def _form(question: UserRequest) -> types.ElicitRequestFormParams:
    key, kind = ("approve", "boolean") if question.kind == "approval" else ("answer", "string")
    field = {"type": kind, "title": key.title()}
    schema = {"type": "object", "properties": {key: field}, "required": [key]}
    return types.ElicitRequestFormParams(message=sendable(question.prompt), requested_schema=schema)


def _decision(question: UserRequest, answer: object) -> Decision | None:
    if not isinstance(answer, types.ElicitResult) or answer.action == "cancel":
        return None
    if answer.action == "decline":
        return False
    filled = answer.content or {}
    if question.kind == "approval":
        return approve if isinstance(approve := filled.get("approve"), bool) else None
    return Answer(filled["answer"]) if "answer" in filled else None


def _failure(text: str) -> types.CallToolResult:
    return types.CallToolResult.model_validate(write_result(ToolOutput(text, is_error=True)))


def _logged(error: Exception) -> str:
    """Log an error, and return what a caller may know of it."""
    reference = secrets.token_hex(4)
    log = get_logger("mcp").bind(reference=reference, error=type(error).__name__)
    log.error("a call failed; the level DEBUG shows why")
    log.debug("a call failed", exc_info=error)  # its text may quote a prompt or an argument
    return f"The server failed. Its log has the cause, under the reference {reference}."
