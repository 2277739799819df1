"""Walking an agent's graph to an answer, for a turn of its own or inside another agent's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import attrs

from koog._loops import resolved
from koog.agent._wiring import Wiring
from koog.errors import ConfigError, StrategyError
from koog.graph import AgentStorage, NodeSession, StructuredSchema, value_text
from koog.graph._structured import settle
from koog.graph._walker import Position, walk
from koog.journal._history import as_message
from koog.journal._transcript import Transcript, as_messages
from koog.prompt import Message, Role
from koog.run import RunContext, RunRequest, TurnResult
from koog.run._interceptors import chain, links
from koog.run._limits import exceeded
from koog.run._scope import Scope


@attrs.frozen
class Output:
    """The type that the caller wants, if any."""

    schema: StructuredSchema[Any] | None
    max_fixes: int = 2

    @classmethod
    def of(cls, output: Any, max_fixes: int = 2) -> Output:
        return cls(None if output in (None, str) else StructuredSchema.of(output), max_fixes)

    async def read(self, answer: Message) -> Any:
        return await resolved(self.schema.read(answer.text)) if self.schema else answer.text

    async def reconcile(
        self, result: TurnResult[Any], original: TurnResult[Any] | None
    ) -> TurnResult[Any]:
        """Make `output` agree with a message that an interceptor changed or made up."""
        if original and (
            result.message is original.message or result.output is not original.output
        ):
            return result
        return attrs.evolve(result, output=await self.read(result.message))


async def perform(
    wiring: Wiring,
    scope: Scope,
    value: Any,
    output: Output,
    storage: AgentStorage,
    position: Position | None = None,
) -> TurnResult[Any]:
    value = await walk(wiring.graph, scope, storage, value, NodeSession, position)
    is_reply = isinstance(value, Message) and value.role is Role.ASSISTANT
    answer = value if is_reply else Message.assistant(value_text(value))
    if answer.tool_calls and not answer.text:
        raise StrategyError(
            f"Strategy {wiring.graph.name!r} finished on tool calls, which are no answer. Add an "
            "edge with ON_TOOL_CALLS to a node that runs them."
        )
    parsed = answer.text
    if output.schema:
        context = scope.child(f"{scope.path}/output").context()
        parsed, answer = await settle(context, output.schema, answer, output.max_fixes)
    run = scope.run
    run.replay.settle(scope.path)
    session = run.history.session if run.writer.is_claimed else ""
    return TurnResult(answer, run.record.tool_results(), run.record.usage, session, parsed)


async def delegate(
    wiring: Wiring,
    context: object,
    input: str | Message | None,
    output: Output,
    messages: Iterable[Message],
    handoff: bool,
) -> TurnResult[Any]:
    if not isinstance(context, RunContext):
        raise ConfigError("delegate needs the context that a tool, node or interceptor was given.")
    parent = context._scope
    if parent.setup.depth >= parent.run.limits.depth:
        raise exceeded("depth", parent.run.limits.depth)
    scope = parent.child(parent.next_path())
    setup = await wiring.setup(parent.run.deps, output.schema)
    task = parent.setup.task if input is None else as_message(input)
    scope.setup = attrs.evolve(setup, depth=parent.setup.depth + 1, task=task)
    if not handoff:
        scope.transcript = Transcript(as_messages(messages), scope.path)
        scope.run.history.note_calls(scope.transcript.messages)
    inherited = [link.interceptor for link in parent.links]
    own = [link.interceptor for link in wiring.links]
    scope.links = links([*inherited, *[each for each in own if each not in inherited]])
    asked = scope.context().input
    original: TurnResult[Any] | None = None

    async def core(request: RunRequest) -> TurnResult[Any]:
        nonlocal original
        value = input if request.input is asked else request.input
        original = await perform(wiring, scope, value, output, AgentStorage())
        return original

    among = [link for link in scope.links if link.interceptor in own]
    wrapped = chain(scope, scope.path, "run", core, among)
    result = await wrapped(RunRequest(scope.context(), asked, delegated=True))
    return await output.reconcile(result, original)
