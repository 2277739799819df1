"""Putting a pause to a chat client as a reply, and reading its answer from the next request.

The client keeps the history, so the reply ends with a mark that names the session and the calls.
It is a Markdown link definition, which chat pages do not show. It needs no signature: a caller
could send the same to `/resume`, and a model is never shown the session's id, which is random.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import quote, unquote

import attrs

from koog import Answer, Message, PendingCall, Role, ToolOutput
from koog.journal import Decision
from koog.prompt import Text

_MARK = re.compile(r"\n\n\[//\]: # \(koog (approval|question)((?: [^\s()]+){2,})\)\s*\Z")
_WORDS = {"yes": True, "y": True, "no": False, "n": False}


def question_for(session: str, pending: Sequence[PendingCall]) -> str | None:
    """Return `None` unless one message of the caller's can decide all that is pending."""
    if not pending or any(call.approver for call in pending):
        return None
    if all(call.kind == "approval" for call in pending):
        kind = "approval"
        text = "\n\n".join([*map(_as_code, pending), "Reply yes or no."])
    elif len(pending) == 1:
        kind = "question"
        text = pending[0].prompt
    else:
        return None
    names = [quote(name, safe="", errors="replace") for name in (session, *(c.id for c in pending))]
    return f"{text}\n\n[//]: # (koog {kind} {' '.join(names)})"


def answer_in(earlier: Sequence[Message], last: Message) -> tuple[str, dict[str, Decision]] | None:
    """Return the session and the decisions, if `last` answers a question just before it."""
    if not earlier or earlier[-1].role is not Role.ASSISTANT:
        return None
    mark = _MARK.search(earlier[-1].text)
    if mark is None:
        return None
    session, *ids = map(unquote, mark[2].split())
    if mark[1] == "question":
        return session, dict.fromkeys(ids, Answer(ToolOutput(last.text, last.attachments)))
    verdict = _WORDS.get(last.text.strip().rstrip(".!").lower())
    return None if verdict is None else (session, dict.fromkeys(ids, verdict))


def without_mark(message: Message) -> Message:
    """A model that saw a mark would learn to write one."""
    parts = [Text(_MARK.sub("", x.text)) if isinstance(x, Text) else x for x in message.parts]
    return attrs.evolve(message, parts=parts)


def _as_code(call: PendingCall) -> str:
    """A prompt quotes a model's arguments, which must not be read as Markdown."""
    return "\n".join(f"    {line}" for line in (call.prompt or f"Run {call.tool}?").splitlines())
