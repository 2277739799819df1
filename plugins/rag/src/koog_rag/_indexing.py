"""Keeping an index in step with a folder."""

from __future__ import annotations

import asyncio
import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from koog.errors import ConfigError, ValidationError
from koog_rag import _folder
from koog_rag._chunks import split
from koog_rag._documents import Document, dump_metadata
from koog_rag._storage import BATCH, EmbeddingStorage
from koog_rag._vector import check_count

_OWN_KEYS = {"folder", "root", "source", "first_line", "last_line", "heading", "digest"}


@attrs.frozen
class IndexProgress:
    """How far indexing has come. `source` is the file that it turns to now."""

    done: int
    total: int
    source: str


@attrs.frozen
class IndexReport:
    """What indexing did. Files are named by their source, such as `"docs/setup.md"`."""

    indexed: Sequence[str]
    unchanged: Sequence[str]
    removed: Sequence[str]
    skipped: Mapping[str, str]
    """Each with the reason."""
    passages: int
    """How many were embedded."""


async def index_folder(
    storage: EmbeddingStorage,
    folder: str | os.PathLike[str],
    *,
    name: str | None = None,
    include: Sequence[str] = _folder.PATTERNS,
    exclude: Sequence[str] = (),
    metadata: Mapping[str, Any] | None = None,
    chunk_size: int = 1000,
    rebuild: bool = False,
    progress: Callable[[IndexProgress], object] | None = None,
) -> IndexReport:
    """Embed a folder's new and changed files, and drop those that are gone.

    A file's passages change in one transaction, so an interruption leaves each file whole, in its
    old form or its new one. A file that cannot be read just now keeps its passages.

    Args:
        storage: The index.
        folder: Where the files are. Hidden files and folders are left out.
        name: What the folder is called in sources, and in the index. By default, its own name.
        include: Patterns, as in `.gitignore`, of the files to read. By default, text and Markdown.
        exclude: Patterns of the files and folders to leave out.
        metadata: Added to every passage, to filter by.
        chunk_size: The most characters in a passage.
        rebuild: First empty the whole index, as a change of model needs.
        progress: Called before each file.
    """
    check_count("chunk_size", chunk_size, 100, 100_000)
    extra = json.loads(dump_metadata(metadata or {}))
    if taken := _OWN_KEYS & {*extra}:
        raise ConfigError(f"Indexing sets the metadata {min(taken)!r} itself. Use another key.")
    if name is not None and not (isinstance(name, str) and name and "/" not in name):
        raise ConfigError("The name of a folder in an index is text, without a slash.")
    root = Path(await asyncio.to_thread(lambda: os.path.realpath(os.path.expanduser(folder))))
    listing = await asyncio.to_thread(_folder.scan, root, _listed(include), _listed(exclude))
    if rebuild:
        await storage.embedder.embed(["test"])  # a wrong key or model must not cost the old index
        await storage.store.clear()
    await storage.check()
    own_name = await asyncio.to_thread(_folder.name_of, folder)
    reader = _Reader(root, name or own_name, chunk_size, extra)
    stored = await storage.store.metadata({"folder": reader.name})
    known = await asyncio.to_thread(reader.group, stored, is_named=name is not None)
    indexed, unchanged, passages = list[str](), list[str](), 0
    fresh, stale = list[Document](), list[str]()
    for done, path in enumerate(listing.files):
        if progress:
            progress(IndexProgress(done, len(listing.files), reader.source(path)))
        try:
            documents = await asyncio.to_thread(reader.read, path, known.get(path, {}))
        except OSError as error:
            listing.fail(path, error)
            continue
        except _folder.NotText as error:
            listing.skipped[path] = str(error)
            continue
        old = known.pop(path, {})
        (unchanged if documents is None else indexed).append(reader.source(path))
        if documents is not None:
            fresh += documents
            stale += old
        if len(fresh) >= BATCH:
            passages += len(await storage.add(fresh, remove=stale))
            fresh, stale = [], []
    gone = sorted(path for path in known if not listing.hides(path))
    stale += [id for path in gone for id in known[path]]
    if fresh or stale:
        passages += len(await storage.add(fresh, remove=stale))
    skipped = {reader.source(path): why for path, why in sorted(listing.skipped.items())}
    return IndexReport(indexed, unchanged, [*map(reader.source, gone)], skipped, passages)


@attrs.frozen
class _Reader:
    root: Path
    name: str
    chunk_size: int
    extra: Mapping[str, Any]

    def source(self, path: str) -> str:
        return f"{self.name}/{path}"

    def group(
        self, stored: Mapping[str, Mapping[str, Any]], *, is_named: bool
    ) -> dict[str, dict[str, str]]:
        """Return each indexed file's passages, as digests by id."""
        files = defaultdict[str, dict[str, str]](dict)
        ours = {id: each for id, each in stored.items() if each.keys() >= _OWN_KEYS}
        for other in set() if is_named else {each["root"] for each in ours.values()}:
            if _folder.is_another(other, self.root):
                raise ConfigError(
                    f"The index already has a folder {self.name!r}, from {other}. Give this one a "
                    f"name: a new one to keep both, or {self.name!r} to replace the other."
                )
        for id, each in ours.items():
            files[each["source"].removeprefix(self.source(""))][id] = each["digest"]
        return dict(files)

    def read(self, path: str, known: Mapping[str, str]) -> list[Document] | None:
        """Return a file's passages, or `None` if the index has them."""
        text, source = _folder.read(self.root / path), self.source(path)
        if not text.strip():
            raise _folder.NotText("empty")
        recipe = json.dumps([self.chunk_size, self.extra, text], sort_keys=True)
        digest = hashlib.sha256(recipe.encode()).hexdigest()[:32]
        if {*known.values()} == {digest}:
            return None
        shared = {"folder": self.name, "root": str(self.root), "source": source, "digest": digest}
        chunks = split(text, self.chunk_size, markdown=path.lower().endswith(_folder.MARKDOWN))
        try:
            return [
                Document(
                    passage,
                    {**self.extra, **shared, "first_line": first, "last_line": last, "heading": up},
                    f"{source}#{number}",
                )
                for number, (passage, first, last, up) in enumerate(chunks)
            ]
        except ValidationError as error:
            raise _folder.NotText("its path is too long, or not UTF-8; rename it") from error


def _listed(patterns: Sequence[str]) -> Sequence[str]:
    return [patterns] if isinstance(patterns, str) else patterns
