"""Moderation, as an interceptor and as a node."""

import hashlib
import json
from typing import Any

from koog import Interceptor, LLMClient, LLModel, Message, NodeSession, PluginHost, Prompt
from koog.errors import ConfigError, ModelRefused
from koog.graph import Node, value_text
from koog.llm import ModerationResult, resolve_model
from koog.plugins import checked
from koog.run import ModelRequest, Proceed, RunContext, RunRequest, TurnResult

_MODEL = "openai:omni-moderation-latest"


class ContentFlagged(ModelRefused):
    """Moderation found harm. `verdict` has the categories."""

    def __init__(self, message: str, *, verdict: ModerationResult | None = None) -> None:
        super().__init__(message)
        self.verdict = verdict or ModerationResult(True)


@checked
class Moderation(Interceptor):
    """Raises `ContentFlagged` for harmful input or replies, before they are stored.

    If the moderation service fails, so does the run.

    Args:
        model: The moderation model.
        client: Its client. By default this is the agent's, or the provider's plugin's.
        input: Whether to check what each run is asked.
        output: Whether to check the text of each reply. A stream has delivered it by then.
    """

    def __init__(
        self,
        model: str | LLModel = _MODEL,
        *,
        client: LLMClient | None = None,
        input: bool = True,
        output: bool = True,
    ) -> None:
        if not (input or output):
            raise ConfigError("Moderation's input and output cannot both be false.")
        self._model, self._client, self._input, self._output = model, client, input, output

    async def run(
        self, request: RunRequest, proceed: Proceed[RunRequest, TurnResult[Any]]
    ) -> TurnResult[Any]:
        if self._input and not request.resumed:  # stored input has passed already
            verdict = await _judge(request.context, request.input, self._model, self._client)
            _refuse_harm(verdict, "input")
        return await proceed(request)

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        reply = await proceed(request)
        text = "\n".join([each.text for each in (reply, *reply.alternatives)])
        if self._output and text.strip() and not request.aside:
            said = Message.assistant(text)
            _refuse_harm(await _judge(request.context, said, self._model, self._client), "reply")
        return reply


def moderation(
    host: PluginHost, model: str | LLModel = _MODEL, input: bool = True, output: bool = True
) -> Moderation:
    return Moderation(model, input=input, output=output)


def moderate(
    host: PluginHost,
    model: str | LLModel = _MODEL,
    client: LLMClient | None = None,
    block: bool = False,
) -> Node:
    """The node returns the verdict. With `block` it passes its value on, or raises."""

    async def node(session: NodeSession, value: Any) -> Any:
        message = value if isinstance(value, Message) else Message.user(value_text(value))
        verdict = await _judge(session, message, model, client)
        if not block:
            return verdict
        _refuse_harm(verdict, f"value at {session.path}")
        return value

    return node


async def _judge(
    context: RunContext, message: Message, model: str | LLModel, client: LLMClient | None
) -> ModerationResult:
    judge, known = resolve_model(model, client) if client else context.resolve_model(model)
    digest = hashlib.sha256(json.dumps(message.to_json()["parts"]).encode()).hexdigest()

    async def ask() -> tuple[str, ModerationResult]:
        return digest, await judge.moderate(Prompt([message]), known)

    # After a crash the journal may hold a verdict on a reply that was lost and has been replaced.
    while True:
        about, verdict = await context.step("moderate", ask)
        if about == digest:
            return verdict


def _refuse_harm(verdict: ModerationResult, what: str) -> None:
    if verdict.is_harmful:
        found = ", ".join(filter(verdict.is_category_detected, verdict.categories)) or "harmful"
        raise ContentFlagged(f"Moderation flagged the {what} ({found}).", verdict=verdict)
