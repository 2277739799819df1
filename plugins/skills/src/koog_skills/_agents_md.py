"""AGENTS.md: what a repository tells the agents that work in it."""

import asyncio
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs

from koog import ConfigError, Interceptor, Message, PluginHost, Role, TurnResult
from koog.plugins import checked
from koog.run import ModelRequest, Proceed, RunRequest
from koog_skills._text import Unusable, read_text

_NAME = "AGENTS.md"
_MAX_BYTES = 256 * 1024
_INTRODUCTION = (
    "The project gives the instructions below. Each file holds for its own folder and all within "
    "it. Where they disagree, the nearer file wins, and the user's own words win over all."
)


@checked
class AgentsMd(Interceptor):
    """Adds a project's `AGENTS.md` files to the system prompt.

    Those in `folder` and above it, up to the root of its Git repository, are always there. One in
    a folder below joins them once a tool call's `path` has led there.

    Args:
        folder: Where the agent works. Tools' paths are taken to start here.
    """

    def __init__(self, folder: Path | str = ".") -> None:
        self._folder = Path(folder).expanduser().resolve()
        if not self._folder.is_dir():
            raise ConfigError(f"{self._folder} is not a folder. Name the one that holds {_NAME}.")

    async def run(
        self, request: RunRequest, proceed: Proceed[RunRequest, TurnResult[Any]]
    ) -> TurnResult[Any]:
        """Refuse the run before its input is stored, if a file cannot be read."""
        await asyncio.to_thread(self._instructions, ())
        return await proceed(request)

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        """Add the files as they are now."""
        if request.aside and not request.tools:  # such as a summary, which does no work there
            return await proceed(request)
        messages = request.prompt.messages
        if text := await asyncio.to_thread(self._instructions, _paths_in(messages)):
            prompt = attrs.evolve(request.prompt, messages=_with_system_text(messages, text))
            request = request.replace(prompt=prompt)
        return await proceed(request)

    def _instructions(self, paths: Iterable[str]) -> str:
        lineage = [self._folder, *self._folder.parents]
        root = next((each for each in lineage if os.path.exists(each / ".git")), self._folder)
        files = []
        for folder in reversed(lineage[: lineage.index(root) + 1]):
            files += [folder / name for name in _names_in(folder) if name.lower() == _NAME.lower()]
        for folder in self._folders_towards(paths):
            # Here only the exact name counts, since docs/agents.md is a page about agents.
            if os.path.exists(folder / _NAME) and _NAME in _names_in(folder):
                files.append(folder / _NAME)
        sections = [section for file in files if (section := self._section(file, root))]
        return "\n\n".join([_INTRODUCTION, *sections]) if sections else ""

    def _folders_towards(self, paths: Iterable[str]) -> list[Path]:
        """Return every place on the way from the agent's folder to these paths, outer first."""
        found: set[Path] = set()
        for path in paths:
            target = Path(os.path.normpath(self._folder / path))
            if not target.is_relative_to(self._folder):
                continue
            place = self._folder
            for step in target.relative_to(self._folder).parts:
                place /= step
                # A link may lead out of the project, or round in a circle.
                if place not in found and (os.path.islink(place) or not os.path.isdir(place)):
                    break
                found.add(place)
        return sorted(found)

    def _section(self, file: Path, root: Path) -> str:
        try:
            # Or a cloned repository could have any of the user's files sent to the model.
            if not Path(os.path.realpath(file)).is_relative_to(root):
                raise Unusable("It links to a file outside the project. Copy that file instead.")
            text = read_text(file, _MAX_BYTES).strip()
        except Unusable as why:
            raise ConfigError(f"Cannot read {str(file)!r}. {why}") from why
        path = Path(os.path.relpath(file.with_name(_NAME), self._folder)).as_posix()
        return f'<file path="{path}">\n{text}\n</file>' if text else ""


def agents_md(host: PluginHost, folder: Path | str = ".") -> AgentsMd:
    return AgentsMd(folder)


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError as error:
        raise ConfigError(f"Cannot look for {_NAME} in {folder}. {error.strerror}.") from error


def _paths_in(messages: Sequence[Message]) -> set[str]:
    paths = [call.arguments.get("path") for message in messages for call in message.tool_calls]
    return {path for path in paths if isinstance(path, str)}


def _with_system_text(messages: Sequence[Message], text: str) -> list[Message]:
    """Some models' templates take only one system message, so the text joins the agent's own."""
    if messages and messages[0].role is Role.SYSTEM:
        return [Message.system(f"{messages[0].text}\n\n{text}"), *messages[1:]]
    return [Message.system(text), *messages]
