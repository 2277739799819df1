"""Asking another model when one fails."""

from collections.abc import Sequence

from koog import Interceptor, LLMClient, LLModel, Message, PluginHost, get_logger
from koog.errors import (
    ConfigError,
    ModelUnavailable,
    ProviderUnavailable,
    RateLimitError,
    ResponseError,
)
from koog.llm import resolve_model
from koog.run import ModelRequest, Proceed


class Fallback(Interceptor):
    """Sends a failed model call to other models, in order, after the client's own retries.

    A stream that has delivered anything is never continued by another model.

    Args:
        models: Each is `"provider:id"`, an `LLModel`, or a pair of a client and one of those.
        on: The errors that move on to the next model. Others are raised at once.
    """

    def __init__(
        self,
        *models: str | LLModel | tuple[LLMClient, str | LLModel],
        on: tuple[type[Exception], ...] = (
            ProviderUnavailable,
            RateLimitError,
            ResponseError,
            ModelUnavailable,
        ),
    ) -> None:
        if not models or not all(isinstance(each, str | LLModel | tuple) for each in models):
            raise ConfigError('Fallback takes one or more models, such as "openai:gpt-5.4-mini".')
        self._models, self._on = models, on

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        # Resolved first, so that a missing plugin shows today and not during an outage.
        spares = [
            resolve_model(each[1], each[0])
            if isinstance(each, tuple)
            else request.context.resolve_model(each)
            for each in self._models
        ]
        failures: list[Exception] = []
        while True:
            try:
                return await proceed(request)
            except Exception as error:
                is_broken_stream = error in failures  # the kernel raises the same one again
                if is_broken_stream or not (spares and isinstance(error, self._on)):
                    for earlier in [] if is_broken_stream else failures:
                        error.add_note(f"An earlier model failed too: {earlier}")
                    raise
                failures.append(error)
            client, model = spares.pop(0)
            change = {"failed": str(request.model), "next": str(model)}
            get_logger("routing").warning("fallback", error=type(failures[-1]).__name__, **change)
            request.context.emit("fallback", change)
            request = request.replace(client=client, model=model)


def fallback(
    host: PluginHost, models: str | Sequence[str | LLModel | tuple[LLMClient, str | LLModel]]
) -> Fallback:
    return Fallback(*models) if isinstance(models, list | tuple) else Fallback(str(models))
