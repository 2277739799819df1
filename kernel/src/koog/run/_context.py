"""The one door from a node, a tool or an interceptor to the run."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, TypeVar, overload

import attrs

from koog._support import as_seconds, require, suggest
from koog.errors import ConfigError
from koog.journal import Charge, ContextState
from koog.journal._changes import MessageAdded, MessagesReplaced, MetadataSet, PluginChange
from koog.journal._ids import owner_of
from koog.journal._path import ROOT, EntryPath
from koog.journal._run_record import as_message
from koog.journal._transcript import as_messages
from koog.journal._typed import plugin_change
from koog.journal._values import differing
from koog.llm import LLMClient, LLModel, resolve_model
from koog.plugins import PluginHost
from koog.prompt import (
    LLMParams,
    Message,
    Prompt,
    ToolResult,
    Usage,
    pair_calls,
)
from koog.run._attempt import attempt
from koog.run._events import Custom, TurnEvent
from koog.run._scope import Scope
from koog.run._step import Step, StepStorage, take_step
from koog.run._waits import wait
from koog.tools import Tool, ToolContext, ToolDescriptor, to_json
from koog.tools._deps import DepsT_co

T = TypeVar("T")


class RunContext(ToolContext[DepsT_co]):
    """A place in a run. What you do through it is journalled, limited, intercepted and observed.

    After a crash the code around it runs again, and each request, step and message is served from
    the journal by its position. So ask for the same things in the same order each time.
    """

    _storage: StepStorage | None = None

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    @property
    def deps(self) -> DepsT_co:
        """The object that the caller passed as `deps`."""
        deps: DepsT_co = self._scope.run.deps
        return deps

    @property
    def session_id(self) -> str:
        """The session's id. A run without a session has a random one."""
        session = self._scope.run.journal.session
        return owner_of(session) or session

    @property
    def run_id(self) -> str:
        """The run's id, which stays the same when it is resumed."""
        return self._scope.run.id

    @property
    def path(self) -> EntryPath:
        """Where this is in the run."""
        return self._scope.innermost().path

    @property
    def idempotency_key(self) -> str:
        """A key for this place, or for the step in progress, that a resume does not change."""
        run = self._scope.run
        place = json.dumps([run.journal.session, run.id, self.path, *run.rewinds])
        return hashlib.sha256(place.encode()).hexdigest()[:32]

    @property
    def host(self) -> PluginHost:
        """The agent's plugin host."""
        return self._scope.setup.host

    @property
    def agent_name(self) -> str:
        """The name of the agent or sub-agent that is running."""
        return self._scope.setup.name

    @property
    def model(self) -> LLModel:
        """The agent's model."""
        return self._scope.setup.model

    @property
    def params(self) -> LLMParams:
        """The agent's parameters."""
        return self._scope.setup.params

    @property
    def tool_names(self) -> list[str]:
        """The tools that the model is offered."""
        return [tool.name for tool in self._scope.setup.tools]

    def get_tool(self, name: str) -> Tool | None:
        """Return the tool called `name`, if the model is offered one."""
        return self._scope.setup.tools.get_tool(name)

    @property
    def input(self) -> Message:
        """What this agent was asked: the run's input, or a sub-agent's task."""
        return self._scope.setup.task or as_message(self._scope.run.input)

    @property
    def messages(self) -> tuple[Message, ...]:
        """The transcript, without the agent's system prompt."""
        return tuple(self._scope.transcript.messages)

    @property
    def context_state(self) -> ContextState:
        """How full the model's context window is."""
        return self._scope.transcript.state(
            self.session_id, str(self.model), self.model.context_length
        )

    @property
    def usage(self) -> Usage:
        """The tokens that this run had used when it got here."""
        run = self._scope.run
        return run.replay.usage if run.replay.is_behind else run.record.usage

    @property
    def charges(self) -> Sequence[Charge]:
        """Every model call that the session has paid for, oldest first.

        A resumed node sees it whole, so branch on it inside a step. In a long session the first
        use waits for the store, and holds up the event loop meanwhile; `spending` never does.
        """
        return self._scope.run.journal.charges()

    @property
    def spending(self) -> Sequence[Charge]:
        """What a cap must count: running totals from before this run, and then its own charges.

        The totals include those of the session that this one was forked from.
        """
        spending = self._scope.run.state.spending
        return [*spending.inherited, *spending.earlier, *spending.recent]

    @property
    def metadata(self) -> Mapping[str, Any]:
        """The session's metadata, as it was when the run got here."""
        run = self._scope.run
        metadata = run.replay.metadata if run.replay.is_behind else run.state.metadata
        copy: Mapping[str, Any] = to_json(metadata)  # only an entry may change the session's own
        return copy

    def set_metadata(self, values: Mapping[str, Any]) -> None:
        """Merge JSON values into the session's metadata."""
        require(values, Mapping, "Metadata")
        run = self._scope.run
        values = to_json(values)
        new = differing(values, run.replay.metadata if run.replay.is_behind else run.state.metadata)
        run.replay.metadata.update(values)
        if new and not run.replay.pass_metadata(self.path, values):
            self._scope.record(self.path, MetadataSet(new))

    def record(self, type: str, data: Mapping[str, Any]) -> None:
        """Add an entry of your own to the journal, once, however often the run is resumed.

        Its type is `"plugin:type"`. It is stored with the run's next write, and
        `agent.sessions.records` reads it.
        """
        change = plugin_change(type, data)
        path = self._scope.next_path()
        if not self._scope.run.replay.find(path, PluginChange, type):
            self._scope.record(path, change)

    def emit(self, label: str, data: Any = None, *, source: str | None = None) -> None:
        """Send a `Custom` event. Its source is this path unless you name another."""
        self.publish(Custom(source or self.path, label, data))

    def publish(self, event: TurnEvent) -> None:
        """Send any event, with this place as its scope."""
        if self._scope.run.emitter.active:
            placed = attrs.evolve(event, scope=self._scope.where())
            self._scope.run.emitter.emit_from_anywhere(placed)

    def append(self, message: Message | str) -> None:
        """Add a message to the transcript. Text becomes a user message."""
        require(message, Message | str, "What is appended")
        scope = self._scope
        path = scope.next_path()
        if scope.run.replay.find(path, MessageAdded, "message"):
            scope.catch_up(path)
            return
        record = scope.run.record
        has_started = record.number > 0
        if has_started and message == record.input:
            scope.record(path, MessageAdded(input=True))
        else:
            scope.record(path, MessageAdded(as_message(message)))

    def append_user(self, text: str) -> None:
        """Add a user message to the transcript."""
        self.append(text)

    def replace_messages(self, messages: Iterable[Message]) -> None:
        """Replace the transcript. The journal keeps the old one."""
        scope = self._scope
        path = scope.next_path()
        if scope.run.replay.find(path, MessagesReplaced, "replace"):
            scope.catch_up(path)
            return
        scope.catch_up(ROOT)
        # A message that stays is stored as its index, so that it is stored only once.
        places = {id(message): at for at, message in enumerate(scope.transcript.messages)}
        new = [places.get(id(message), message) for message in as_messages(messages)]
        scope.record(path, MessagesReplaced(tuple(new)))

    def prompt(self, params: LLMParams | None = None) -> Prompt:
        """Return the system prompt and the transcript as the model would be sent them now."""
        scope = self._scope
        scope.run.replay.catch_up_rewinds(scope.transcript)
        longest_result = scope.run.limits.tool_output
        if window := scope.setup.model.context_length:
            # Two characters to a token of the window leave about half of it for the rest.
            longest_result = min(longest_result, 2 * window)
        messages = scope.transcript.for_request(longest_result)
        return Prompt(scope.setup.system + tuple(messages), params or scope.setup.params)

    async def request_llm(
        self,
        *,
        tools: Iterable[str] | None = None,
        params: LLMParams | None = None,
        model: str | LLModel | None = None,
        client: LLMClient | None = None,
    ) -> Message:
        """Send the transcript to the model, and add its reply.

        `tools` narrows the agent's tools by name. The other arguments replace the agent's.
        """
        return await self._request(self.prompt(params), tools, model, client, aside=False)

    async def request_llm_no_tools(self) -> Message:
        """Like `request_llm`, but the model must answer in text."""
        return await self.request_llm(tools=())

    async def request_aside(
        self,
        prompt: Prompt | str,
        *,
        tools: Iterable[str] | None = (),
        model: str | LLModel | None = None,
        client: LLMClient | None = None,
    ) -> Message:
        """Send a prompt of your own. The reply is journalled, and stays out of the transcript."""
        require(prompt, Prompt | str, "An aside")
        if isinstance(prompt, str):
            prompt = Prompt([Message.user(prompt)])
        prompt = attrs.evolve(prompt, messages=pair_calls(prompt.messages))
        return await self._request(prompt, tools, model, client, aside=True)

    async def execute_tools(self, reply: Message) -> list[ToolResult]:
        """Run a reply's calls, and add their results to the transcript in order.

        They run concurrently, except that a `sequential` tool's call runs alone, in its turn.
        """
        return await self._scope.run.calls.tools(self._scope, reply.tool_calls)

    async def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None) -> ToolResult:
        """Run one of the agent's tools, with its checks and approvals, outside the transcript."""
        return await self._scope.run.calls.tool(self._scope, name, to_json(arguments or {}))

    @overload
    async def step(
        self, name: str, function: Callable[[], Awaitable[T]], *, returns: Any = None
    ) -> T: ...
    @overload
    async def step(self, name: str, function: Callable[[], T], *, returns: Any = None) -> T: ...
    async def step(self, name: str, function: Callable[[], Any], *, returns: Any = None) -> Any:
        """Run `function` and store its result, which a resumed run gets without running it again.

        A crash before the result is stored does run it again; `idempotency_key` is the same both
        times. A plain function runs in a thread. A result that is more than plain data needs its
        type, from `returns` or the function's annotation.
        """
        require(name, str, "A step's name")
        require(function, Callable, "What a step runs")
        scope = self._scope
        path = scope.next_path()
        step = Step(name, function, returns)
        return await attempt(scope, path, lambda: take_step(scope, path, step, self._storage))

    async def sleep(self, duration: timedelta | float) -> None:
        """Pause the run for this long, or this many seconds.

        Like every wait, this raises `RunPaused`, and returns when the code gets here again after
        the wait is over. So a tool that waits must be idempotent.
        """
        await wait(self._scope, None, as_seconds(duration, "How long to sleep"))

    async def wait_for(self, signal: str, *, timeout: timedelta | float | None = None) -> Any:
        """Pause the run until this signal comes and return its value, or raise `TimeoutError`."""
        require(signal, str, "A signal's name")
        seconds = None if timeout is None else as_seconds(timeout, "A timeout")
        ended = await wait(self._scope, signal, seconds)
        if ended.id is None:
            raise TimeoutError(f"The signal {signal!r} did not come in time.")
        return to_json(ended.value)  # a copy, which the caller may change

    def keep_for_undo(self, value: Any) -> None:
        """Store JSON with this call's result, for its undo. The model never sees it."""
        self._scope.run.kept[self._scope.path] = to_json(value)

    @property
    def kept(self) -> Any:
        """In an undo, what the call gave to `keep_for_undo`."""
        return self._scope.run.kept.get(self._scope.path)

    def resolve_model(self, model: str | LLModel) -> tuple[LLMClient, LLModel]:
        """Return the agent's client for `"provider:id"`, and the model."""
        return self._scope.setup.resolve_model(model)

    async def _request(
        self,
        prompt: Prompt,
        names: Iterable[str] | None,
        model: str | LLModel | None,
        client: LLMClient | None,
        *,
        aside: bool,
    ) -> Message:
        setup = self._scope.setup
        if model is None:
            client = client or setup.client
            model = setup.model
        elif client is None:
            client, model = setup.resolve_model(model)
        else:
            client, model = resolve_model(model, client)
        tools = setup.tools.descriptors() if names is None else self._describe(names)
        params = prompt.params
        if names is not None and not tools and (params.tool_choice or params.provider_tools):
            params = attrs.evolve(params, tool_choice=None, provider_tools=())
            prompt = attrs.evolve(prompt, params=params)
        calls = self._scope.run.calls
        return await calls.model(self._scope, prompt, model, tools, client, aside=aside)

    def _describe(self, names: Iterable[str]) -> list[ToolDescriptor]:
        found = []
        for name in [names] if isinstance(names, str) else names:
            require(name, str, "A tool's name")
            tool = self.get_tool(name)
            if tool is None:
                raise ConfigError(
                    f"The agent has no tool {name!r}. {suggest(name, self.tool_names)}"
                )
            found.append(tool.descriptor)
        return found
