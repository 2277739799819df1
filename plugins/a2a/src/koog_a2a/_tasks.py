"""How a Koog run and an A2A task read as each other."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, TypeAlias

from a2a.types import (
    Artifact,
    Message,
    Part,
    Role,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatusUpdateEvent,
)
from a2a.utils.errors import InvalidParamsError

import koog
from koog.errors import RunCancelled, UnsupportedError
from koog.journal import Decision
from koog.llm import TextDelta
from koog.run import ModelResponseReceived, StreamChunkReceived
from koog_a2a._messages import data_under, files_of, is_terminal, pending_parts, text_of, text_part
from koog_server import Refusal, read_decisions

Outcome: TypeAlias = koog.TurnResult[Any] | Exception

_GOING_ON = "The wait is over, and the agent is at work."
_UNSUPPORTED = "The agent cannot do this. If you sent a file, send its content in another form."
_ANSWER = "answer"
_VERDICTS = {"yes": True, "approve": True, "no": False, "deny": False}


def read_input(message: Message) -> str | koog.Message:
    texts = [text_of(Message(parts=[part])) for part in message.parts]
    text, files = "\n".join(filter(None, texts)), files_of(message)
    if not text.strip() and not files:
        raise InvalidParamsError("The message is empty. Send some text.")
    return koog.Message.user(*filter(None, [text]), *files) if files else text


def read_reply(message: Message, task: Task) -> dict[str, Decision]:
    """Read the reply to a task that waits. Only a plain yes approves anything."""
    if (given := data_under("decisions", message)) is not None:
        return read_decisions(given)
    pending, text = data_under("pending", task.status.message) or [], text_of(message)
    files = files_of(message)
    verdict = _VERDICTS.get(text.strip().rstrip(".!").lower())
    if all(call["kind"] == "approval" for call in pending):
        if verdict is not None:
            return {call["id"]: verdict for call in pending}
        advice = "Reply yes or no, or send"
    elif len(pending) == 1 and (text.strip() or files):
        return {pending[0]["id"]: koog.Answer(koog.ToolOutput(text, files))}
    else:
        advice = "Send"
    raise InvalidParamsError(f'{advice} a data part such as {{"decisions": {{"call id": true}}}}.')


def was_sent(message: Message, task: Task) -> bool:
    """A repeated yes must not approve what the task has asked for since."""
    return any((m.message_id, m.parts) == (message.message_id, message.parts) for m in task.history)


def is_open(task: Task) -> bool:
    """Whether it has waited since its caller's last message, and has not ended."""
    return not is_terminal(task) and task.status.HasField("message")


def move(task: Task, state: TaskState, parts: Sequence[Part] = ()) -> None:
    if task.status.HasField("message"):
        task.history.append(task.status.message)
    task.status.Clear()
    task.status.state = state
    task.status.timestamp.GetCurrentTime()
    if parts:
        message = Message(message_id=str(uuid.uuid4()), role=Role.ROLE_AGENT, parts=parts)
        message.task_id, message.context_id = task.id, task.context_id
        task.status.message.CopyFrom(message)


def settle(task: Task, outcome: Outcome) -> bool:
    """Return whether the task has changed."""
    if isinstance(outcome, koog.RunPaused):
        return _pause(task, outcome)
    if isinstance(outcome, koog.TurnResult):
        files = [
            Part(raw=file.data, url=file.url, media_type=file.media_type, filename=file.name)
            for file in outcome.message.attachments
        ]
        task.artifacts.append(
            Artifact(artifact_id=_ANSWER, parts=[text_part(outcome.text), *files])
        )
        move(task, TaskState.TASK_STATE_COMPLETED)
    elif isinstance(outcome, RunCancelled):
        move(task, TaskState.TASK_STATE_CANCELED)
    else:
        reason = _UNSUPPORTED if isinstance(outcome, UnsupportedError) else Refusal.of(outcome)
        move(task, TaskState.TASK_STATE_FAILED, [text_part(str(reason))])
    return True


def go_on(task: Task) -> bool:
    return _tell(task, _GOING_ON)


def ask_again(task: Task, error: Exception, paused: koog.RunPaused) -> bool:
    """Say why a decision was not carried out. A failed task could take no other."""
    if not (own := _own_calls(paused)):
        return _pause(task, paused)
    reason = text_part(f"{Refusal.of(error)}\n")
    move(task, TaskState.TASK_STATE_INPUT_REQUIRED, [reason, *pending_parts(own)])
    return True


def _pause(task: Task, paused: koog.RunPaused) -> bool:
    """A task needs input only if its caller can give that. Any other wait is part of its work."""
    if not (own := _own_calls(paused)):
        return _tell(task, _wait_in_words(paused))
    asked = data_under("pending", task.status.message) or []
    if {call["id"] for call in asked} == {call.id for call in own}:
        return False
    move(task, TaskState.TASK_STATE_INPUT_REQUIRED, pending_parts(own))
    return True


def _own_calls(paused: koog.RunPaused) -> list[koog.PendingCall]:
    return [call for call in paused.pending if not call.approver]


def _wait_in_words(paused: koog.RunPaused) -> str:
    ends = [f"for {call.approver} to decide on {call.tool}" for call in paused.pending]
    ends += [f"for {name!r}" for name in paused.signals]
    if paused.wake_at is not None:
        ends.append(f"until {datetime.fromtimestamp(paused.wake_at, UTC):%Y-%m-%d %H:%M:%S} UTC")
    return f"The agent waits {' or '.join(ends)}. It needs nothing from you."


def _tell(task: Task, text: str) -> bool:
    part = text_part(text)
    if list(task.status.message.parts) == [part]:
        return False
    move(task, TaskState.TASK_STATE_WORKING, [part])
    return True


class Draft:
    """The answer's artifact as one subscriber has it. Each reply of the model replaces the last."""

    def __init__(self, task: Task) -> None:
        self._task, self._sent, self._is_open = task, list[str](), False

    def hear(self, event: koog.TurnEvent) -> TaskArtifactUpdateEvent | None:
        if event.scope.thread:
            return None
        if not (isinstance(event, StreamChunkReceived) and isinstance(event.chunk, TextDelta)):
            self._is_open &= not isinstance(event, ModelResponseReceived)
            return None
        append, self._is_open = self._is_open, True
        if not append:
            self._sent.clear()
        self._sent.append((part := text_part(event.chunk.token)).text)
        return self._update([part], append=append)

    def ending(self, task: Task) -> list[TaskArtifactUpdateEvent | TaskStatusUpdateEvent]:
        """Return what tells of the task's new status."""
        last = TaskStatusUpdateEvent(
            task_id=task.id, context_id=task.context_id, status=task.status
        )
        if not task.artifacts:
            return [last]
        parts = [*task.artifacts[0].parts]
        if is_sent := bool(self._sent) and parts[0].text == "".join(self._sent):
            parts = parts[1:] or [text_part("")]
        return [self._update(parts, append=is_sent, last_chunk=True), last]

    def _update(self, parts: Sequence[Part], **flags: Any) -> TaskArtifactUpdateEvent:
        task, artifact = self._task, Artifact(artifact_id=_ANSWER, parts=parts)
        return TaskArtifactUpdateEvent(
            task_id=task.id, context_id=task.context_id, artifact=artifact, **flags
        )
