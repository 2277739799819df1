"""Keeping an index in step with a folder."""

from __future__ import annotations

import asyncio
import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import attrs

from koog.errors import ConfigError, FormatError, ValidationError
from koog_rag import _folder, _formats
from koog_rag._convert import Converter
from koog_rag._documents import Document, dump_metadata
from koog_rag._storage import BATCH, EmbeddingStorage
from koog_rag._vector import check_count
from koog_rag._words import DEFAULT_LANGUAGE

_OWN_KEYS = {"folder", "root", "source", "first_line", "last_line", "heading", "digest"}
_ENCODING = "koog:encoding"  # on the passages that were indexed while one was named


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
    warnings: Mapping[str, str] = attrs.field(factory=dict)
    """The files that were indexed in part, or perhaps misread, each with the reason."""


async def index_folder(
    storage: EmbeddingStorage,
    folder: str | os.PathLike[str],
    *,
    name: str | None = None,
    include: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    metadata: Mapping[str, Any] | None = None,
    chunk_size: int = 1000,
    encoding: str | None = None,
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
        include: Patterns, as in `.gitignore`, of the files to read. By default, every kind
            that is known, and whatever else of this folder the index already holds.
        exclude: Patterns of the files and folders to leave out.
        metadata: Added to every passage, to filter by.
        chunk_size: The most characters in a passage.
        encoding: Of the text files that are not UTF-8 and have no byte order mark. By default, the
            one that was given before. Without one they are read as cp1252, with a warning.
        rebuild: First empty the whole index or collection, as a change of model needs.
        progress: Called before each file.
    """
    check_count("chunk_size", chunk_size, 100, 100_000)
    extra = json.loads(dump_metadata(metadata or {}))
    if taken := _OWN_KEYS & {*extra}:
        raise ConfigError(f"Indexing sets the metadata {min(taken)!r} itself. Use another key.")
    if name is not None and not (isinstance(name, str) and name and "/" not in name):
        raise ConfigError("The name of a folder in an index is text, without a slash.")
    _check_encoding(encoding)
    root = Path(await asyncio.to_thread(lambda: os.path.realpath(os.path.expanduser(folder))))
    own_name = await asyncio.to_thread(_folder.name_of, folder)
    try:
        stored = await storage.store.metadata({"folder": name or own_name})
    except FormatError:
        if not rebuild:
            raise
        stored = {}  # rebuilding is the cure for a damaged index
    if encoding is None and not rebuild:
        encoding = _last_encoding(stored)
    reader = _Reader(root, name or own_name, chunk_size, extra, storage.language, encoding)
    known = await asyncio.to_thread(reader.group, stored, may_replace=rebuild or name is not None)
    listing = await asyncio.to_thread(
        _folder.scan,
        root,
        _formats.PATTERNS if include is None else _listed(include),
        _listed(exclude),
        by_name=include is None,
        also=known if include is None else (),
    )
    if rebuild:
        await storage.embedder.embed(["test"])  # a wrong key or model must not cost the old index
        await storage.store.clear()
        known = {}
    await storage.check()
    with closing(reader.converter):
        return await _update(storage, reader, listing, known, progress)


async def last_settings(
    storage: EmbeddingStorage, folder: str, name: str | None
) -> tuple[dict[str, Any], str | None]:
    """Return the caller's metadata and the language that this folder was last indexed with."""
    # By its root too: a folder that takes over another's name must not get that one's tenant.
    root = await asyncio.to_thread(os.path.realpath, folder)
    own_name = await asyncio.to_thread(_folder.name_of, folder)
    ids = list(await storage.store.metadata({"folder": name or own_name, "root": root}))
    newest = await storage.get(ids[-1]) if ids else None
    if newest is None:
        return {}, None
    ours = {*_OWN_KEYS, _ENCODING, "page", "sheet", "slide"}
    theirs = {key: value for key, value in newest.metadata.items() if key not in ours}
    return theirs, newest.language


async def _update(
    storage: EmbeddingStorage,
    reader: _Reader,
    listing: _folder.Listing,
    known: dict[str, dict[str, str]],
    progress: Callable[[IndexProgress], object] | None,
) -> IndexReport:
    indexed: list[str] = []
    unchanged: list[str] = []
    warnings: dict[str, str] = {}
    passages = 0
    fresh: list[Document] = []
    stale: list[str] = []
    for done, path in enumerate(listing.files):
        source = reader.source(path)
        if progress:
            progress(IndexProgress(done, len(listing.files), source))
        try:
            change = await asyncio.to_thread(reader.read, path, known.get(path, {}))
        except (OSError, _folder.NotNow) as error:
            listing.fail(path, error)
            continue
        except _folder.NotText as error:
            listing.skipped[path] = str(error)
            continue
        old = known.pop(path, {})
        if change is None:
            unchanged.append(source)
            continue
        indexed.append(source)
        fresh += change.documents
        stale += old
        if change.warning:
            warnings[source] = change.warning
        if len(fresh) >= BATCH:
            passages += len(await storage.add(fresh, remove=stale))
            fresh = []
            stale = []
    gone = sorted(path for path in known if not listing.hides(path))
    stale += [id for path in gone for id in known[path]]
    if fresh or stale:
        passages += len(await storage.add(fresh, remove=stale))
    removed = [reader.source(path) for path in gone]
    skipped = {reader.source(path): why for path, why in sorted(listing.skipped.items())}
    return IndexReport(indexed, unchanged, removed, skipped, passages, warnings)


@attrs.frozen
class _Change:
    documents: Sequence[Document]
    warning: str


@attrs.frozen
class _Reader:
    root: Path
    name: str
    chunk_size: int
    extra: Mapping[str, Any]
    language: str
    encoding: str | None
    converter: Converter = attrs.Factory(Converter)

    def source(self, path: str) -> str:
        return f"{self.name}/{path}"

    def group(
        self, stored: Mapping[str, Mapping[str, Any]], *, may_replace: bool
    ) -> dict[str, dict[str, str]]:
        """Return each indexed file's passages, as digests by id."""
        files = defaultdict[str, dict[str, str]](dict)
        ours = {id: each for id, each in stored.items() if each.keys() >= _OWN_KEYS}
        for other in set() if may_replace else {each["root"] for each in ours.values()}:
            if _folder.is_another(other, self.root):
                raise ConfigError(
                    f"The index already has a folder {self.name!r}, from {other}. Give this one a "
                    f"name: a new one to keep both, or {self.name!r} to replace the other."
                )
        for id, each in ours.items():
            files[each["source"].removeprefix(self.source(""))][id] = each["digest"]
        return dict(files)

    def read(self, path: str, known: Mapping[str, str]) -> _Change | None:
        """Return a file's passages, or `None` if the index has them."""
        suffix = Path(path).suffix.lower()
        content: str | bytes
        doubt = ""
        if suffix in _formats.BINARY:
            content = _folder.read(self.root / path, _folder.MAX_DOCUMENT_BYTES)
        else:
            data = _folder.read(self.root / path, _folder.MAX_TEXT_BYTES)
            content, doubt = _formats.decode(data, self.encoding)
        if not content.strip():
            raise _folder.NotText("empty")
        digest = self._digest(suffix, content)
        if {*known.values()} == {digest}:
            return None
        passages, warning = _formats.read_passages(suffix, content, self.chunk_size, self.converter)
        if not passages:
            raise _folder.NotText("empty")
        source = self.source(path)
        shared = {"folder": self.name, "root": str(self.root), "source": source, "digest": digest}
        if self.encoding:
            shared[_ENCODING] = self.encoding
        try:
            documents = [
                # The caller's metadata comes last, since it may have a `page` of its own.
                Document(text, {**shared, **place, **self.extra}, f"{source}#{number}")
                for number, (text, place) in enumerate(passages)
            ]
        except ValidationError as error:
            raise _folder.NotText("its path is too long, or not UTF-8; rename it") from error
        return _Change(documents, warning or doubt)

    def _digest(self, suffix: str, content: str | bytes) -> str:
        """Sum up all that decides the passages. To change this is to embed stored files again."""
        text = content if isinstance(content, str) else hashlib.sha256(content).hexdigest()
        recipe = [self.chunk_size, self.extra, text]
        if suffix in (*_formats.CSV, *_formats.HTML):
            recipe.append(suffix)  # an index may hold these as plain text
        if self.language != DEFAULT_LANGUAGE:
            recipe.append(self.language)
        return hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:32]


def _last_encoding(stored: Mapping[str, Mapping[str, Any]]) -> str | None:
    """Without it, the files that need it would be skipped, and so leave the index."""
    named = [each[_ENCODING] for each in stored.values() if _ENCODING in each]
    return named[-1] if named else None


def _check_encoding(encoding: str | None) -> None:
    try:
        b"text".decode(encoding or "utf-8", "replace")
    except LookupError as error:
        raise ConfigError(
            f"There is no text encoding {encoding!r}. Name one such as cp1251 or shift_jis."
        ) from error


def _listed(patterns: Sequence[str]) -> Sequence[str]:
    return [patterns] if isinstance(patterns, str) else patterns
