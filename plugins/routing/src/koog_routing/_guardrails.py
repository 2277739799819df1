"""Guardrails as plain functions."""

import asyncio
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, TypeAlias

import attrs

from koog import ConfigError, Message, RunContext, ToolCall, ToolResult
from koog.errors import ValidationError
from koog.plugins import Bounds, checked
from koog.tools import to_json
from koog_routing._guard import Guard, Judge, Stage, Subject, Verdict, with_text
from koog_routing._verdicts import Block, Retry, Verdicts

_Functions: TypeAlias = Callable[..., Any] | Sequence[Callable[..., Any]]


@checked
class Guardrails(Guard):
    """Has your functions check what goes into a run, what the model says, and what tools do.

    A function is plain or async, and may take a `context` too. It returns `None` to pass, a new
    value to rewrite, `Retry(reason)` or `Block(reason)`. Several run in order, each on what the one
    before left, until one objects.

    Args:
        input: These get the text of a run's input, and may return new text.
        output: These get the text of each reply, and may return new text.
        tool_call: These get each `ToolCall`, and may return new arguments.
        tool_result: These get each `ToolResult`, and may return new text.
        hold_stream: Whether a streamed reply is kept from its listeners until it has passed.
        max_retries: How often the model is asked again for one reply. A further `Retry` blocks.
    """

    def __init__(
        self,
        *,
        input: _Functions = (),
        output: _Functions = (),
        tool_call: _Functions = (),
        tool_result: _Functions = (),
        hold_stream: bool = True,
        max_retries: Annotated[int, Bounds(ge=0)] = 2,
    ) -> None:
        given = zip(Stage, (input, output, tool_call, tool_result), strict=True)
        self._checks = {
            stage: [_Check(each, stage) for each in ([some] if callable(some) else some)]
            for stage, some in given
            if some
        }
        if not self._checks:
            raise ConfigError(f"Guardrails needs a function for one of: {', '.join(Stage)}.")
        super().__init__(self._checks, hold_stream=hold_stream, max_retries=max_retries)

    def _judge_at(self, context: RunContext) -> Judge:
        verdicts = Verdicts(context, "guardrail", _Outcome)

        async def judge(stage: Stage, subject: Subject) -> Verdict:
            checks = self._checks.get(stage)
            if not checks:
                return None
            if isinstance(subject, ToolCall) and (problem := _problem_with(subject, context)):
                return Block(problem)  # so that a guardrail can rely on the tool's schema
            outcome = await verdicts.on(
                [stage, _essence(subject)],
                partial(_apply, checks, subject, context),
                has_effects=any("context" in check.wants for check in checks),
            )
            return outcome.verdict()

        return judge


@attrs.frozen
class _Outcome:
    """A verdict as it is stored. It holds nothing of what was refused or taken out."""

    text: str | None = None
    arguments: dict[str, Any] | None = None
    retry: str | None = None
    block: str | None = None

    def verdict(self) -> Verdict:
        if self.block is not None:
            return Block(self.block)
        if self.retry is not None:
            return Retry(self.retry)
        return self.text if self.arguments is None else self.arguments


class _Check:
    """One of the user's functions."""

    def __init__(self, function: Callable[..., Any], stage: Stage) -> None:
        self._function = function
        self._stage = stage
        self._name = getattr(function, "__name__", type(function).__name__)
        on_offer = ["context", "message"] if stage in (Stage.INPUT, Stage.OUTPUT) else ["context"]
        signature = inspect.signature(function)
        self.wants = [name for name in list(signature.parameters)[1:] if name in on_offer]
        try:
            signature.bind(None, **dict.fromkeys(self.wants))
        except TypeError:
            raise ConfigError(
                f"The guardrail {self._name} must take what it checks as its first parameter. "
                f"After that it may take {' and '.join(on_offer)}."
            ) from None

    async def __call__(self, subject: Subject, context: RunContext) -> Verdict:
        first: object = subject
        if isinstance(subject, Message):
            first = subject.text
        elif isinstance(subject, ToolCall):  # a change in place would bypass the journal
            first = attrs.evolve(subject, arguments=to_json(subject.arguments))
        on_offer = {"context": context, "message": subject}
        wanted = {name: on_offer[name] for name in self.wants}
        if inspect.iscoroutinefunction(self._function):
            returned = self._function(first, **wanted)
        else:
            returned = await asyncio.to_thread(self._function, first, **wanted)
        return self._read(await returned if inspect.isawaitable(returned) else returned)

    def _read(self, returned: object) -> Verdict:
        takes_arguments = self._stage is Stage.TOOL_CALL
        if returned is None or isinstance(returned, Retry | Block):
            return returned
        if takes_arguments and isinstance(returned, Mapping):
            return dict(to_json(returned))
        if not takes_arguments and isinstance(returned, str):
            return returned
        raise ConfigError(
            f"The guardrail {self._name} returned {type(returned).__name__}. Return None to pass, "
            f"new {'arguments' if takes_arguments else 'text'}, Retry(reason) or Block(reason)."
        )


async def _apply(checks: Sequence[_Check], original: Subject, context: RunContext) -> _Outcome:
    outcome = _Outcome()
    subject = original
    for check in checks:
        match await check(subject, context):
            case Block(reason):
                return _Outcome(block=reason)
            case Retry(reason):
                return _Outcome(retry=reason)
            case dict(arguments) if isinstance(subject, ToolCall):
                outcome = _Outcome(arguments=arguments)
                subject = attrs.evolve(subject, arguments=arguments)
            case str(text) if isinstance(subject, ToolResult):
                outcome = _Outcome(text=text)
                subject = attrs.evolve(subject, output=text)
            case str(text) if isinstance(subject, Message):
                outcome = _Outcome(text=text)
                subject = with_text(subject, text, subject.tool_calls)
    return _Outcome() if _essence(subject) == _essence(original) else outcome


def _essence(subject: Subject) -> object:
    """Return what a verdict is about, without the ids that differ when a reply is made again."""
    if isinstance(subject, ToolCall):
        return [subject.tool, subject.arguments]
    text = subject.text if isinstance(subject, Message) else subject.output
    return Message.user(text, *subject.attachments).to_json()


def _problem_with(call: ToolCall, context: RunContext) -> str | None:
    tool = context.get_tool(call.tool)
    if call.problem or tool is None:
        return call.problem
    try:
        tool.parse(to_json(call.arguments))
    except ValidationError as error:
        return f"The arguments are invalid. {error}"
    return None
