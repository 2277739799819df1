"""Running one agent inside another's run."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import attrs

from koog.agent._perform import Output, perform
from koog.agent._wiring import Wiring
from koog.errors import ConfigError
from koog.graph import AgentStorage
from koog.graph._walker import Origin
from koog.journal._run_record import as_message
from koog.journal._transcript import Transcript, as_messages
from koog.prompt import Message
from koog.run import RunContext, RunRequest, TurnResult
from koog.run._interceptors import chain, name_interceptors
from koog.run._limits import exceeded


async def delegate(
    wiring: Wiring,
    context: object,
    input: str | Message | None,
    output: Output,
    *,
    messages: Iterable[Message],
    handoff: bool,
) -> TurnResult[Any]:
    if not isinstance(context, RunContext):
        raise ConfigError("delegate needs the context that a tool, node or interceptor was given.")
    parent = context._scope
    if parent.setup.depth >= parent.run.limits.depth:
        raise exceeded("depth", parent.run.limits.depth)

    wiring.check_deps(parent.run.deps)
    scope = parent.child(parent.next_path())
    setup = await wiring.setup(parent.run.deps, output.schema)
    task = parent.setup.task if input is None else as_message(input)
    scope.setup = attrs.evolve(setup, depth=parent.setup.depth + 1, task=task)
    if not handoff:
        scope.transcript = Transcript.seeded(as_messages(messages), thread=scope.path)

    # Its calls pass the parent's interceptors too, but its run passes only its own.
    inherited = [each.interceptor for each in parent.interceptors]
    own = [each.interceptor for each in wiring.interceptors]
    added = [each for each in own if each not in inherited]
    scope.interceptors = name_interceptors([*inherited, *added])
    around_run = [each for each in scope.interceptors if each.interceptor in own]

    asked = RunContext(scope).input
    original: TurnResult[Any] | None = None

    async def proceed(request: RunRequest) -> TurnResult[Any]:
        nonlocal original
        value = input if request.input is asked else request.input
        original = await perform(wiring.graph, scope, Origin(value, AgentStorage()), output)
        return original

    intercepted = chain(scope, scope.path, "run", proceed, around_run)
    result = await intercepted(RunRequest(RunContext(scope), asked, delegated=True))
    return await output.reconcile(result, original)
