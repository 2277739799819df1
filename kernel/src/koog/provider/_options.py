"""The options that every provider takes, and the factory that adds retries."""

import inspect
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any, TypedDict, get_args, get_type_hints

from koog.llm import LLMClient, RetryConfig, RetryingClient
from koog.plugins import PluginHost

_Retry = RetryConfig | Mapping[str, Any] | bool


class ClientOptions(TypedDict, total=False):
    """What a client passes on to its `Endpoint`. Take them as `**options: Unpack[...]`."""

    base_url: str | None
    api_key: str | None
    timeout: float
    headers: Mapping[str, str] | None
    transport: Any


def factory_of(make: Callable[..., LLMClient]) -> Callable[..., LLMClient]:
    """Return the factory to register in `koog_clients`, for a client's class or a function.

    It takes the keyword arguments of `make`, and `retry`: a `RetryConfig`, a table of its fields,
    or `False`.
    """

    def factory(host: PluginHost, *, retry: _Retry = True, **options: Any) -> LLMClient:
        return RetryingClient(make(**options), RetryConfig.of(retry))

    # The host reads the signature, to check each option and to name the known ones in its errors.
    host, retry, _ = inspect.signature(factory).parameters.values()
    signature = inspect.Signature([host, *_options_of(make), retry])
    factory.__signature__ = signature  # type: ignore[attr-defined]
    return factory


def _options_of(make: Callable[..., LLMClient]) -> list[Parameter]:
    options = []
    for parameter in inspect.signature(make, eval_str=True).parameters.values():
        if parameter.kind is not Parameter.VAR_KEYWORD:
            options.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))
            continue
        unpacked = get_args(parameter.annotation)
        for name, hint in get_type_hints(unpacked[0] if unpacked else ClientOptions).items():
            options.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=hint))
    return options
