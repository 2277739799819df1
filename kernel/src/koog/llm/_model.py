"""Providers, models and what they can do."""

from __future__ import annotations

import datetime
import os
from collections.abc import Iterable
from enum import StrEnum, auto

import attrs

from koog._frozen import frozen
from koog._support import typed


@frozen
class LLMProvider:
    """Who serves a model. The set is open: `id` is whatever a plugin registers."""

    id: str
    display: str = attrs.field(default="", eq=False)

    def __str__(self) -> str:
        return self.id


class LLMCapability(StrEnum):
    """Something that a model may declare.

    The set is open: a plugin's own is any text with a colon, such as `"acme:batch"`.
    """

    COMPLETION = auto()
    TEMPERATURE = auto()
    TOOLS = auto()
    TOOL_CHOICE = auto()
    MULTIPLE_CHOICES = auto()
    SPECULATION = auto()
    THINKING = auto()
    VISION = auto()
    AUDIO = auto()
    VIDEO = auto()
    DOCUMENT = auto()
    EMBED = auto()
    MODERATION = auto()
    PROMPT_CACHING = auto()
    SCHEMA_JSON_BASIC = auto()
    SCHEMA_JSON_STANDARD = auto()
    # Only koog-openai reads these two. They are here because programs name them.
    OPENAI_ENDPOINT_COMPLETIONS = auto()
    OPENAI_ENDPOINT_RESPONSES = auto()


def _as_provider(provider: LLMProvider | str) -> LLMProvider:
    return LLMProvider(provider) if isinstance(provider, str) else provider


def _as_capabilities(names: Iterable[str] | None) -> frozenset[str] | None:
    if names is None:
        return None
    return frozenset(name if ":" in name else LLMCapability(name) for name in names)


@frozen
class LLModel:
    """A model. `None` means unknown, for its capabilities as for its limits."""

    provider: LLMProvider = attrs.field(converter=_as_provider)
    id: str
    capabilities: frozenset[str] | None = attrs.field(
        default=None, converter=_as_capabilities, repr=False
    )
    context_length: int | None = attrs.field(default=None, validator=typed(int | None))
    max_output_tokens: int | None = None
    shutdown: datetime.date | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)
    """The day on which its provider stops serving it, if one is announced."""
    successor: str | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)

    def supports(self, capability: LLMCapability | str) -> bool:
        """Whether the model declares `capability`. An unknown model is assumed to."""
        return self.capabilities is None or capability in self.capabilities

    def __str__(self) -> str:
        return f"{self.provider.id}:{self.id}"


def read_catalogue(provider: LLMProvider, path: str | os.PathLike[str]) -> dict[str, LLModel]:
    """Read a provider's models from TOML.

    `[sets]` names lists of capabilities. In `[models]`, each id has an optional `context`,
    `output`, `shutdown`, `successor` and `can`, a list of capabilities and of those names.
    """
    import tomllib

    with open(path, "rb") as file:
        document = tomllib.load(file)
    sets = document.get("sets", {})

    def expand(names: list[str]) -> list[str]:
        return [each for name in names for each in (expand(sets[name]) if name in sets else [name])]

    return {
        id: LLModel(
            provider,
            id,
            expand(row["can"]) if "can" in row else None,
            row.get("context"),
            row.get("output"),
            shutdown=row.get("shutdown"),
            successor=row.get("successor"),
        )
        for id, row in document["models"].items()
    }
