"""Making a run's `deps` with the function that `--deps` names."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

from koog import AIAgent, ConfigError
from koog.errors import SessionNotFound
from koog_cli._terminal import describe

MakeDeps: TypeAlias = Callable[[Mapping[str, Any]], Any]


async def deps_for(agent: AIAgent, session: str | None, make: MakeDeps | None) -> Any:
    if make is None:
        return None
    metadata: Mapping[str, Any] = {}
    if session is not None:
        with suppress(SessionNotFound):
            metadata = (await agent.sessions.info(session)).metadata
    try:
        deps = make(metadata)
        return await deps if inspect.isawaitable(deps) else deps
    except Exception as error:
        raise ConfigError(
            f"The function of --deps raised {describe(error)}. It takes the "
            "session's metadata, which is empty for a new one, and returns the deps."
        ) from error
