"""Asking for several replies, and going on with one."""

from collections.abc import Sequence
from typing import Protocol

import attrs

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgentStrategy,
    ConfigError,
    EdgeCondition,
    Message,
    NodeKind,
    NodeSession,
    Prompt,
    RunContext,
)
from koog.graph import replayable, value_text
from koog.plugins import checked
from koog_strategies import _reading
from koog_strategies._common import Adviser, Count, paragraphs, take_input


class ChoiceSelectionStrategy(Protocol):
    """Picks one of several replies."""

    async def choose(
        self, prompt: Prompt, choices: Sequence[Message], *, context: RunContext | None = None
    ) -> Message:
        """Return one of `choices`, which answer `prompt`. Inside a run, `context` is given."""


@attrs.frozen
class FirstChoice:
    """Takes the first candidate."""

    async def choose(
        self, prompt: Prompt, choices: Sequence[Message], *, context: RunContext | None = None
    ) -> Message:
        """Return the first of `choices`."""
        return _first(choices)


@attrs.frozen
class LLMChoiceSelector(Adviser):
    """Has a model say which candidate is best."""

    async def choose(
        self, prompt: Prompt, choices: Sequence[Message], *, context: RunContext | None = None
    ) -> Message:
        """Return the best of `choices`. If they do not differ, no model is asked."""
        shown = [_show(choice) for choice in choices]
        if len(set(shown)) < 2:
            return _first(choices)
        question = paragraphs(
            "These are candidates for the assistant's next reply.",
            *[f'<candidate number="{n}">\n{text}\n</candidate>' for n, text in enumerate(shown, 1)],
            "Give the number of the best one.",
        )
        best = await self._ask(context, _reading.number(len(choices)), question, prompt.messages)
        return choices[best - 1]


@checked
def choice_strategy(
    selector: ChoiceSelectionStrategy | None = None,
    choices: Count = 3,
    max_steps: int | None = None,
) -> AIAgentStrategy:
    """The tool loop, with each reply picked from several. Only the picked reply's calls run.

    Args:
        selector: Who picks. By default, the agent's model.
        choices: How many candidates each request asks for.
        max_steps: The most node visits. `None` leaves room for the agent's `max_iterations`.
    """
    picker = selector or LLMChoiceSelector()

    @replayable
    async def choose(session: NodeSession, value: object) -> Message:
        take_input(session, value)
        prompt = session.prompt(attrs.evolve(session.params, number_of_choices=choices))
        reply = await session.request_aside(prompt, tools=None)
        candidates = [attrs.evolve(reply, alternatives=()), *reply.alternatives]
        asked = session.prompt()  # an interceptor may have compacted the transcript

        async def pick() -> int:
            chosen = await picker.choose(asked, candidates, context=session)
            if chosen not in candidates:
                raise ConfigError(f"{type(picker).__name__}.choose must return one of its choices.")
            return candidates.index(chosen)

        session.append(chosen := candidates[await session.step("choose", pick)])
        return chosen

    return (
        AIAgentStrategy("choice", max_steps)
        .node("choose", choose)
        .node("execute_tools", NodeKind.EXECUTE_TOOLS)
        .edge(START_NODE, "choose")
        .edge("choose", "execute_tools", EdgeCondition.ON_TOOL_CALLS)
        .edge("choose", FINISH_NODE, EdgeCondition.ON_ASSISTANT_MESSAGE)
        .edge("execute_tools", "choose", transform=lambda _: None)
    )


def _first(choices: Sequence[Message]) -> Message:
    if not choices:
        raise ConfigError("There is nothing to choose from. Pass at least one candidate.")
    return choices[0]


def _show(choice: Message) -> str:
    calls = [f"Calls {call.tool} with {value_text(call.arguments)}" for call in choice.tool_calls]
    return paragraphs(choice.text, *calls)
