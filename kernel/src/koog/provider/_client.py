"""The client: it sends what an exchange writes, and hands it the answer."""

import warnings
from abc import abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager
from datetime import date
from typing import Any

from koog.errors import (
    AuthenticationError,
    ConfigError,
    ModelUnavailable,
    ProviderError,
    ProviderUnavailable,
    ResponseError,
    UnsupportedError,
)
from koog.llm import (
    Endpoint,
    Finish,
    LLMCapability,
    LLMClient,
    LLModel,
    LLMProvider,
    StreamChunk,
    TextDelta,
)
from koog.prompt import Message, Prompt
from koog.provider._catalogue import Catalogue
from koog.provider._credential import Credential
from koog.provider._exchange import EmbeddingRoute, Exchange, ReportedError, Route
from koog.tools import ToolDescriptor


class HttpClient(LLMClient):
    """A client for a service over HTTP. A subclass writes `route`. It does not retry.

    Args:
        provider: Whose client this is.
        endpoints: Those that its routes use. They are closed with it.
        catalogue: The known models.
        credential: What the endpoints sign with. It is forgotten when the service refuses it.
    """

    def __init__(
        self,
        provider: LLMProvider,
        *endpoints: Endpoint,
        catalogue: Catalogue | None = None,
        credential: Credential[Any] | None = None,
    ) -> None:
        self.provider = provider
        self._endpoints = endpoints
        self._catalogue = Catalogue(provider) if catalogue is None else catalogue
        self._credential = credential
        self._retiring: set[str] = set()

    @abstractmethod
    async def route(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, stream: bool
    ) -> Route:
        """Return the exchange for a request, and where to send it."""

    async def embedding_route(self, model: LLModel) -> EmbeddingRoute | None:
        """Return how to get this model's vectors, if the service has embeddings."""
        return None

    def advice(self, error: ProviderError, model: LLModel) -> str:
        """Return a sentence to add to an error, if the client knows of a fix."""
        if isinstance(error, ModelUnavailable) and model.successor:
            return f"Its successor is {model.provider}:{model.successor}."
        return ""

    @property
    def catalogue(self) -> Mapping[str, LLModel]:
        return self._catalogue

    def model(self, id: str) -> LLModel:
        """Return the catalogue's model, or what its relatives there say about it."""
        return self._catalogue.find(id)

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        *_, finish = [each async for each in self._converse(prompt, model, tools, is_watched=False)]
        assert isinstance(finish, Finish)
        assert finish.message is not None
        return finish.message

    def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        return self._converse(prompt, model, tools, is_watched=True)

    async def embed(self, texts: Sequence[str], model: LLModel) -> list[list[float]]:
        if isinstance(texts, str):
            raise ConfigError("embed() takes a list of texts. Put this one in a list.")
        route = await self.embedding_route(model)
        if route is None:
            return await super().embed(texts, model)
        if not model.supports(LLMCapability.EMBED):
            raise UnsupportedError(f"{model} is not an embedding model. `koog models` lists those.")
        self._warn_of_shutdown(model)
        vectors: list[list[float]] = []
        for batch in _batches(texts, route):
            with self.reading(route.endpoint, model):
                reply = await route.endpoint.request(route.path, route.encode(batch))
                found = [_vector(each) for each in route.decode(reply)]
            if len(found) != len(batch):
                raise ResponseError(f"{model} gave {len(found)} vectors for {len(batch)} texts.")
            vectors += found
        return vectors

    @contextmanager
    def reading(self, endpoint: Endpoint, model: LLModel) -> Iterator[None]:
        """Inside this block, whatever is wrong with a reply is a `ProviderError`, with advice."""
        try:
            try:
                with endpoint.decoding():
                    yield
            except ReportedError as reported:
                raise endpoint.error(reported.body, reported.status) from None
        except ProviderError as error:
            if isinstance(error, AuthenticationError) and self._credential:
                self._credential.forget()
            advice = self.advice(error, model)
            if advice not in str(error):  # requests that shared a fetch also share its error
                error.args = (f"{error} ({advice})",)
            raise

    async def aclose(self) -> None:
        for endpoint in self._endpoints:
            await endpoint.aclose()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(base_url={self._endpoints[0].base_url!r})"

    async def _converse(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, is_watched: bool
    ) -> AsyncGenerator[StreamChunk, None]:
        """Get one reply, in as many requests as it takes. The last chunk holds it."""
        _require_chat(model)
        self._warn_of_shutdown(model)
        endpoint, path, exchange = await self.route(prompt, model, tools, stream=is_watched)
        may_ask_anew = True
        has_told_text = False
        while True:
            try:
                with self.reading(endpoint, model):
                    if exchange.is_streamed:
                        # One generator does it all, since each further one would slow every chunk.
                        async with _frames_of(exchange, endpoint, path) as frames:
                            async for frame in frames:
                                chunks = exchange.feed(frame)
                                for chunk in chunks if is_watched else ():
                                    may_ask_anew = False
                                    has_told_text = has_told_text or type(chunk) is TextDelta
                                    yield chunk
                    else:
                        exchange.read(await endpoint.request(path, exchange.body()))
                    may_ask_anew = False
                    if not exchange.goes_on():
                        reply = exchange.message()
                        break
            except ProviderError as error:
                if not (may_ask_anew and exchange.mend(error)):
                    raise
        if reply.text and not has_told_text:  # it looked like reasoning, but no answer followed
            yield TextDelta(reply.text)
        for citation in reply.citations:
            yield citation
        if reply.usage:
            yield reply.usage
        yield Finish(str(reply.finish_reason or ""), reply)

    def _warn_of_shutdown(self, model: LLModel) -> None:
        if model.shutdown is None or model.id in self._retiring:
            return
        self._retiring.add(model.id)
        verb = "retired" if model.shutdown <= date.today() else "will retire"
        text = f"The maker of {model} {verb} it on {model.shutdown}."
        if model.successor:
            text += f" Move to {model.provider}:{model.successor}."
        warnings.warn(text, FutureWarning, stacklevel=2)


@asynccontextmanager
async def _frames_of(
    exchange: Exchange, endpoint: Endpoint, path: str
) -> AsyncIterator[AsyncIterator[Any]]:
    """A stream is whole if it has said how the reply ends, whatever becomes of its connection."""
    try:
        async with aclosing(exchange.frames(endpoint, path)) as frames:
            yield frames
    except ProviderUnavailable:
        if not exchange.is_finished:
            raise
    if not exchange.is_finished:
        raise ProviderUnavailable(f"{endpoint.base_url} broke off its reply.")


def _require_chat(model: LLModel) -> None:
    if model.supports(LLMCapability.COMPLETION):
        return
    if model.supports(LLMCapability.EMBED) or model.supports(LLMCapability.MODERATION):
        raise UnsupportedError(f"{model} is not a chat model. `koog models` lists those.")


def _batches(texts: Sequence[str], route: EmbeddingRoute) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        length = len(text.encode(errors="replace"))
        if batch and (len(batch) == route.max_texts or size + length > route.max_bytes):
            yield batch
            batch = []
            size = 0
        batch.append(text)
        size += length
    if batch:
        yield batch


def _vector(numbers: Any) -> list[float]:
    if not (isinstance(numbers, list) and numbers):
        raise ValueError("an embedding is not a list of numbers")
    return list(map(float, numbers))
