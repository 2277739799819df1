"""Offering the model `run_code` in place of its tools, and answering its calls."""

from collections.abc import Sequence
from typing import Annotated, Any

import attrs

from koog import ConfigError, Interceptor, Message, PluginHost, RunContext, ToolDescriptor
from koog.errors import ValidationError
from koog.plugins import Bounds, checked
from koog.prompt import Opaque, ProviderData, ToolOutcome, ToolResult
from koog.run import ModelRequest, Proceed, RunRequest, ToolRequest, TurnResult
from koog.tools import ToolOutput, check_json
from koog_code._functions import MODULES, Function, functions_of
from koog_code._script import ScriptLimits, run_script

RUN_CODE = "run_code"

_ISSUER = "koog-code"
_SCHEMA = {
    "type": "object",
    "properties": {"code": {"type": "string", "description": "The Python script."}},
    "required": ["code"],
    "additionalProperties": False,
}
_INSTRUCTIONS = """\
Run a Python script that calls the functions below. You get the value of its last expression, and \
what it prints. Do as much as you can in one script, and return only what you need.

- Use `await` at the top level, and keyword arguments. `asyncio.gather` runs calls at once; it has \
no `return_exceptions`.
- A call that fails or is denied raises RuntimeError. A `str` result may hold JSON.
- You can import {modules}. There are no files, network, generators or `async with`.
- The clock moves only when the script awaits or sleeps.
- Scripts share no variables. Those of one reply run at the same time.
- A script may make {limits.max_calls} calls, and compute for {limits.timeout:g} s.

These are defined already:

{signatures}"""
_UNFINISHED = (
    "The script did not run to its end. The calls that it made until then are not undone, so check "
    "before you repeat any."
)

_Count = Annotated[int, Bounds(ge=1)]
_Seconds = Annotated[float, Bounds(gt=0, le=86_400)]


@checked
class CodeMode(Interceptor):
    """Gives the model one tool, `run_code`, whose scripts call the agent's other tools.

    Each call of a script is checked, approved, intercepted and journalled like any other. List this
    interceptor last: one that comes after it sees neither `run_code`'s calls nor the tools' list.

    Args:
        direct: The tools that the model goes on calling by itself, and not from scripts.
        timeout: The seconds that a script may compute, and those that it may sleep. The time that
            its tools take does not count.
        max_memory_mb: What a script's values may take.
        max_calls: The calls and sleeps of one script.
        concurrency: How many of those run at once.
    """

    def __init__(
        self,
        *,
        direct: Sequence[str] = (),
        timeout: _Seconds = 60,
        max_memory_mb: _Count = 256,
        max_calls: _Count = 1000,
        concurrency: _Count = 16,
    ) -> None:
        self._direct = frozenset(direct)
        self._limits = ScriptLimits(timeout, max_memory_mb, max_calls, concurrency)

    async def run(
        self, request: RunRequest, proceed: Proceed[RunRequest, TurnResult[Any]]
    ) -> TurnResult[Any]:
        """Check the names, now that the agent's tools are known."""
        names = request.context.tool_names
        if RUN_CODE in names:
            raise ConfigError(
                f"The agent has a tool {RUN_CODE!r} of its own, and code mode needs that name. "
                "Rename it with tool.replace(name='…')."
            )
        if unknown := sorted(self._direct.difference(names)):
            raise ConfigError(
                f"direct names {unknown[0]!r}, which is no tool of the agent's. "
                f"Those are: {', '.join(names) or 'none'}."
            )
        return await proceed(request)

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        """Offer the request's tools as the functions of `run_code`."""
        messages = [_with_true_outcome(message) for message in request.prompt.messages]
        request = request.replace(prompt=attrs.evolve(request.prompt, messages=messages))

        functions = _functions(request.context)
        scripted = self._scripted(request, functions)
        if not scripted:
            return await proceed(request)
        signatures = [functions[name].signature(each) for name, each in scripted.items()]
        description = _INSTRUCTIONS.format(
            modules=", ".join(MODULES), limits=self._limits, signatures="\n\n".join(signatures)
        )
        others = [each for each in request.tools if each.name not in scripted]
        tools = [ToolDescriptor(RUN_CODE, description, _SCHEMA), *others]
        reply = await proceed(request.replace(tools=tools))
        return _with_grant(reply, None if len(scripted) == len(functions) else list(scripted))

    async def tool_call(
        self, request: ToolRequest, proceed: Proceed[ToolRequest, ToolResult]
    ) -> ToolResult:
        """Run a script, from its top each time. The journal answers the calls that it has made."""
        call = request.call
        if call.tool != RUN_CODE or call.problem:
            return await proceed(request)
        functions = _granted(request.context, call.id)
        if functions is None:
            return await proceed(request)  # it was not offered, so there is no such tool
        try:
            check_json(call.arguments, _SCHEMA)
        except ValidationError as error:
            output = ToolOutput(f"The script was not run. {error}", is_error=True)
        else:
            code = call.arguments["code"]
            output = await run_script(code, functions, request.context, self._limits)
        outcome = ToolOutcome.ERROR if output.is_error else ToolOutcome.OK
        return ToolResult(call.id, call.tool, output.text, outcome, output.attachments)

    def _scripted(
        self, request: ModelRequest, functions: dict[str, Function]
    ) -> dict[str, ToolDescriptor]:
        """Return the offered tools that go into scripts. Another interceptor's own cannot."""
        choice = request.prompt.params.tool_choice
        is_choice_made = choice is not None and choice.mode in ("none", "named")
        # A sub-agent may have code mode both from its parent and of its own.
        is_offered = any(each.name == RUN_CODE for each in request.tools)
        if request.aside or is_choice_made or is_offered:
            return {}
        names = functions.keys() - self._direct
        return {each.name: each for each in request.tools if each.name in names}


def interceptor(
    host: PluginHost,
    direct: Sequence[str] = (),
    timeout: _Seconds = 60,
    max_memory_mb: _Count = 256,
    max_calls: _Count = 1000,
    concurrency: _Count = 16,
) -> CodeMode:
    return CodeMode(
        direct=direct,
        timeout=timeout,
        max_memory_mb=max_memory_mb,
        max_calls=max_calls,
        concurrency=concurrency,
    )


def _functions(context: RunContext) -> dict[str, Function]:
    return functions_of(filter(None, map(context.get_tool, context.tool_names)))


def _with_grant(reply: Message, tools: Sequence[str] | None) -> Message:
    """Store with a reply which tools its scripts may call. `None` is all of them.

    A node or an interceptor may offer only some. The script runs later, perhaps in another process,
    and must not reach the others. Providers leave out a part that is not theirs.
    """
    parts = [part for part in reply.parts if part.data_for(_ISSUER) is None]
    if any(call.tool == RUN_CODE for call in reply.tool_calls):
        parts.insert(0, Opaque(provider_data=ProviderData(_ISSUER, {"tools": tools})))
    alternatives = tuple(_with_grant(each, tools) for each in reply.alternatives)
    return attrs.evolve(reply, parts=parts, alternatives=alternatives)


def _granted(context: RunContext, call_id: str) -> list[Function] | None:
    """Return what `_with_grant` stored for this call, if anything."""
    for message in reversed(context.messages):
        if all(call.id != call_id for call in message.tool_calls):
            continue
        for grant in filter(None, (part.data_for(_ISSUER) for part in message.parts)):
            functions = _functions(context)
            names = functions if grant["tools"] is None else grant["tools"]
            return [functions[name] for name in names if name in functions]
    return None


def _with_true_outcome(message: Message) -> Message:
    """The journal has no start for a script, so one that was left behind counts as not run."""
    match message.parts:
        case [ToolResult(outcome=ToolOutcome.NOT_RUN) as result] if result.tool == RUN_CODE:
            unknown = attrs.evolve(result, output=_UNFINISHED, outcome=ToolOutcome.UNKNOWN)
            return attrs.evolve(message, parts=[unknown])
    return message
