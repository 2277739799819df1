"""Tasks in the store that holds an agent's sessions."""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from typing import Any
from urllib.parse import unquote

from a2a.server.context import ServerCallContext
from a2a.server.tasks import InMemoryTaskStore, TaskStore
from a2a.types import ListTasksRequest, ListTasksResponse, Task
from google.protobuf.json_format import MessageToDict, ParseDict

from koog.journal import Entry, Sessions, Store
from koog_a2a._handler import context_of, session_of
from koog_a2a._push_store import link_configs
from koog_a2a._records import append, digest
from koog_server import Caller

_Json = dict[str, Any]

_TYPE = "a2a:task"


class JournalTaskStore(TaskStore):
    """Keeps each caller's tasks in a Koog store. A save adds only what has changed.

    Args:
        store: Such as `agent.sessions.store`.
        name: Keeps apart the tasks of servers that share the store.
    """

    def __init__(self, store: Store, name: str = "agent") -> None:
        self._store, self._name = store, name

    async def save(self, task: Task, context: ServerCallContext) -> None:
        new, session = MessageToDict(task), self._session(task.id, context)
        owner = session_of(task, context)
        await append(
            self._store, session, _TYPE, lambda old: _change(_fold(old), new), belongs_to=owner
        )

    async def get(self, task_id: str, context: ServerCallContext) -> Task | None:
        return await self._read(self._session(task_id, context))

    async def list(self, params: ListTasksRequest, context: ServerCallContext) -> ListTasksResponse:
        """Return a page. Its order is by last change, so all of the caller's tasks are read."""
        index = InMemoryTaskStore(use_copying=False)
        async for id in self._ids(self._prefix(context)):
            if task := await self._read(id):
                brief = Task(id=task.id, context_id=task.context_id)
                brief.status.CopyFrom(task.status)
                await index.save(brief, context)
        found = await index.list(params, context)
        for task in found.tasks:
            if whole := await self.get(task.id, context):
                task.CopyFrom(whole)
        return found

    async def delete(self, task_id: str, context: ServerCallContext) -> None:
        await self._store.delete(self._session(task_id, context))

    async def link_to_sessions(self) -> int:
        """Have the tasks that an earlier version stored erased along with their sessions.

        Call it once after upgrading. It returns how many tasks it has linked.
        """
        # A task's record has only a digest of its caller, whom the ids of sessions name.
        callers = {""}
        async for id in self._ids(""):
            if "/" in id and not id.startswith("koog:"):
                callers.add(unquote(id.partition("/")[0], errors="surrogatepass"))
        linked = 0
        for caller in callers:
            context = context_of(Caller(caller))
            async for id in self._ids(self._prefix(context)):
                linked += await self._link(id, context)
        return linked

    async def _link(self, record: str, context: ServerCallContext) -> bool:
        task = await self._read(record)
        if task is None or (await Sessions(self._store).get(record)).parent_thread_id:
            return False
        owner = session_of(task, context)
        await link_configs(self._store, task.id, owner)  # first, so that a repeat finishes the job
        await append(self._store, record, _TYPE, _no_change, belongs_to=owner)
        return True

    async def _ids(self, prefix: str) -> AsyncIterator[str]:
        cursor = None
        while True:
            page = await self._store.list(prefix=prefix, cursor=cursor)
            for each in page.sessions:
                yield each.id
            cursor = page.cursor
            if cursor is None:
                return

    async def _read(self, session: str) -> Task | None:
        entries = await Sessions(self._store).records(session, _TYPE)
        return ParseDict(_fold(entries), Task(), ignore_unknown_fields=True) if entries else None

    def _prefix(self, context: ServerCallContext) -> str:
        return f"koog:a2a-task/{digest(self._name, context.user.user_name)}/"

    def _session(self, task_id: str, context: ServerCallContext) -> str:
        return self._prefix(context) + digest(task_id)


# A list that grows is stored as [how many of its items stay, the items after those].


def _change(old: _Json, new: _Json) -> _Json:
    parts = _parts_by_artifact(old)
    artifacts = [
        each | {"parts": _splice(parts.get(each.get("artifactId"), []), each.get("parts", []))}
        for each in new.get("artifacts", ())
    ]
    history = _splice(old.get("history", []), new.get("history", []))
    return new | {"history": history, "artifacts": artifacts}


def _no_change(entries: Sequence[Entry]) -> _Json:
    task = _fold(entries)
    return _change(task, task)


def _fold(entries: Sequence[Entry]) -> _Json:
    task: _Json = {}
    for entry in entries:
        parts = _parts_by_artifact(task)
        artifacts = [
            each | {"parts": _apply(parts.get(each.get("artifactId"), []), *each["parts"])}
            for each in entry.data["artifacts"]
        ]
        history = _apply(task.get("history", []), *entry.data["history"])
        task = {**entry.data, "history": history, "artifacts": artifacts}
    return task


def _parts_by_artifact(task: _Json) -> dict[str | None, list[Any]]:
    return {each.get("artifactId"): each["parts"] for each in task.get("artifacts", ())}


def _splice(old: list[Any], new: list[Any]) -> list[Any]:
    kept = len(old) if new[: len(old)] == old else 0
    return [kept, new[kept:]]


def _apply(old: list[Any], kept: int, added: list[Any]) -> list[Any]:
    return old[:kept] + added
