"""One request on the wire: its progress, and its questions to the client's user."""

from __future__ import annotations

import asyncio
import concurrent.futures
import inspect
import secrets
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from koog import Answer, ToolError
from koog.journal import Decision
from koog.tools import UserRequest
from koog_mcp._content import sendable
from koog_mcp._served import InputNeeded

_CANNOT_WAIT = (
    "The tool stopped where it has to wait, and what it did before may have taken effect. "
    "Only an agent's run can wait, so the server must serve the agent and not its tools."
)


class Call:
    """One request. It is also the `ToolContext` of a tool that is served alone."""

    def __init__(
        self,
        context: ServerRequestContext[Any, Any],
        params: types.CallToolRequestParams,
        prefix: str,
        draining: asyncio.Event,
    ) -> None:
        self.prefix = prefix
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

    async def prepare(self) -> None:
        if self.make_deps:
            made = await asyncio.to_thread(self.make_deps, {})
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
        raise ToolError(_CANNOT_WAIT)

    async def wait_for(self, signal: str, *, timeout: object = None) -> Any:
        raise ToolError(_CANNOT_WAIT)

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
        form, context = form_of(question), self._context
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


def form_of(question: UserRequest) -> types.ElicitRequestFormParams:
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
