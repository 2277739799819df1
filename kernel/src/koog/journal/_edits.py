"""What an entry does to a transcript: the session's own, a private one, or one being replayed."""

from koog.journal import _changes as changes
from koog.journal._codec import Change
from koog.journal._path import is_in_output
from koog.journal._stamps import stamped
from koog.journal._transcript import Transcript
from koog.journal._typed import TypedEntry
from koog.journal._withheld import withhold
from koog.prompt import Message, Role
from koog.prompt._part_json import expect

_ALWAYS = (
    changes.MessageAdded,
    changes.MessagesReplaced,
    changes.ToolClosed,
    changes.InputRetracted,
    changes.ContentWithheld,
    changes.ReplyCut,
    changes.Rewound,
)
_UNLESS_ASIDE = (changes.ModelReplied, changes.ToolFinished)


def is_edit(change: Change) -> bool:
    if isinstance(change, _UNLESS_ASIDE):
        return not change.aside
    return isinstance(change, _ALWAYS)


def is_provisional(change: Change) -> bool:
    """Whether this edit is how a run leaves things as it halts, so that its resume undoes it."""
    if isinstance(change, changes.ContentWithheld):
        return not change.lasting
    return isinstance(change, changes.InputRetracted | changes.ReplyCut)


def apply_edit(transcript: Transcript, entry: TypedEntry, input: Message | None) -> None:
    """`input` is the run's, as it is stored."""
    match change := entry.change:
        case changes.ModelReplied():
            transcript.append_reply(stamped(change.message, entry))
        case changes.ToolFinished() | changes.ToolClosed():
            result = stamped(Message(Role.USER, (change.result,)), entry)
            transcript.add_result(result, overwrite=isinstance(change, changes.ToolFinished))
        case changes.MessageAdded(input=True):
            transcript.append(expect(input, Message))
        case changes.MessageAdded():
            transcript.append(stamped(_added(change, entry), entry))
        case changes.MessagesReplaced():
            old = transcript.messages
            transcript.replace(
                old[each] if isinstance(each, int) else stamped(each, entry, place)
                for place, each in enumerate(change.messages)
            )
        case changes.ReplyCut():
            transcript.append(stamped(Message.assistant(change.text), entry))
        case changes.Rewound() if change.note:
            transcript.append(stamped(Message.note(change.note), entry))
        case changes.ContentWithheld() if change.messages or change.attachments or change.reasoning:
            transcript.replace(withhold(transcript.messages, change))
        case changes.InputRetracted():
            transcript.retract()


def messages_brought(change: Change) -> list[Message]:
    """Return the messages that come from the user's code with this change."""
    if isinstance(change, changes.MessageAdded) and change.message:
        return [change.message]
    if isinstance(change, changes.RunStarted) and isinstance(change.input, Message):
        return [change.input]
    if isinstance(change, changes.MessagesReplaced):
        return [each for each in change.messages if isinstance(each, Message)]
    return []


def _added(change: changes.MessageAdded, entry: TypedEntry) -> Message:
    message: Message = expect(change.message, Message)
    if is_in_output(entry.path) and not message.is_note:
        return Message.note(message.text)  # format 1 did not mark a request to fix an answer
    return message
