"""A SKILL.md file, as agentskills.io specifies it: YAML front matter, and then Markdown."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import attrs
import yaml  # type: ignore[import-untyped]

from koog_skills._text import Unusable, read_text

MAX_FILE_BYTES = 2**20

_MAX_FRONT_MATTER = 16_384
_SPECIFIED_NAME = re.compile(r"[^\W_]+(-[^\W_]+)*")
_SPECIFIED_NAME_LENGTH = 64
_SPECIFIED_DESCRIPTION_LENGTH = 1024
_FENCE = re.compile(r"^---[^\S\n]*$", re.MULTILINE)
_UNQUOTED_FIELD = re.compile(r"^([\w-]+):[ \t]+(?=[^\s\"'|>])", re.MULTILINE)


@attrs.frozen
class Skill:
    name: str
    description: str
    compatibility: str
    instructions: str
    file: Path
    is_for_model: bool
    """A skill may ask to be started only by a person."""

    def flaws(self) -> list[str]:
        """Say where it breaks the specification in a way that leaves it usable."""
        flaws = []
        is_well_formed = _SPECIFIED_NAME.fullmatch(self.name) and self.name == self.name.lower()
        if not is_well_formed or len(self.name) > _SPECIFIED_NAME_LENGTH:
            flaws.append("Its name should be up to 64 lowercase letters, digits and hyphens.")
        elif self.name != self.file.parent.name:
            flaws.append(f"Its folder should have the skill's name, {self.name!r}.")
        if len(self.description) > _SPECIFIED_DESCRIPTION_LENGTH:
            flaws.append("Its description should be at most 1,024 characters.")
        return flaws


def read_skill(file: Path) -> Skill:
    """Return the skill in `file`, or raise `Unusable`."""
    pieces = _FENCE.split(read_text(file, MAX_FILE_BYTES).lstrip(), maxsplit=2)
    if len(pieces) < 3 or pieces[0]:
        raise Unusable("It must begin with a name and a description, between two lines of ---.")
    _, front_matter, body = pieces
    fields = _read_fields(front_matter.replace("\N{NO-BREAK SPACE}", " "))  # as pasted from a page
    for required in ("name", "description"):
        if not _one_line(fields.get(required)):
            raise Unusable(f"It has no {required}. Add a line '{required}: …' to its front matter.")
    return Skill(
        name=_one_line(fields["name"]),
        description=_one_line(fields["description"]),
        compatibility=_one_line(fields.get("compatibility")),
        instructions=body.strip(),
        file=file,
        is_for_model=_one_line(fields.get("disable-model-invocation")).lower() != "true",
    )


@lru_cache(maxsize=2048)  # every run reads every skill, and YAML is the slow part of that
def _read_fields(front_matter: str) -> dict[str, Any]:
    if len(front_matter) > _MAX_FRONT_MATTER:
        raise Unusable(
            f"Its front matter is over {_MAX_FRONT_MATTER:,} characters. Move some to the body."
        )
    try:
        fields = _load(front_matter)
    except Unusable as error:
        # Other agents accept `description: Use when: …`, so many published skills are like that.
        try:
            fields = _load(_UNQUOTED_FIELD.sub(r"\1: >-\n ", front_matter))
        except Unusable:
            raise error from None
    if not isinstance(fields, dict):
        raise Unusable("Its front matter must be lines such as 'name: …' and 'description: …'.")
    return {key.lower(): value for key, value in fields.items()}


def _load(text: str) -> Any:
    try:
        # This loader builds no objects, and leaves `name: 404` as text.
        return yaml.load(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise Unusable(f"Its front matter is not YAML at line {line}: {error.problem}.") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise Unusable(
            "Its front matter is not YAML: it has an invalid character, or is nested too deeply."
        ) from error


def _one_line(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""
