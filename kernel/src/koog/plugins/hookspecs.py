"""The kernel's hooks.

They all have one shape. A hook takes nothing and returns names mapped to factories. A host calls
it once, when a name of that kind is first needed. A factory is a callable, or a
`"module:attribute"` string that is imported when its name is used. It is called as
`factory(host, **options)`, with the options converted and checked by its annotations. It must not
block, and leaves connecting until first use.

Two plugins that offer one name are an error, unless `tryfirst` or `trylast` says which wins. A hook
wrapper gets the list of all the plugins' mappings, and may change it.
"""
# mypy: disable-error-code="empty-body"

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import pluggy

hookspec = pluggy.HookspecMarker("koog")
hookimpl = pluggy.HookimplMarker("koog")

Factories: TypeAlias = Mapping[str, str | Callable[..., Any]]


@hookspec
def koog_clients() -> Factories:
    """Name providers. Called when a `"provider:id"` is resolved; a factory gives an `LLMClient`.

    The client holds its catalogue, and needs no key until it makes a request.
    """


@hookspec
def koog_tools() -> Factories:
    """Name tool sets. Called for `use = "name"`; a factory gives tools or a `ToolSource`."""


@hookspec
def koog_node_kinds() -> Factories:
    """Name node kinds. Called when a graph is checked; a factory gives a `Node`."""


@hookspec
def koog_stores() -> Factories:
    """Name URL schemes. Called when a URL is opened; a factory takes `url` and gives a `Store`.

    Other kinds of store add their kind to the scheme, as in `sqlite.vectors` and `sqlite.facts`.
    """


@hookspec
def koog_protocols() -> Factories:
    """Name protocols. Called by `koog serve`; a factory takes `agent` and gives a server.

    A server is an object whose `async serve()` runs until it is cancelled or told to end.
    """


@hookspec
def koog_strategies() -> Factories:
    """Name strategies. Called for `strategy = "name"`; a factory gives an `AIAgentStrategy`."""


@hookspec
def koog_interceptors() -> Factories:
    """Name interceptors. Called for `[[interceptors]]`; a factory gives an `Interceptor`."""


@hookspec
def koog_types() -> Factories:
    """Name classes, as in `"fractions.Fraction"`; a factory gives a `koog.tools.JsonForm`.

    Called on the default host when a type hint or a value is of a class that has no JSON form yet.
    A name is the top-level package and the class, and serves its subclasses too.
    """
