"""Walking an agent's graph to an answer, for a turn of its own or inside another agent's."""

from __future__ import annotations

from typing import Any

import attrs

from koog._frozen import frozen
from koog._loops import resolved
from koog.errors import StrategyError
from koog.graph import NodeSession, StructuredSchema, value_text
from koog.graph._compiled import Graph
from koog.graph._structured import settle
from koog.graph._walker import Origin, walk
from koog.journal import _path as paths
from koog.prompt import Message, Role
from koog.run import RunContext, TurnResult
from koog.run._scope import Scope


@frozen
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
        if original is not None:
            has_same_message = result.message is original.message
            has_own_output = result.output is not original.output
            if has_same_message or has_own_output:
                return result
        return attrs.evolve(result, output=await self.read(result.message))


async def perform(graph: Graph, scope: Scope, origin: Origin, output: Output) -> TurnResult[Any]:
    value = await walk(graph, scope, origin, NodeSession)
    is_reply = isinstance(value, Message) and value.role is Role.ASSISTANT
    answer = value if is_reply else Message.assistant(value_text(value))
    if answer.tool_calls and not answer.text:
        raise StrategyError(
            f"Strategy {graph.name!r} finished on tool calls, which are no answer. Add an "
            "edge with ON_TOOL_CALLS to a node that runs them."
        )
    parsed = answer.text
    if output.schema:
        context = RunContext(scope.child(paths.of_output(scope.path)))
        parsed, answer = await settle(context, output.schema, answer, output.max_fixes)
    run = scope.run
    run.replay.catch_up_accounts(scope.path)
    session = run.journal.session if run.journal.writer.is_claimed else ""
    return TurnResult(answer, run.record.tool_results(), run.record.usage, session, parsed)
