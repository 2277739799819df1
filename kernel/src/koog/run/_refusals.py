"""Keeping a conversation usable after a provider has refused some of it.

A provider accepted the request that the last reply answered, so the cause is most likely in what
has come since. It never says where. So content is withheld in two steps, the cheap one first:

1. The run that was refused fails. Its input is taken back, or notes stand for its tools' results.
2. If the next run is refused too, the cause lies further back. That run tries its request without
   each suspect in turn, and what the provider accepts it without is withheld for good. If it
   accepts none, the new input is the cause, nothing older is touched, and step 1 applies.

An outage, a rate limit or a bad key is no refusal, and withholds nothing.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import suppress

import attrs

from koog.errors import ContextOverflow, RequestRejected
from koog.journal._changes import ContentWithheld
from koog.journal._path import EntryPath
from koog.journal._stamps import came_by_replacement, seq_in
from koog.journal._withheld import withhold
from koog.prompt import Message, Role, pair_calls
from koog.run._interceptors import ModelRequest
from koog.run._scope import Scope


def own_suspects(scope: Scope) -> ContentWithheld:
    """Return what a run that ends on a refusal takes back."""
    state = scope.run.state
    since = max(state.last_reply + 1, scope.run.record.first_seq)
    new = [
        message
        for message in state.transcript.messages
        # A summary is all that is left of what came before, so it is never the first to go.
        if seq_in(message.id) >= since and not came_by_replacement(message)
    ]
    inputs = [each for each in new if each.role is Role.USER and not each.tool_results]
    return ContentWithheld(messages=_ids(inputs or [each for each in new if each.tool_results]))


async def ask_past_refusals(
    scope: Scope,
    path: EntryPath,
    request: ModelRequest,
    ask: Callable[[ModelRequest], Awaitable[Message]],
) -> Message:
    """Send a request. If it is the second in a row to be refused, find what it can do without."""
    try:
        return await ask(request)
    except RequestRejected as refusal:
        if not scope.run.state.is_refused or scope.transcript.thread:
            raise
        tried = [list(request.prompt.messages)]
        for suspects in _older_suspects(scope, refusal):
            messages = withhold(request.prompt.messages, suspects)
            if messages in tried:
                continue
            tried.append(messages)
            prompt = attrs.evolve(request.prompt, messages=pair_calls(messages))
            with suppress(RequestRejected):
                reply = await ask(request.replace(prompt=prompt))
                scope.record(path, attrs.evolve(suspects, lasting=True))
                return reply
        raise


def _older_suspects(scope: Scope, refusal: RequestRejected) -> Iterator[ContentWithheld]:
    """Yield what earlier runs may have left that is refused, the smallest loss first."""
    state = scope.run.state
    older = [m for m in state.transcript.messages if seq_in(m.id) < scope.run.record.first_seq]
    attachments = _ids(message for message in older if message.attachments)
    if isinstance(refusal, ContextOverflow):
        # Text that does not fit is a matter for compaction, which keeps what it says.
        yield ContentWithheld(attachments=attachments)
        return
    reasoning = _ids(m for m in older if any(part.provider_data for part in m.parts))
    unaccepted = [message for message in older if seq_in(message.id) >= state.last_reply]
    spoken = [message for message in unaccepted if not came_by_replacement(message)]
    yield ContentWithheld(reasoning=reasoning)
    yield ContentWithheld(messages=_ids(m for m in spoken if seq_in(m.id) > state.last_reply))
    yield ContentWithheld(attachments=attachments)
    yield ContentWithheld(messages=_ids(spoken))
    yield ContentWithheld(messages=_ids(unaccepted))
    yield ContentWithheld(_ids(unaccepted), attachments, reasoning)


def _ids(messages: Iterable[Message]) -> tuple[str, ...]:
    return tuple([message.id for message in messages if message.id])
