"""A provider's known models, and what follows from them for an id that is not listed."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache

import attrs

from koog.llm import LLMCapability, LLModel, LLMProvider, read_catalogue

_SNAPSHOT = re.compile(r"(-\d{4}-\d\d-\d\d|[-@]\d{8}|-latest)$")
# The first number of an id, such as the 5.4 of gpt-5.4-mini or the 4-7 of claude-opus-4-7.
_VERSIONED = re.compile(r"(\D+)(\d)(?:[.-](\d\d?))?(?![\da-z])(.*)")
_SENSES = LLMCapability.VISION, LLMCapability.AUDIO, LLMCapability.VIDEO, LLMCapability.DOCUMENT

_read_catalogue = cache(read_catalogue)


class Catalogue(Mapping[str, LLModel]):
    """Models by id.

    Args:
        provider: Whose models these are.
        source: The models, or a TOML file for `read_catalogue`, which is read when first needed.
    """

    def __init__(
        self,
        provider: LLMProvider,
        source: Mapping[str, LLModel] | str | os.PathLike[str] | None = None,
    ) -> None:
        self._provider = provider
        self._source = source or {}

    def find(self, id: str) -> LLModel:
        """Return the model for any id.

        A dated snapshot has its family's entry. A newer version has the capabilities of the last
        one that is listed, is offered any attachment, and has unknown limits.
        """
        if id in self:
            return self[id]
        family = _SNAPSHOT.sub("", id)
        if known := self.get(family) or self.get(f"{family}-0"):
            return attrs.evolve(known, id=id)
        older = self._predecessor(family)
        if older is None or older.capabilities is None:
            return LLModel(self._provider, id)
        senses = _SENSES if older.supports(LLMCapability.COMPLETION) else ()
        return LLModel(self._provider, id, [*older.capabilities, *senses])

    def __getitem__(self, id: str) -> LLModel:
        return self._models()[id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._models())

    def __len__(self) -> int:
        return len(self._models())

    def _models(self) -> Mapping[str, LLModel]:
        if isinstance(self._source, Mapping):
            return self._source
        return _read_catalogue(self._provider, os.fspath(self._source))

    def _predecessor(self, id: str) -> LLModel | None:
        line, version = _line_and_version(id)
        older = {}
        for name, model in self.items():
            its_line, its_version = _line_and_version(name)
            if its_line == line and its_version < version:
                older[its_version] = model
        return older[max(older)] if older else None


def _line_and_version(id: str) -> tuple[str, tuple[int, int]]:
    """Return `("gpt-*-mini", (5, 4))` for `gpt-5.4-mini`."""
    found = _VERSIONED.fullmatch(id)
    if found is None:
        return id, (0, 0)
    before, major, minor, after = found.groups()
    return f"{before}*{after}", (int(major), int(minor or 0))
