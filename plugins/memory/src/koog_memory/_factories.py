"""What an agent file's tables become."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, TypedDict, Unpack
from weakref import WeakKeyDictionary

from koog import LLModel, PluginHost
from koog.errors import ConfigError
from koog.graph import Node
from koog.plugins import Bounds
from koog_memory._facts import Concept, MemoryScope, MemorySubject
from koog_memory._interceptor import MemoryInterceptor
from koog_memory._memory import DEFAULT_CONCEPTS, AgentMemory
from koog_memory._provider import InMemoryProvider, Owner
from koog_memory._tools import MemoryTools

_providers: WeakKeyDictionary[PluginHost, dict[str, InMemoryProvider]] = WeakKeyDictionary()


class _Options(TypedDict, total=False):
    """What the interceptor, the tools and both nodes take."""

    store: object  # a provider, or a URL as text or as an object
    owner: Owner | Callable[[Any], Owner] | None
    owner_from: str | None
    concepts: Iterable[Any]  # `_concept` says what each must hold
    subject: str | MemorySubject
    scope: str | MemoryScope
    model: str | LLModel | None
    limit: Annotated[int, Bounds(ge=1)]


def store(host: PluginHost, url: str) -> InMemoryProvider:
    """`memory:` is a new store each time. One with a name, as in `memory:team`, is shared."""
    name = url.partition(":")[2].strip("/")
    return _shared(host, url) if name else InMemoryProvider()


def _shared(host: PluginHost, url: str) -> InMemoryProvider:
    return _providers.setdefault(host, {}).setdefault(url, InMemoryProvider())


def interceptor(
    host: PluginHost, recall: bool = True, extract: bool = True, **options: Unpack[_Options]
) -> MemoryInterceptor:
    return MemoryInterceptor(_memory(host, **options), recall=recall, extract=extract)


def tools(host: PluginHost, **options: Unpack[_Options]) -> MemoryTools:
    return MemoryTools(_memory(host, **options))


def recall_facts(host: PluginHost, **options: Unpack[_Options]) -> Node:
    return _memory(host, **options).recall_node


def extract_facts(host: PluginHost, **options: Unpack[_Options]) -> Node:
    return _memory(host, **options).extract_node


def _memory(
    host: PluginHost,
    store: object = None,
    owner: Owner | Callable[[Any], Owner] | None = None,
    owner_from: str | None = None,
    concepts: Iterable[Concept | Mapping[str, Any]] = DEFAULT_CONCEPTS,
    subject: str | MemorySubject = "user",
    scope: str | MemoryScope = "cross_product",
    model: str | LLModel | None = None,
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
    where: Any = _shared(host, str(store)) if is_in_memory else store
    return AgentMemory(
        where,
        owner=from_deps if owner is None else owner,
        concepts=map(_concept, concepts),
        subject=known if isinstance(known, MemorySubject) else MemorySubject(str(subject)),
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
