"""Recording what a model is sent."""

from __future__ import annotations

from koog.journal._changes import ValueKept
from koog.journal._marks import of_kept
from koog.journal._path import EntryPath
from koog.journal._requests import RequestEncoder
from koog.run._interceptors import ModelRequest
from koog.run._scope import Scope


async def record_request(
    scope: Scope, path: EntryPath, request: ModelRequest, encoder: RequestEncoder
) -> None:
    thread = scope.transcript.thread
    while True:
        transcript = scope.run.state.transcript.messages
        sent = encoder.encode(
            request.prompt, str(request.model), request.tools, transcript=transcript, thread=thread
        )
        if not encoder.needed:
            break
        # This waits, and other tasks may change the transcript meanwhile. So encode once more.
        await _keep_values(scope, path, encoder)
    scope.record(path, sent)
    if thread:
        encoder.previous[thread] = request.prompt.messages


async def _keep_values(scope: Scope, path: EntryPath, encoder: RequestEncoder) -> None:
    needed = encoder.needed
    encoder.needed = {}
    for entry in await scope.run.journal.past.find([of_kept(digest) for digest in needed]):
        if isinstance(entry.change, ValueKept):
            encoder.kept.add(entry.change.digest)
    for digest, value in needed.items():
        if digest not in encoder.kept:
            encoder.kept.add(digest)
            scope.record(path, ValueKept(digest, value))
