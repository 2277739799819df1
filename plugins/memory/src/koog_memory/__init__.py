"""Facts that an agent remembers about people, from one conversation to the next."""

from koog_memory._facts import (
    Concept,
    Fact,
    FactType,
    MemoryScope,
    MemorySubject,
    MultipleFacts,
    SingleFact,
    StoredFact,
)
from koog_memory._interceptor import MemoryInterceptor
from koog_memory._memory import DEFAULT_CONCEPTS, AgentMemory
from koog_memory._provider import FactRow, InMemoryProvider, MemoryProvider
from koog_memory._tools import MemoryTools

__all__ = [
    "DEFAULT_CONCEPTS",
    "AgentMemory",
    "Concept",
    "Fact",
    "FactRow",
    "FactType",
    "InMemoryProvider",
    "MemoryInterceptor",
    "MemoryProvider",
    "MemoryScope",
    "MemorySubject",
    "MemoryTools",
    "MultipleFacts",
    "SingleFact",
    "StoredFact",
]
