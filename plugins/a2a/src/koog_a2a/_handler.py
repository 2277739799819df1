"""What the servers of an agent and of an executor have in common."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any
from urllib.parse import unquote

from a2a.auth.user import User
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import DefaultServerCallContextBuilder
from a2a.types import Task
from a2a.utils import errors
from starlette.requests import Request

from koog_server import Caller, Refusal
from koog_supervisor import log_failure

UNGUARDED_CALLER = "koog.a2a.caller"


class Handler(DefaultRequestHandler):
    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    async def drain(self) -> None: ...


class CallerAsUser(User):
    """The SDK's stores keep tasks apart by the user's name."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    @property
    def is_authenticated(self) -> bool:
        return bool(self._caller.id)

    @property
    def user_name(self) -> str:
        return self._caller.id


class Contexts(DefaultServerCallContextBuilder):
    def build_user(self, request: Request) -> User:
        return CallerAsUser(request.get(UNGUARDED_CALLER) or Caller.of(request))


def caller_of(context: ServerCallContext) -> Caller:
    return Caller(context.user.user_name)


def context_of(caller: Caller) -> ServerCallContext:
    return ServerCallContext(user=CallerAsUser(caller))


def owner_of(session: str) -> Caller:
    """Return whose session this id of the store is."""
    prefix, slash, _ = session.partition("/")
    return Caller(unquote(prefix, errors="replace") if slash else "")


def session_of(task: Task, context: ServerCallContext) -> str:
    """Return the store's id for the task's context."""
    return caller_of(context).prefix + task.context_id


class Discreet:
    """Stands before a handler, because the SDK sends callers the text of any exception."""

    def __init__(self, handler: Handler) -> None:
        self._handler = handler

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._handler, name)

        async def call(*arguments: Any) -> Any:
            with _discreetly():
                return await method(*arguments)

        async def stream(*arguments: Any) -> AsyncGenerator[Any, None]:
            with _discreetly():
                async with aclosing(method(*arguments)) as events:
                    async for event in events:
                        yield event

        if not name.startswith("on_"):
            return method
        return stream if name in ("on_message_send_stream", "on_subscribe_to_task") else call


@contextmanager
def _discreetly() -> Iterator[None]:
    try:
        yield
    except errors.A2AError:
        raise
    except Exception as error:
        refusal = Refusal.of(error)
        if refusal.status == 500 and refusal is not error:
            log_failure("a2a", "a request failed", error)
        kinds = {
            400: errors.InvalidParamsError,
            403: errors.InvalidParamsError,
            409: errors.UnsupportedOperationError,
        }
        raise kinds.get(refusal.status, errors.InternalError)(str(refusal)) from error
