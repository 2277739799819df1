"""Skills as two tools: one gives a skill's instructions, and the other its files."""

import asyncio
import itertools
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from koog import (
    ConfigError,
    PluginHost,
    Tool,
    ToolContext,
    ToolDescriptor,
    ToolError,
    ToolParameterType,
    ToolSource,
)
from koog.plugins import checked
from koog.tools import ToolParameterDescriptor
from koog_skills._discovery import Catalogue, files_of, is_content
from koog_skills._skill_file import MAX_FILE_BYTES, Skill
from koog_skills._text import Unusable, read_text

_FOLDER = Path(".agents/skills")
_MAX_LISTED_FILES = 200
_HOW_TO_USE = (
    "Get the instructions of a skill. When a task fits one of the skills below, call this before "
    "you start, and follow what it returns. Call it again if you need instructions that are no "
    "longer in the conversation."
)


@checked
class Skills(ToolSource):
    """Agent Skills. The model sees each one's description, and asks for the rest when it fits.

    The folders are read at the start of each run. A skill that cannot be used is skipped, with a
    warning that names it.

    Args:
        folder: Where the skills are, or several such places. Of two with one name, the first wins.
    """

    def __init__(self, folder: Path | Sequence[Path] | str | Sequence[str] = _FOLDER) -> None:
        given = [folder] if isinstance(folder, str | Path) else folder
        self._folders = [Path(os.path.abspath(os.path.expanduser(each))) for each in given]
        self._reported: set[str] = set()
        if not any(map(os.path.isdir, self._folders)):
            places = " or ".join(map(str, self._folders)) or "all"
            raise ConfigError(f"There is no folder of skills at {places}. Name one with folder=.")

    async def tools(self) -> Sequence[Tool]:
        """Return `activate_skill` and `read_skill_file`, or nothing if there is no skill."""
        catalogue = await asyncio.to_thread(Catalogue, self._folders)
        for problem in catalogue.problems:
            if problem not in self._reported:
                self._reported.add(problem)
                warnings.warn(problem, stacklevel=1)
        offered = {name: each for name, each in catalogue.skills.items() if each.is_for_model}
        return [_Activate(offered), _ReadFile(offered)] if offered else []


def skills(host: PluginHost, folder: Path | Sequence[Path] = _FOLDER) -> Skills:
    return Skills(folder)


class SkillTool(Tool):
    def __init__(self, descriptor: ToolDescriptor, skills: Mapping[str, Skill]) -> None:
        super().__init__(descriptor, idempotent=True)
        self._skills = skills


class _Activate(SkillTool):
    def __init__(self, skills: Mapping[str, Skill]) -> None:
        lines = [f"- {skill.name}: {skill.description}" for skill in skills.values()]
        description = "\n".join([_HOW_TO_USE, *lines])
        name = ToolParameterDescriptor("name", "The skill.", ToolParameterType.enum(*skills))
        descriptor = ToolDescriptor.from_parameters("activate_skill", description, [name])
        super().__init__(descriptor, skills)

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> str:
        return await asyncio.to_thread(_present, self._skills[arguments["name"]])


class _ReadFile(SkillTool):
    def __init__(self, skills: Mapping[str, Skill]) -> None:
        text = ToolParameterType.STRING
        parameters = [
            ToolParameterDescriptor("name", "The skill.", text),
            ToolParameterDescriptor("path", "The file, from the skill's folder.", text),
        ]
        description = "Read a file that comes with a skill, when its instructions point to one."
        descriptor = ToolDescriptor.from_parameters("read_skill_file", description, parameters)
        super().__init__(descriptor, skills)

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> str:
        skill = self._skills.get(arguments["name"])
        if skill is None:
            raise ToolError(f"There is no skill {arguments['name']!r}. activate_skill lists them.")
        try:
            return await asyncio.to_thread(_read_file, skill, arguments["path"])
        except Unusable as why:
            raise ToolError(f"Cannot read {arguments['path']!r}. {why}") from why


def _present(skill: Skill) -> str:
    paragraphs = [skill.instructions or skill.description]
    if skill.compatibility:
        paragraphs.append(f"This skill needs: {skill.compatibility}")
    files = list(itertools.islice(files_of(skill), _MAX_LISTED_FILES + 1))
    if len(files) > _MAX_LISTED_FILES:
        files[-1] = "and more"
    if files:
        heading = f"Its files are in {skill.file.parent}, and read_skill_file reads them:"
        paragraphs.append("\n- ".join([heading, *files]))
    return "\n\n".join(paragraphs)


def _read_file(skill: Skill, path: str) -> str:
    folder = skill.file.parent.resolve()
    file = Path(os.path.realpath(folder / path))
    if not file.is_relative_to(folder) or not all(map(is_content, file.relative_to(folder).parts)):
        raise Unusable("It is hidden, or outside the skill's folder.")
    if not file.exists():
        raise Unusable("There is no such file. activate_skill lists the skill's files.")
    return read_text(file, MAX_FILE_BYTES)
