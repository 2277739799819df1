"""The factory that a provider's plugin registers."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Literal, Unpack

import attrs

from koog.errors import ConfigError
from koog.llm import LLMClient, LLMProvider
from koog.provider import ClientOptions, factory_of
from koog_openai._client import OpenAiCompatibleClient
from koog_openai._quirks import Quirks

Api = Literal["chat", "responses"] | None
QuirkChanges = Mapping[str, Any] | None

_SETTABLE: dict[str, tuple[Any, ...]] = {
    "max_tokens_field": ("max_tokens", "max_completion_tokens"),
    "empty_content": ("", None),
    "stream_usage": (True, False),
    "schemas": ("strict", "as_given", "json_object"),
    "needs_reasoning": (True, False),
    "strict_turns": (True, False),
}


def client_factory(
    provider: LLMProvider,
    quirks: Quirks,
    catalogue: str | os.PathLike[str] | None = None,
    *,
    find_url: Callable[[str | None], str | None] | None = None,
) -> Callable[..., LLMClient]:
    """Return a factory for `koog_clients` that gives a client with retries.

    The factory takes the options of `OpenAiCompatibleClient`, and two more. `retry` is a
    `RetryConfig`, a table of its fields, or `False`. `quirks` is a table of changes to the quirks.

    Args:
        provider: Whose models these are.
        quirks: How the service departs from plain Chat Completions.
        catalogue: A TOML file for `read_catalogue`.
        find_url: Turns the `base_url` option, which may be `None`, into the one to use.
    """
    usual = quirks

    def make(
        *, api: Api = None, quirks: QuirkChanges = None, **options: Unpack[ClientOptions]
    ) -> LLMClient:
        if find_url:
            options["base_url"] = find_url(options.get("base_url"))
        return OpenAiCompatibleClient(
            provider, quirks=changed(usual, quirks), catalogue=catalogue, api=api, **options
        )

    return factory_of(make)


def changed(quirks: Quirks, changes: QuirkChanges) -> Quirks:
    if changes is None:
        return quirks
    if not isinstance(changes, Mapping) or changes.keys() - _SETTABLE.keys():
        raise ConfigError(f"quirks is a table that may set {', '.join(_SETTABLE)}: {changes!r}.")
    for name, value in changes.items():
        if value not in _SETTABLE[name]:
            raise ConfigError(f"The quirk {name} is one of {_SETTABLE[name]}, not {value!r}.")
    return attrs.evolve(quirks, **changes)
