"""An agent's memory: whose facts, about what, and the ways to recall and to learn them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from koog import LLModel, Message, NodeSession, PluginHost, RunContext, ToolContext, default_host
from koog.errors import ConfigError
from koog.graph import request_structured, value_text
from koog_memory import _wording
from koog_memory._facts import (
    Concept,
    FactType,
    MemoryScope,
    MemorySubject,
    StoredFact,
    fact_of,
    folded,
)
from koog_memory._provider import MemoryProvider, Owner, owner_key

DEFAULT_CONCEPTS = (
    Concept("name", "What the user is called"),
    Concept("location", "Where the user lives"),
    Concept("occupation", "What the user does for a living"),
    Concept("preferences", "What the user likes, dislikes or wants done", FactType.MULTIPLE),
    Concept("notes", "Other lasting facts about the user, as sentences", FactType.MULTIPLE),
)
"""What is remembered unless you name your own concepts."""


class AgentMemory:
    """What `MemoryInterceptor`, `MemoryTools` and the two nodes here work on.

    Args:
        store: A `MemoryProvider`, or a URL such as `"sqlite:///agent.db"`.
        owner: Whose facts these are: a function of the run's `deps` that returns the user's id,
            or the id itself if the agent has one user.
        concepts: What to learn.
        subject: What new facts are about. Those about every subject in the scope are recalled.
        scope: Which of the owner's agents share the facts.
        model: The model that extracts facts, if not the agent's.
        limit: The most values that the model is shown.
        host: The plugin host, if not the default one.
    """

    def __init__(
        self,
        store: MemoryProvider | str,
        *,
        owner: Owner | Callable[[Any], Owner],
        concepts: Iterable[Concept] = DEFAULT_CONCEPTS,
        subject: MemorySubject = MemorySubject.USER,
        scope: MemoryScope = MemoryScope.CROSS_PRODUCT,
        model: str | LLModel | None = None,
        limit: int = 100,
        host: PluginHost | None = None,
    ) -> None:
        given = list(concepts)
        self._concepts = {each.keyword: each for each in given if isinstance(each, Concept)}
        if not given or len(self._concepts) < len(given):
            raise ConfigError("concepts is a list of Concepts, each with a keyword of its own.")
        if type(limit) is not int or limit < 1:
            raise ConfigError(f"limit must be a whole number above zero, not {limit!r}.")
        if not isinstance(subject, MemorySubject) or not isinstance(scope, MemoryScope):
            raise ConfigError("subject is a MemorySubject, and scope is a MemoryScope.")
        self._owner = owner if callable(owner) else owner_key(owner)
        self._subject, self._scope, self._model, self._limit = subject, scope, model, limit
        self._owns_provider = not isinstance(store, MemoryProvider)
        self.provider: MemoryProvider = (
            store
            if isinstance(store, MemoryProvider)
            else (host or default_host()).open_store(str(store), "facts")
        )

    async def recall_node(self, session: NodeSession, value: Any) -> Any:
        """A node that puts the facts at the head of the transcript, in place of earlier ones."""

        async def recall() -> None:
            text, messages = await self._recall(session), session.messages
            old = messages[0].text if messages else ""
            old = old if old.startswith(_wording.HEADER) else ""
            if text != old:
                session.replace_messages(
                    [Message.note(text)] * bool(text) + [*messages[bool(old) :]]
                )

        await session.step("recall", recall)
        return value

    async def extract_node(self, session: NodeSession, value: Any) -> Any:
        """A node that learns from the text of its input, and passes the input on."""
        await self._extract(session, value_text(value), await session.step("time", now))
        return value

    async def aclose(self) -> None:
        """Close the provider, unless it was passed in."""
        if self._owns_provider:
            await self.provider.aclose()

    def _owner_of(self, context: ToolContext) -> str:
        if not callable(self._owner):
            return self._owner
        try:
            owner = self._owner(context.deps)
        except (AttributeError, LookupError, TypeError) as error:
            raise ConfigError(
                f"Memory cannot find its owner in deps ({type(error).__name__}: {error}). "
                "Pass deps= with the user's id, to run and to resume."
            ) from error
        return owner_key(owner)

    async def _known(self, context: ToolContext) -> list[StoredFact]:
        """Single values come first, so that a long list never crowds out the user's name."""
        facts = await self.provider.list_facts(self._owner_of(context))
        return sorted(
            [each for each in facts if each.scope == self._scope],
            key=lambda each: (each.concept.fact_type is FactType.MULTIPLE, each.subject.priority),
        )

    async def _recall(self, context: ToolContext) -> str:
        facts = await self._known(context)
        shown = facts[: self._limit]
        return _wording.recalled(shown, len(facts) - len(shown)) if facts else ""

    async def _remember(
        self, context: ToolContext, concept: Concept, value: str, told: float
    ) -> None:
        fact = fact_of(concept, value, told)
        await self.provider.save(fact, self._subject, self._scope, owner=self._owner_of(context))

    async def _forget(
        self, context: ToolContext, entries: Sequence[tuple[Concept, str]], before: float
    ) -> int:
        wanted = {(concept.keyword, folded(value)) for concept, value in entries}
        return await self.provider.erase(
            self._owner_of(context),
            lambda fact: (
                (fact.subject, fact.scope) == (self._subject, self._scope)
                and (fact.concept.keyword, folded(fact.value)) in wanted
                and fact.timestamp <= before
            ),
        )

    async def _extract(
        self, context: RunContext, text: str, told: float, question: str = ""
    ) -> None:
        # The journal is asked for the same things whatever the provider holds at the time.
        if not text.strip():
            return
        known = [each for each in await self._known(context) if each.subject == self._subject]
        prompt = _wording.extraction_prompt(
            self._concepts, self._subject, known[: self._limit], text, question
        )
        schema = _wording.findings_schema(self._concepts)
        found = (await request_structured(context, schema, prompt, model=self._model)).value

        async def save() -> None:
            # Models repeat known notes, and an old value must not come back as the newest.
            old = {(each.concept.keyword, folded(each.value)) for each in known}
            for concept, value in found.facts:
                if (concept.keyword, folded(value)) not in old:
                    await self._remember(context, concept, value, told)
            if outdated := [each for each in found.outdated if each not in found.facts]:
                await self._forget(context, outdated, told)

        await context.step("save", save)


async def now() -> float:
    return time.time()
