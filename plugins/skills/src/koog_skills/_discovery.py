"""Finding the skills in some folders, and the files that come with a skill."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from koog_skills._skill_file import Skill, read_skill
from koog_skills._text import Unusable

_MAX_DEPTH = 4
_MAX_FOLDERS = 10_000


class Catalogue:
    """The skills in some folders. Of two with one name, the first counts."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self.skills: dict[str, Skill] = {}
        self.problems: list[str] = []
        self._visited: set[Path] = set()
        for folder in folders:
            self._search(folder, _MAX_DEPTH)
        if len(self._visited) >= _MAX_FOLDERS:
            self.problems.append(
                f"The search for skills stopped after {_MAX_FOLDERS:,} folders. Name a smaller one."
            )
        if not self.skills and not self.problems:
            self.problems.append("No skill was found. Each is a folder that holds a SKILL.md.")

    def _search(self, folder: Path, depth: int) -> None:
        # Installers link one skill into the folders of several agents, so links are followed.
        real = folder.resolve()
        if real in self._visited or len(self._visited) >= _MAX_FOLDERS:
            return
        self._visited.add(real)
        try:
            names = sorted(os.listdir(folder))  # in this order, SKILL.md comes before skill.md
        except OSError as error:
            self.problems.append(f"The folder {str(folder)!r} is skipped. {error.strerror}.")
            return
        for name in names:
            if name.lower() == "skill.md":
                self._add(folder / name)
                return  # the rest is that skill's own
        for name in names:
            if depth and is_content(name) and os.path.isdir(folder / name):
                self._search(folder / name, depth - 1)

    def _add(self, file: Path) -> None:
        try:
            skill = read_skill(file)
            if first := self.skills.get(skill.name):
                raise Unusable(f"{str(first.file)!r} has the same name. Rename one.")
        except Unusable as why:
            self.problems.append(f"The skill {str(file)!r} is skipped. {why}")
            return
        self.skills[skill.name] = skill
        if flaws := skill.flaws():
            self.problems.append(f"The skill {str(file)!r} is used, but: {' '.join(flaws)}")


def is_content(name: str) -> bool:
    """Whether an author put it there for the model, unlike `.git` or `.env`."""
    return not name.startswith(".") and name not in ("node_modules", "__pycache__")


def files_of(skill: Skill) -> Iterator[str]:
    """Yield the path of each other file of a skill, from its folder."""
    root = skill.file.parent
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(filter(is_content, inner))
        for name in sorted(filter(is_content, names)):
            file = Path(folder, name)
            if file != skill.file:
                yield file.relative_to(root).as_posix()
