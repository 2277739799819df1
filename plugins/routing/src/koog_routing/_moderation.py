"""Moderation, as an interceptor and as a node."""

from typing import Any

from koog import LLMClient, LLModel, Message, NodeSession, PluginHost, Prompt, RunContext
from koog.errors import ConfigError
from koog.graph import Node, value_text
from koog.llm import ModerationResult, resolve_model
from koog.plugins import checked
from koog_routing._guard import Guard, Judge, Stage
from koog_routing._verdicts import GuardrailBlocked, Verdicts

_MODEL = "openai:omni-moderation-latest"


class ContentFlagged(GuardrailBlocked):
    """Moderation found harm. `verdict` has the categories."""

    def __init__(self, message: str, *, verdict: ModerationResult | None = None) -> None:
        super().__init__(message)
        self.verdict = verdict or ModerationResult(True)


@checked
class Moderation(Guard):
    """Raises `ContentFlagged` for harmful input or replies, before they are stored.

    If the moderation service fails, so does the run.

    Args:
        model: The moderation model.
        client: Its client. By default this is the agent's, or the provider's plugin's.
        input: Whether to check what each run is asked.
        output: Whether to check the text of each reply.
        hold_stream: Whether a streamed reply is kept from its listeners until it has passed.
    """

    def __init__(
        self,
        model: str | LLModel = _MODEL,
        *,
        client: LLMClient | None = None,
        input: bool = True,
        output: bool = True,
        hold_stream: bool = False,
    ) -> None:
        if not (input or output):
            raise ConfigError("Moderation's input and output cannot both be false.")
        stages = [stage for stage, is_on in ((Stage.INPUT, input), (Stage.OUTPUT, output)) if is_on]
        super().__init__(stages, hold_stream=hold_stream, max_retries=0)
        self._model = model
        self._client = client

    def _judge_at(self, context: RunContext) -> Judge:
        moderator = _Moderator(context, self._model, self._client)

        async def judge(stage: Stage, message: Message) -> None:
            if stage not in self._stages:
                return
            if stage is Stage.INPUT:
                _refuse_harm(await moderator.verdict_on(message), "input")
            else:
                _refuse_harm(await moderator.verdict_on(Message.assistant(message.text)), "reply")

        return judge


def moderation(
    host: PluginHost,
    model: str | LLModel = _MODEL,
    input: bool = True,
    output: bool = True,
    hold_stream: bool = False,
) -> Moderation:
    return Moderation(model, input=input, output=output, hold_stream=hold_stream)


def moderate(
    host: PluginHost,
    model: str | LLModel = _MODEL,
    client: LLMClient | None = None,
    block: bool = False,
) -> Node:
    """The node returns the verdict. With `block` it passes its value on, or raises."""

    async def node(session: NodeSession, value: Any) -> Any:
        message = value if isinstance(value, Message) else Message.user(value_text(value))
        verdict = await _Moderator(session, model, client).verdict_on(message)
        if not block:
            return verdict
        _refuse_harm(verdict, f"value at {session.path}")
        return value

    return node


class _Moderator:
    def __init__(self, context: RunContext, model: str | LLModel, client: LLMClient | None) -> None:
        self._context = context
        self._model = model
        self._client = client
        self._verdicts = Verdicts(context, "moderate", ModerationResult)

    async def verdict_on(self, message: Message) -> ModerationResult:
        if self._client:
            client, model = resolve_model(self._model, self._client)
        else:
            client, model = self._context.resolve_model(self._model)
        return await self._verdicts.on(
            message.to_json()["parts"], lambda: client.moderate(Prompt([message]), model)
        )


def _refuse_harm(verdict: ModerationResult, what: str) -> None:
    if verdict.is_harmful:
        found = ", ".join(filter(verdict.is_category_detected, verdict.categories)) or "harmful"
        raise ContentFlagged(f"Moderation flagged the {what} ({found}).", verdict=verdict)
