"""Where push-notification configs are kept."""

from __future__ import annotations

from typing import Any, NamedTuple

from a2a.server.context import ServerCallContext
from a2a.server.tasks import PushNotificationConfigStore, TaskStore
from a2a.types import TaskPushNotificationConfig
from a2a.utils.errors import InvalidParamsError
from google.protobuf.json_format import MessageToDict, ParseDict

from koog import get_logger
from koog.journal import Entry, Sessions, Store
from koog_a2a._handler import session_of
from koog_a2a._records import append, digest

MAX_CONFIGS = 10
MAX_CONFIG_BYTES = 16_384
_MAX_REMEMBERED = 50_000
_TYPE = "a2a:push"


class Target(NamedTuple):
    config: TaskPushNotificationConfig
    is_legacy: bool = False
    """Whether it was set in protocol 0.3, whose webhooks get that version's JSON."""


class PushConfigs(PushNotificationConfigStore):
    """Keeps configs in a Koog store, except for their credentials, which stay in memory.

    It does not tell callers apart: the handler has found the task among the caller's own.
    """

    def __init__(self, store: Store, tasks: TaskStore) -> None:
        self._store = store
        self._tasks = tasks
        self._with_credentials: dict[tuple[str, str], TaskPushNotificationConfig] = {}

    async def set_info(
        self,
        task_id: str,
        notification_config: TaskPushNotificationConfig,
        context: ServerCallContext,
    ) -> TaskPushNotificationConfig:
        check_size(notification_config)
        config = TaskPushNotificationConfig()
        config.CopyFrom(notification_config)
        config.task_id, config.id = task_id, config.id or task_id
        record: dict[str, Any] = {
            "legacy": "/" in context.state.get("method", ""),
            "credentials": bool(config.token or config.authentication.credentials),
        }
        if not record["credentials"]:
            record["config"] = MessageToDict(config)

        def add(entries: list[Entry]) -> dict[str, Any]:
            if len(_fold(entries).keys() | {config.id}) > MAX_CONFIGS:
                raise InvalidParamsError(f"A task has at most {MAX_CONFIGS} push configs.")
            return {config.id: record}

        task = await self._tasks.get(task_id, context)  # an executor may not have saved it yet
        owner = session_of(task, context) if task else None
        await append(self._store, _session(task_id), _TYPE, add, belongs_to=owner)
        self._with_credentials.pop((task_id, config.id), None)
        if record["credentials"]:
            self._with_credentials[task_id, config.id] = config
            if len(self._with_credentials) > _MAX_REMEMBERED:
                del self._with_credentials[next(iter(self._with_credentials))]
        return config

    async def targets(self, task_id: str) -> list[Target]:
        found = []
        for id, record in (await _read(self._store, task_id)).items():
            if not record["credentials"]:
                config = ParseDict(record["config"], TaskPushNotificationConfig())
                found.append(Target(config, record["legacy"]))
            elif remembered := self._with_credentials.get((task_id, id)):
                found.append(Target(remembered, record["legacy"]))
            else:
                advice = "this process lacks a webhook's credentials; pass push_store to keep them"
                get_logger("a2a").warning(advice, task=task_id)
        return found

    async def get_info(
        self, task_id: str, context: ServerCallContext
    ) -> list[TaskPushNotificationConfig]:
        return await self.get_info_for_dispatch(task_id)

    async def get_info_for_dispatch(self, task_id: str) -> list[TaskPushNotificationConfig]:
        return [target.config for target in await self.targets(task_id)]

    async def delete_info(
        self, task_id: str, context: ServerCallContext, config_id: str | None = None
    ) -> None:
        known = await _read(self._store, task_id)
        if gone := {id: None for id in known if config_id in (None, id)}:
            await append(self._store, _session(task_id), _TYPE, lambda _: gone)
        for id in gone:
            self._with_credentials.pop((task_id, id), None)


def check_size(config: TaskPushNotificationConfig) -> None:
    if config.ByteSize() > MAX_CONFIG_BYTES:
        raise InvalidParamsError(f"A push config has at most {MAX_CONFIG_BYTES:,} bytes.")


async def link_configs(store: Store, task_id: str, session: str) -> None:
    """Have a task's configs, if it ever had any, erased along with `session`."""
    if await Sessions(store).records(_session(task_id), _TYPE):
        await append(store, _session(task_id), _TYPE, lambda _: {}, belongs_to=session)


async def _read(store: Store, task_id: str) -> dict[str, Any]:
    return _fold(await Sessions(store).records(_session(task_id), _TYPE))


def _session(task_id: str) -> str:
    return f"koog:a2a-push/{digest(task_id)}"


def _fold(entries: list[Entry]) -> dict[str, Any]:
    records = {id: record for entry in entries for id, record in entry.data.items()}
    return {id: record for id, record in records.items() if record is not None}
