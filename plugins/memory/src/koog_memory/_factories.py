"""What an agent file's tables become."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from koog import PluginHost
from koog.errors import ConfigError
from koog.graph import Node
from koog_memory._facts import Concept, MemoryScope, MemorySubject
from koog_memory._interceptor import MemoryInterceptor
from koog_memory._memory import DEFAULT_CONCEPTS, AgentMemory
from koog_memory._provider import InMemoryProvider
from koog_memory._tools import MemoryTools

_providers: WeakKeyDictionary[PluginHost, dict[str, InMemoryProvider]] = WeakKeyDictionary()


def store(host: PluginHost, url: str) -> InMemoryProvider:
    """`memory:` is a new store each time. One with a name, as in `memory:team`, is shared."""
    name = url.partition(":")[2].strip("/")
    return _shared(host, url) if name else InMemoryProvider()


def _shared(host: PluginHost, url: str) -> InMemoryProvider:
    return _providers.setdefault(host, {}).setdefault(url, InMemoryProvider())


def interceptor(
    host: PluginHost, recall: bool = True, extract: bool = True, **options: Any
) -> MemoryInterceptor:
    return MemoryInterceptor(_checked(host, options), recall=recall, extract=extract)


def tools(host: PluginHost, **options: Any) -> MemoryTools:
    return MemoryTools(_checked(host, options))


def recall_facts(host: PluginHost, **options: Any) -> Node:
    return _checked(host, options).recall_node


def extract_facts(host: PluginHost, **options: Any) -> Node:
    return _checked(host, options).extract_node


def _checked(host: PluginHost, options: Mapping[str, Any]) -> AgentMemory:
    valid = [*inspect.signature(_memory).parameters][1:]
    if unknown := options.keys() - valid:
        raise ConfigError(
            f"Memory has no option {min(unknown)!r}. Choose from: {', '.join(valid)}."
        )
    return _memory(host, **options)


def _memory(
    host: PluginHost,
    store: str | None = None,
    owner: str | None = None,
    owner_from: str | None = None,
    concepts: Sequence[Concept | Mapping[str, Any]] = DEFAULT_CONCEPTS,
    subject: str = "user",
    scope: str = "cross_product",
    model: str | None = None,
    limit: int = 100,
) -> AgentMemory:
    if store is None or (owner is None) == (owner_from is None):
        raise ConfigError(
            'Memory needs a store, as in store = "sqlite:///agent.db", and either owner = "me" for '
            'one user, or owner_from = "user_id" to name the field of deps that holds the user.'
        )

    def from_deps(deps: Any) -> Any:
        return deps[owner_from] if isinstance(deps, Mapping) else getattr(deps, str(owner_from))

    known = getattr(MemorySubject, str(subject).upper(), None)
    # An agent file's tools, nodes and interceptor have only the URL by which to find each other.
    is_in_memory = str(store).lower() == "memory:"
    return AgentMemory(
        _shared(host, store) if is_in_memory else store,
        owner=from_deps if owner is None else owner,
        concepts=map(_concept, concepts),
        subject=known if isinstance(known, MemorySubject) else MemorySubject(subject),
        scope=MemoryScope(*str(scope).split(":", 1)),
        model=model,
        limit=limit,
        host=host,
    )


def _concept(given: Concept | Mapping[str, Any]) -> Concept:
    try:
        return given if isinstance(given, Concept) else Concept(**given)
    except TypeError as error:
        raise ConfigError(
            "Each concept is a table with a keyword, a description and, optionally, a fact_type."
        ) from error
