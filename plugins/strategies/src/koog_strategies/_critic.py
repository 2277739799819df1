"""A model judges an answer, and the agent revises it until it is accepted."""

from typing import Annotated, Any

import attrs

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgentStrategy,
    LimitExceeded,
    Message,
    NodeSession,
    RunContext,
    single_run_strategy,
)
from koog.graph import replayable, value_text
from koog.plugins import Bounds, checked
from koog.tools import to_json
from koog_strategies import _reading
from koog_strategies._common import Adviser, paragraphs

_VERDICT = _reading.verdict("correct", "incorrect")


@attrs.frozen
class CriticVerdict:
    """Whether a solution passed, and what the critic said of it."""

    successful: bool
    feedback: str = ""


@attrs.frozen
class LLMCritic(Adviser):
    """Judges solutions."""

    criteria: str = attrs.field(default="", kw_only=True)
    """What a solution must meet, beyond solving the task."""

    async def judge(
        self, task: str, solution: str, *, context: RunContext | None = None
    ) -> CriticVerdict:
        """Ask whether `solution` solves `task`.

        With a run's `context`, the request is journalled and the critic also sees the conversation.
        """
        question = paragraphs(
            f"<task>\n{task}\n</task>" if task else "",
            f"<solution>\n{solution}\n</solution>",
            f"The solution must also meet these criteria: {self.criteria}" if self.criteria else "",
            'Act as a critic. The verdict is "correct" if the solution solves the task, and '
            '"incorrect" if it does not. As the reason, say what must change.',
        )
        background = context.prompt().messages if context else ()
        return CriticVerdict(*await self._ask(context, _VERDICT, question, background))


@checked
def revise_strategy(
    critic: LLMCritic | None = None,
    max_revisions: Annotated[int, Bounds(ge=0)] = 3,
    *,
    worker: AIAgentStrategy | None = None,
    accept_last: bool = False,
) -> AIAgentStrategy:
    """Answer, have the answer judged, and revise it until the critic accepts it.

    Each verdict is sent as a `Custom` event with the label `"verdict"`.

    Args:
        critic: By default, the agent's model.
        max_revisions: How often a rejected answer is revised, before `LimitExceeded`.
        worker: The strategy that writes each answer. By default, the plain tool loop.
        accept_last: Return the last answer instead of raising, although it was rejected.
    """
    judge = critic or LLMCritic()
    writer = worker or single_run_strategy()

    def key(session: NodeSession) -> str:
        return f"revise{session.path.parent}"  # the worker may be a revise loop too

    @replayable
    def begin(session: NodeSession, value: Any) -> Any:
        session.set(key(session), {"task": value_text(value), "revisions": 0})
        return value

    @replayable
    async def review(session: NodeSession, draft: Any) -> dict[str, Any]:
        progress = session.get(key(session))
        verdict = await judge.judge(progress["task"], value_text(draft), context=session)
        session.emit("verdict", to_json(verdict))
        if verdict.successful or (accept_last and progress["revisions"] >= max_revisions):
            return {"answer": draft}
        return {"feedback": verdict.feedback}

    @replayable
    def revise(session: NodeSession, reviewed: dict[str, Any]) -> str | Message:
        progress = session.get(key(session))
        if progress["revisions"] >= max_revisions:
            raise LimitExceeded(
                f"The critic still rejects the answer after {max_revisions} revisions. "
                "Raise max_revisions, or pass accept_last=True.",
                limit="revisions",
            )
        session.set(key(session), {**progress, "revisions": progress["revisions"] + 1})
        request = paragraphs(
            "A critic rejected that answer.", reviewed["feedback"], "Give the whole answer again."
        )
        # A worker of the user's may have nodes that expect text.
        return Message.note(request) if writer.name == single_run_strategy().name else request

    def accepted(reviewed: dict[str, Any]) -> bool:
        return "answer" in reviewed

    return (
        AIAgentStrategy("revise", 3 * max_revisions + 4)
        .node("begin", begin)
        .subgraph("work", writer)
        .node("review", review)
        .node("revise", revise)
        .edge(START_NODE, "begin")
        .edge("begin", "work")
        .edge("work", "review")
        .edge("review", FINISH_NODE, accepted, lambda reviewed: reviewed["answer"])
        .edge("review", "revise")
        .edge("revise", "work")
    )
