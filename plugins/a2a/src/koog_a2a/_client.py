"""A client for a remote agent."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import aclosing, contextmanager
from functools import cache
from ssl import SSLContext
from typing import Any, Self, TypeAlias, cast

import httpx
from a2a import types
from a2a.client import A2ACardResolver, Client, ClientCallContext, ClientConfig, ClientFactory
from a2a.types import AgentCard, Message, Task, TaskPushNotificationConfig
from a2a.utils.constants import AGENT_CARD_WELL_KNOWN_PATH
from a2a.utils.errors import JSON_RPC_ERROR_CODE_MAP

from koog import ConfigError, KoogError, PerLoop
from koog_a2a._errors import A2AError
from koog_a2a._messages import is_settled, user_text
from koog_a2a._tracing import trace_headers
from koog_a2a._transport import Transport

StreamEvent: TypeAlias = (
    Task | Message | types.TaskStatusUpdateEvent | types.TaskArtifactUpdateEvent
)
"""What `A2AClient.stream_message` and `resubscribe` yield."""

_OUTAGE_SECONDS = 60


class A2AClient:
    """Calls a remote agent, in the protocol version and HTTP binding that its card offers.

    Every method raises `A2AError` when it fails.

    Args:
        agent: The agent's URL, that of its card, or the card.
        token: A bearer token.
        headers: More headers. With these or a token, a card that was fetched may not send the
            client to another origin.
        timeout: The seconds of silence after which a request fails.
        http_client: Your own client, in place of the three above. It is not closed.
    """

    def __init__(
        self,
        agent: str | AgentCard,
        *,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 600,
        http_client: httpx.AsyncClient | None = None,
    ) -> None:
        self._card = agent if isinstance(agent, AgentCard) else None
        self._url = None if isinstance(agent, AgentCard) else _read_url(agent)
        self._name = self._url.netloc.decode() if self._url else cast(AgentCard, agent).name
        if http_client and (token is not None or headers):
            raise ConfigError("Set the token and headers on your own http_client.")
        if type(timeout) not in (int, float) or not timeout > 0:
            raise ConfigError(f"timeout must be a number above zero, not {timeout!r}.")
        self._headers = _read_headers(token, headers or {})
        self._timeout, self._given = timeout, http_client
        self._own = PerLoop(self._connect, httpx.AsyncClient.aclose)

    async def get_agent_card(self) -> AgentCard:
        """Return the agent's card, which is fetched once."""
        if self._card is None:
            url = cast(httpx.URL, self._url)
            path = url.path if url.path.endswith(".json") else None
            path = path or url.path.rstrip("/") + AGENT_CARD_WELL_KNOWN_PATH
            with self._translated():
                resolver = A2ACardResolver(await self._http(), str(url.copy_with(path=path)), "")
                card = await resolver.get_agent_card()
                offered = [_origin(httpx.URL(each.url)) for each in card.supported_interfaces]
            if self._headers:
                near = [
                    i
                    for i, o in zip(card.supported_interfaces, offered, strict=True)
                    if o == _origin(url)
                ]
                if offered and not near:
                    raise A2AError(
                        f"The card at {self._name} points to another origin, so your credentials "
                        "were not sent. If you trust it, pass the card in place of the URL."
                    )
                card.ClearField("supported_interfaces")
                card.supported_interfaces.extend(near)
            self._card = card
        return self._card

    async def send_message(
        self,
        message: str | Message,
        *,
        wait: bool = True,
        push: TaskPushNotificationConfig | None = None,
    ) -> Task | Message:
        """Send a message, and return its task or the agent's direct reply.

        With `wait`, the task has ended or needs input. `push` is a webhook for its updates.
        """
        request = _request(message, push)
        request.configuration.return_immediately = not wait
        with self._translated():
            responses = (await self._sdk()).send_message(request, context=_traced())
            (response,) = [each async for each in responses]
        if response.HasField("message"):
            return response.message
        is_done = not wait or is_settled(response.task.status.state)
        return response.task if is_done else await self.wait_for_task(response.task.id)

    async def stream_message(
        self, message: str | Message, *, push: TaskPushNotificationConfig | None = None
    ) -> AsyncGenerator[StreamEvent, None]:
        """Send a message, and yield events until its task has ended or needs input."""
        sdk = await self._sdk(streaming=True)
        responses = sdk.send_message(_request(message, push), context=_traced())
        async with aclosing(self._events(responses)) as events:
            async for event in events:
                yield event

    async def resubscribe(self, task_id: str) -> AsyncGenerator[StreamEvent, None]:
        """Yield an unfinished task, and its events until it has ended or needs input."""
        request = types.SubscribeToTaskRequest(id=task_id)
        responses = (await self._sdk(streaming=True)).subscribe(request)
        async with aclosing(self._events(responses)) as events:
            async for event in events:
                yield event

    async def wait_for_task(self, task_id: str) -> Task:
        """Poll a task until it has ended or needs input. The agent may be down for a minute."""
        delay, heard = 0.02, time.monotonic()
        while True:
            try:
                if is_settled((task := await self.get_task(task_id)).status.state):
                    return task
                heard = time.monotonic()
            except A2AError as error:
                if not error.retryable or time.monotonic() - heard > _OUTAGE_SECONDS:
                    raise
            await asyncio.sleep(delay := min(delay * 1.25, 2))

    async def get_task(self, task_id: str, history_length: int | None = None) -> Task:
        """Return a task, with at most `history_length` of its messages."""
        request = types.GetTaskRequest(id=task_id, history_length=history_length)
        with self._translated():
            return await (await self._sdk()).get_task(request)

    async def list_tasks(
        self, *, context_id: str = "", page_size: int | None = None, page_token: str = ""
    ) -> types.ListTasksResponse:
        """Return a page of your tasks. Protocol 0.3 cannot do this."""
        request = types.ListTasksRequest(
            context_id=context_id, page_size=page_size, page_token=page_token
        )
        with self._translated():
            return await (await self._sdk()).list_tasks(request)

    async def cancel_task(self, task_id: str) -> Task:
        """Cancel a task, and return it."""
        with self._translated():
            return await (await self._sdk()).cancel_task(types.CancelTaskRequest(id=task_id))

    async def set_push_config(
        self, config: TaskPushNotificationConfig
    ) -> TaskPushNotificationConfig:
        """Give the task `config.task_id` a webhook, and return the config with its id."""
        with self._translated():
            return await (await self._sdk()).create_task_push_notification_config(config)

    async def get_push_config(
        self, task_id: str, config_id: str = ""
    ) -> TaskPushNotificationConfig:
        """Return one of a task's webhooks. One that was set without an id has the task's."""
        request = types.GetTaskPushNotificationConfigRequest(
            task_id=task_id, id=config_id or task_id
        )
        with self._translated():
            return await (await self._sdk()).get_task_push_notification_config(request)

    async def list_push_configs(self, task_id: str) -> list[TaskPushNotificationConfig]:
        """Return all of a task's webhooks."""
        request = types.ListTaskPushNotificationConfigsRequest(task_id=task_id)
        found, asked = list[TaskPushNotificationConfig](), set[str]()
        with self._translated():
            while request.page_token not in asked:
                asked.add(request.page_token)
                page = await (await self._sdk()).list_task_push_notification_configs(request)
                found += page.configs
                request.page_token = page.next_page_token
        return found

    async def delete_push_config(self, task_id: str, config_id: str) -> None:
        """Remove one of a task's webhooks."""
        request = types.DeleteTaskPushNotificationConfigRequest(task_id=task_id, id=config_id)
        with self._translated():
            await (await self._sdk()).delete_task_push_notification_config(request)

    async def aclose(self) -> None:
        """Close the connections. New ones are opened if the client is used again."""
        await self._own.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<A2AClient for {self._name}>"

    async def _events(self, responses: AsyncIterator[Any]) -> AsyncGenerator[StreamEvent, None]:
        is_over = False
        with self._translated():
            async with aclosing(cast(AsyncGenerator[Any, None], responses)):
                async for response in responses:
                    yield (event := getattr(response, response.WhichOneof("payload")))
                    if isinstance(event, Message):
                        return
                    if not isinstance(event, types.TaskArtifactUpdateEvent):
                        is_over = is_settled(event.status.state)
                        if is_over and not isinstance(event, Task):
                            return
        if not is_over:
            text = f"The stream from {self._name} ended before its task. Resubscribe."
            raise A2AError(text, retryable=True)

    async def _sdk(self, *, streaming: bool = False) -> Client:
        card, bindings = await self.get_agent_card(), ["JSONRPC", "HTTP+JSON"]
        config = ClientConfig(
            streaming, httpx_client=await self._http(), supported_protocol_bindings=bindings
        )
        with self._translated():
            return ClientFactory(config).create(card)

    async def _http(self) -> httpx.AsyncClient:
        if self._given is None and not _certificates.cache_info().currsize:
            await asyncio.to_thread(_certificates)
        return self._given or await self._own.get()

    def _connect(self) -> httpx.AsyncClient:
        timeout = httpx.Timeout(self._timeout, connect=min(self._timeout, 10))
        transport = Transport(_certificates())
        return httpx.AsyncClient(headers=self._headers, timeout=timeout, transport=transport)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except KoogError:
            raise
        except Exception as error:  # on a malformed reply, the SDK raises errors of any kind
            cause, text = error.__cause__, str(error).partition("\nFor more information")[0]
            status = cause.response.status_code if isinstance(cause, httpx.HTTPStatusError) else 0
            for value in self._headers.values():
                text = text.replace(value.removeprefix("Bearer "), "***")
            advice = " Check the token." if status in (401, 403) else ""
            raise A2AError(
                f"The call to {self._name} failed: {text[:500]}{advice}",
                code=JSON_RPC_ERROR_CODE_MAP.get(cast(Any, type(error))),
                retryable=isinstance(cause, httpx.TransportError) or status in (429, 502, 503, 504),
            ) from None  # the cause may repeat a header


async def resolve_agent_card(url: str, **options: Any) -> AgentCard:
    """Fetch the card of the agent at `url`. `options` are those of `A2AClient`."""
    async with A2AClient(url, **options) as client:
        return await client.get_agent_card()


def _request(
    message: str | Message, push: TaskPushNotificationConfig | None
) -> types.SendMessageRequest:
    return types.SendMessageRequest(
        message=user_text(message) if isinstance(message, str) else message,
        configuration=types.SendMessageConfiguration(task_push_notification_config=push),
    )


def _traced() -> ClientCallContext:
    return ClientCallContext(service_parameters=trace_headers())


@cache
def _certificates() -> SSLContext:
    return httpx.create_ssl_context()


def _origin(url: httpx.URL) -> tuple[str, bytes]:
    return url.scheme, url.netloc


def _read_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(str(text).strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise ConfigError(
            "An agent's URL is like https://example.com/agent, with no password or query. "
            "Pass credentials as token or headers."
        )
    return url


def _read_headers(token: str | None, given: Mapping[str, str]) -> dict[str, str]:
    named = {**given} if token is None else {**given, "Authorization": token}
    for name, value in named.items():
        if not isinstance(value, str) or not re.fullmatch(r"[ -~]+", value.strip()):
            raise ConfigError(f"The value for the header {name} must be one line of ASCII text.")
    headers = {name: value.strip() for name, value in named.items()}
    return headers if token is None else headers | {"Authorization": f"Bearer {token.strip()}"}
