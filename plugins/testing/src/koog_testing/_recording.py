"""A conversation that is recorded once, and replayed from then on."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from koog import AIAgent, ConfigError, Message, TurnResult
from koog.agent import Input
from koog.journal import MemoryStore, Sessions
from koog_testing._conversation import Decide, finish
from koog_testing._replay import Divergence, replay

_INPUTS_KEY = "koog_testing.inputs"


class Recording:
    """A file that holds an exported session. The `recording` fixture gives one for each test."""

    def __init__(self, path: str | os.PathLike[str], *, record: bool = False) -> None:
        self.path = Path(path)
        self._record = record
        self._is_used = False

    async def run(
        self,
        agent: AIAgent,
        *inputs: Input,
        decide: Decide | None = None,
        tools: Literal["run", "recorded"] = "run",
        normalize: Callable[[str], str] = str,
        deps: Any = None,
        output: Any = None,
    ) -> TurnResult[Any]:
        """Give the agent each input in turn, and return the last result.

        When recording, the real model answers and `decide` settles each pending call. Otherwise
        this is `replay`, which explains the other arguments.
        """
        if not inputs or self._is_used:
            raise ConfigError(
                "A recording holds one conversation. Pass all its inputs in one call."
            )
        self._is_used = True
        asked = [_summary(each) for each in inputs]
        if self._record:
            live = agent.replace(store=MemoryStore())
            options = {"session": "recording", "deps": deps, "metadata": {_INPUTS_KEY: asked}}
            for each in inputs[:-1]:
                await finish(live, each, decide, **options)
            result = await finish(live, inputs[-1], decide, output=output, **options)
            self._save(await live.sessions.export("recording"))
            return result
        exported, sessions = self._load(), Sessions(MemoryStore())
        recorded = (await sessions.get(await sessions.import_(exported))).metadata.get(_INPUTS_KEY)
        if recorded != asked:
            raise Divergence(
                f"{self.path} answers {recorded}, not {asked}. Run pytest --koog-record."
            )
        turns = await replay(
            agent, exported, tools=tools, normalize=normalize, deps=deps, output=output
        )
        return turns[-1]

    def _save(self, exported: str) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(exported, encoding="utf-8")

    def _load(self) -> str:
        try:
            return self.path.read_text(encoding="utf-8")
        except (OSError, UnicodeDecodeError) as error:
            raise ConfigError(
                f"Cannot read {self.path} ({error}). Run pytest --koog-record."
            ) from error


def _summary(input: Input) -> str:
    if isinstance(input, str):
        return input
    message = input if isinstance(input, Message) else Message.user(*input)
    return " ".join([message.text, *[f"[{each.media_type}]" for each in message.attachments]])
