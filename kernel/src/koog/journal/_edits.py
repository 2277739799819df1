"""What an entry does to a transcript: the session's own, a private one, or one being replayed."""

from collections.abc import Sequence

from koog.journal import _changes as changes
from koog.journal._codec import Change
from koog.journal._run_record import as_message
from koog.journal._transcript import Transcript
from koog.prompt import Message
from koog.prompt._part_json import expect

_ALWAYS = (
    changes.MessageAdded,
    changes.MessagesReplaced,
    changes.ToolClosed,
    changes.InputRetracted,
)
_UNLESS_ASIDE = (changes.ModelReplied, changes.ToolFinished)


def is_edit(change: Change) -> bool:
    if isinstance(change, _UNLESS_ASIDE):
        return not change.aside
    return isinstance(change, _ALWAYS)


def apply_edit(transcript: Transcript, change: Change, input: str | Message) -> None:
    match change:
        case changes.ModelReplied():
            transcript.append_reply(change.message)
        case changes.ToolFinished():
            transcript.add_result(change.result)
        case changes.ToolClosed():
            transcript.add_result(change.result, overwrite=False)
        case changes.MessageAdded():
            transcript.append(_added(change, input))
        case changes.MessagesReplaced():
            old = transcript.messages
            transcript.replace([old[m] if isinstance(m, int) else m for m in change.messages])
        case changes.InputRetracted():
            transcript.retract()


def messages_brought(change: Change, input: str | Message) -> Sequence[Message]:
    """Return the messages that come from the user's code with this change."""
    if isinstance(change, changes.MessageAdded):
        return [_added(change, input)]
    if isinstance(change, changes.MessagesReplaced):
        return [each for each in change.messages if isinstance(each, Message)]
    return ()


def _added(change: changes.MessageAdded, input: str | Message) -> Message:
    message: Message = as_message(input) if change.input else expect(change.message, Message)
    return message
