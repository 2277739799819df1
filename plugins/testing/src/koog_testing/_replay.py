"""Running an agent on a stored session's replies, and comparing what it does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

from koog import (
    AIAgent,
    Interceptor,
    KoogError,
    Message,
    RunPaused,
    ToolResult,
    TurnResult,
)
from koog.errors import RunInterrupted
from koog.journal import MemoryStore, Sessions
from koog.plugins import checked
from koog.prompt import ToolOutcome
from koog.run import ModelRequest, Proceed, ToolRequest
from koog_testing._script import Scene, difference, scenes, sessions_until


class Divergence(KoogError, AssertionError):
    """The agent no longer does what was recorded. The message is a diff."""


class _OffScript(RunInterrupted):
    """The recording has nothing here. As an interruption, this passes through tools."""


class _Prompter(Interceptor):
    """Innermost, so that the agent's own interceptors are under test too."""

    def __init__(self, scene: Scene, run_tools: bool) -> None:
        self.replies, self.results, self.run_tools = scene.replies(), scene.results(), run_tools
        self.scene = scene

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        path = request.context.path.parent
        if path not in self.replies:
            self.scene.raise_failure(path)
            raise _OffScript(f"{path}: the model was asked")
        return self.replies[path]

    async def tool_call(
        self, request: ToolRequest, proceed: Proceed[ToolRequest, ToolResult]
    ) -> ToolResult:
        path = request.context.path.parent
        recorded = self.results.get(path)
        if recorded and (not self.run_tools or recorded.outcome is ToolOutcome.UNKNOWN):
            return recorded
        if recorded is None and not self.run_tools:
            self.scene.raise_failure(path)
            raise _OffScript(f"{path}: {request.call.tool} was called")
        return await proceed(request)


@checked
async def replay(
    agent: AIAgent,
    exported: str,
    *,
    tools: Literal["run", "recorded"] = "run",
    normalize: Callable[[str], str] = str,
    deps: Any = None,
    output: Any = None,
) -> list[TurnResult[Any]]:
    """Act a stored session out again with no model, and return the result of each finished turn.

    Inputs, replies and decisions come from the journal. `Divergence` is raised if the agent asks
    the model anywhere else, or if a tool's result, a pause, an added message or an answer differs.

    Args:
        agent: The agent under test. Its store is not touched.
        exported: What `Sessions.export` or `koog sessions export` gave.
        tools: Whether tools run for real, or their results come from the journal too.
        normalize: Applied to both sides before they are compared, to blank out times or ids.
        deps: Passed to each run.
        output: The type of the last run's answer.
    """
    source = Sessions(MemoryStore())
    entries = await source.entries(id := await source.import_(exported))
    stage, results = agent.replace(store=MemoryStore()), []
    script = scenes(entries)
    last_run = next((scene for scene in reversed(script) if scene.input is not None), None)
    updates: dict[str, Any] = {}
    number = 0
    for scene in script:
        if not scene.entries[0].run:
            # It may have come while a run was paused, when the session takes no edit.
            updates |= scene.metadata()
            updates.pop("parent_thread_id", None)
            continue
        number += 1
        then = await (await sessions_until(entries, scene)).get("then", follow=False)
        if scene.input is None:
            async with stage.edit(id) as edit:
                edit.replace_messages(then.messages)
                edit.set_metadata(then.metadata)
            updates = {}
            continue
        prompter = _Prompter(scene, tools == "run")
        actor = stage.replace(interceptors=[*agent.interceptors, prompter])
        options = {"session": id, "deps": deps, "output": output if scene is last_run else None}
        before = await stage.sessions.store.read(id)
        result, halt = await _act(actor, scene, updates | scene.metadata(), options)
        updates = {}
        old, new = scene.story(), Scene(await stage.sessions.store.read(id, len(before))).story()
        if tools == "recorded":  # what happened inside a tool, or before it, did not happen now
            old, new = ({p: t for p, t in s.items() if not _is_within_call(p)} for s in (old, new))
        if then.answer:
            old["answer"] = f"\n{then.answer.text}"
            new |= {"answer": f"\n{result.text}"} if result else {"then": halt}
        else:  # it was cut short, so only what it got to can be compared
            new = {place: text for place, text in new.items() if place in old}
        if diff := difference(old, new, normalize):
            raise Divergence(f"Turn {number} of session {id!r} has changed:\n{diff}")
        results += [result] if result and then.answer else []
    return results


def _is_within_call(place: str) -> bool:
    return "/" in place.partition("/call:")[2] or place.endswith(" (pause)")


async def _act(
    agent: AIAgent, scene: Scene, metadata: dict[str, Any], options: dict[str, Any]
) -> tuple[TurnResult[Any] | None, str]:
    """Return the run's result, or why it has none."""
    recorded = scene.decisions()
    turn: dict[str, Any] = {
        "input": scene.input,
        "metadata": metadata,
        "discard_pending": True,
    }
    while True:
        try:
            return await agent.run_turn(**turn, **options), ""
        except RunPaused as paused:
            turn = {"decisions": {c.id: recorded[c.id] for c in paused.pending if c.id in recorded}}
            if not turn["decisions"]:
                return None, "it paused, and the recording has no decision"
        except RunInterrupted as halt:
            return None, str(halt)
        except Exception:
            if scene.status != "failed":
                raise
            return None, "it failed"
