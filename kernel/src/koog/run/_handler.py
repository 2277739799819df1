"""Koog's callbacks, as a view of the event stream."""

from collections.abc import Callable, Mapping
from inspect import iscoroutinefunction
from typing import Any, Self, TypeVar

from koog.errors import ConfigError
from koog.prompt import Message, Prompt
from koog.run import _events as events
from koog.run._emitter import log_failure
from koog.run._events import TurnEvent

E = TypeVar("E", bound=TurnEvent)


class EventHandler:
    """An observer built from plain callbacks. Each one runs after those registered before it."""

    def __init__(self) -> None:
        self._callbacks: list[tuple[type[TurnEvent], Callable[[Any], object]]] = []

    def on_agent_starting(self, handler: Callable[[str], object]) -> Self:
        """Call `handler` with the input."""
        return self._on(events.TurnStarted, handler, lambda e: (e.input.text,))

    def on_agent_completed(self, handler: Callable[[str], object]) -> Self:
        """Call `handler` with the answer."""
        return self._on(events.TurnCompleted, handler, lambda e: (e.result.text,))

    def on_llm_call_starting(self, handler: Callable[[Prompt], object]) -> Self:
        """Call `handler` with each prompt."""
        return self._on(events.ModelCallStarted, handler, lambda e: (e.prompt,))

    def on_llm_call_completed(self, handler: Callable[[Message], object]) -> Self:
        """Call `handler` with each reply."""
        return self._on(events.ModelResponseReceived, handler, lambda e: (e.message,))

    def on_tool_call_starting(self, handler: Callable[[str, Mapping[str, Any]], object]) -> Self:
        """Call `handler` with each tool's name and arguments."""
        return self._on(events.ToolCallPending, handler, lambda e: (e.call.tool, e.call.arguments))

    def on_tool_call_completed(self, handler: Callable[[str, str], object]) -> Self:
        """Call `handler` with each tool's name and output."""
        return self._on(events.ToolCallResult, handler, lambda e: (e.call.tool, e.result.output))

    def on_node_execution_starting(self, handler: Callable[[str], object]) -> Self:
        """Call `handler` with each node's name before it runs."""
        return self._on(events.NodeStarted, handler, lambda e: (e.node,))

    def on_node_execution_completed(self, handler: Callable[[str], object]) -> Self:
        """Call `handler` with each node's name after it runs."""
        return self._on(events.NodeCompleted, handler, lambda e: (e.node,))

    def __call__(self, event: TurnEvent) -> None:
        for kind, callback in self._callbacks:
            if isinstance(event, kind):
                try:
                    callback(event)
                except Exception:
                    log_failure(event)

    def _on(
        self,
        kind: type[E],
        handler: Callable[..., object],
        arguments: Callable[[E], tuple[Any, ...]],
    ) -> Self:
        if iscoroutinefunction(handler):
            raise ConfigError(
                "EventHandler takes plain functions. Pass an async observer as events=."
            )
        self._callbacks.append((kind, lambda event: handler(*arguments(event))))
        return self
