"""The sources that Google's own tools give for a reply."""

from collections.abc import Iterator, Mapping
from typing import Any

from koog.prompt import Citation


class Grounding:
    """Collects `groundingMetadata`. In a stream, a frame may refer to an earlier one's sources."""

    def __init__(self) -> None:
        self.queries: set[str] = set()
        self._sources: list[Mapping[str, Any]] = []
        self._supports: list[Mapping[str, Any]] = []

    def add(self, metadata: Mapping[str, Any]) -> None:
        self.queries.update(filter(None, metadata.get("webSearchQueries") or ()))
        self._supports += metadata.get("groundingSupports") or ()
        for chunk in metadata.get("groundingChunks") or ():
            # Its one key is its kind: web, retrievedContext, maps.
            self._sources.append(next(iter(chunk.values()), {}))

    def citations(self, text: str) -> Iterator[Citation]:
        """Yield one for each passage and source, and then for the sources of no passage."""
        unused = dict(enumerate(self._sources))
        for support in self._supports:
            start, end = _span(support.get("segment") or {}, text)
            for number in support.get("groundingChunkIndices") or ():
                if number < len(self._sources):
                    unused.pop(number, None)
                    yield _citation(self._sources[number], start, end)
        for source in unused.values():
            yield _citation(source, None, None)


def _span(segment: Mapping[str, Any], text: str) -> tuple[int | None, int | None]:
    """Google counts bytes, and within one part. So its offset only says where to start looking."""
    passage = segment.get("text")
    before = text.encode(errors="replace")[: segment.get("startIndex") or 0]
    for earliest in len(before.decode(errors="ignore")), 0:
        start = text.find(passage, earliest) if passage else -1
        if start >= 0:
            return start, start + len(segment["text"])
    return None, None


def _citation(source: Mapping[str, Any], start: int | None, end: int | None) -> Citation:
    return Citation(source.get("uri"), source.get("title"), source.get("text"), start, end)
