"""What each model call was sent, for agents with `keep_requests`.

A request repeats most of the one before it, so it is stored as references. A stretch of the
transcript is two indices. Anything else is a value that the session keeps once, under its digest.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from koog._frozen import frozen
from koog._support import redact
from koog.journal import _changes as changes
from koog.journal._fold import fold, off_loop_if_long
from koog.journal._log import Log
from koog.journal._state import State
from koog.journal._typed import TypedEntry
from koog.prompt import LLMParams, Message, Prompt, Schema, ToolChoice
from koog.tools import ToolDescriptor, to_json


@frozen
class StoredRequest:
    """One model call, as the client got it."""

    prompt: Prompt
    """Its messages begin with the system prompt."""
    model: str
    tools: tuple[ToolDescriptor, ...]
    provider_params: Mapping[str, Any]
    """The fields that a provider's own kind of `LLMParams` added."""
    run: str
    path: str
    time: float


class RequestEncoder:
    """Turns the requests of one turn into changes."""

    def __init__(self) -> None:
        self.kept: set[str] = set()
        """The digests of the values that the session is known to have."""
        self.needed: dict[str, Any] = {}
        """By digest, the other values that requests have referred to."""
        self.previous: dict[str, tuple[Message, ...]] = {}
        """By private thread, the messages of the last request that was recorded."""

    def encode(
        self,
        prompt: Prompt,
        model: str,
        tools: Sequence[ToolDescriptor],
        *,
        transcript: Sequence[Message],
        thread: str,
    ) -> changes.RequestSent:
        # No reader can rebuild a private transcript, so there a request refers to the one before.
        is_relative = thread in self.previous
        source = self.previous[thread] if is_relative else transcript
        places = {id(message): at for at, message in enumerate(source)}
        places_by_id = {message.id: at for at, message in enumerate(source) if message.id}

        references: list[Any] = []
        for message in prompt.messages:
            at = places.get(id(message), places_by_id.get(message.id or ""))
            if at is None or source[at] != message:
                references.append(self._keep(message.to_json()))
            elif references and isinstance(references[-1], list) and references[-1][1] == at:
                references[-1][1] = at + 1
            else:
                references.append([at, at + 1])
        described = [attrs.asdict(tool, recurse=False) for tool in tools]
        return changes.RequestSent(
            model=model,
            messages=tuple(references),
            tools=self._keep(described),
            params=self._keep(to_json(prompt.params)),
            relative=is_relative,
        )

    def _keep(self, value: Any) -> str:
        text = redact(json.dumps(value))
        digest = hashlib.sha256(text.encode()).hexdigest()[:24]
        if digest not in self.kept:
            self.needed[digest] = json.loads(text)
        return digest


async def read_requests(log: Log) -> list[StoredRequest]:
    entries = (await log.whole()).tail
    # A value that a rewound request brought is still the session's one copy.
    values = {
        each.change.digest: each.change.value
        for each in entries
        if isinstance(each.change, changes.ValueKept)
    }
    previous: dict[str, Sequence[Message]] = {}
    found = []

    def watch(state: State, entry: TypedEntry) -> None:
        sent = entry.change
        if not isinstance(sent, changes.RequestSent):
            return
        source = previous[entry.thread] if sent.relative else state.transcript.messages
        messages: list[Message] = []
        for reference in sent.messages:
            if isinstance(reference, str):
                messages.append(Message.from_json(values[reference]))
            else:
                messages += source[slice(*reference)]
        previous[entry.thread] = messages
        params, others = _read_params(values[sent.params])
        tools = tuple([ToolDescriptor(**tool) for tool in values[sent.tools]])
        prompt = Prompt(messages, params)
        found.append(
            StoredRequest(prompt, sent.model, tools, others, entry.run, entry.path, entry.time)
        )

    await off_loop_if_long(entries, lambda: fold(State(log.session), entries, watch))
    return found


def _read_params(data: Mapping[str, Any]) -> tuple[LLMParams, dict[str, Any]]:
    names = attrs.fields_dict(LLMParams)
    common = {name: value for name, value in data.items() if name in names}
    for name, kind in (("schema", Schema), ("tool_choice", ToolChoice)):
        if common.get(name):
            common[name] = kind(**common[name])
    return LLMParams(**common), {name: value for name, value in data.items() if name not in names}
