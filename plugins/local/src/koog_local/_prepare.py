"""From a model's id to a GGUF file on this machine."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

import platformdirs

from koog.errors import ConfigError
from koog_local._models import REPOSITORIES, chat_template

_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:[:/](?P<wanted>.+))?")
_PART = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)")
_USUAL_QUANTIZATION = "Q4_K_M"


def prepare(id: str) -> Path:
    """Return the model's file, after downloading and converting it if that is still to do."""
    if id.lower() in REPOSITORIES:
        return _converted(id.lower())
    path = Path(id).expanduser()
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise ConfigError(f"{path} is not a GGUF file. Download it again, or convert it.")
        return path
    name = _HUB_NAME.fullmatch(id)
    if name and not name["repository"].lower().endswith(".gguf") and not path.exists():
        return _downloaded(name["repository"], name["wanted"])
    raise ConfigError(
        f"There is no file {path.absolute()}. After 'local:' comes the path of a GGUF file, "
        f"a hub name such as owner/repository:Q4_K_M, or one of {', '.join(REPOSITORIES)}."
    )


def _converted(id: str) -> Path:
    target = _cache() / f"{id}-q8_0.gguf"
    if target.exists():
        return target

    from filelock import FileLock
    from huggingface_hub import hf_hub_download

    from koog_local._convert import SOURCE_FILES, convert

    print(f"Preparing {id} in {target.parent}. This happens once.", file=sys.stderr)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            source = Path(hf_hub_download(REPOSITORIES[id], SOURCE_FILES[0])).parent
            for name in SOURCE_FILES[1:]:  # a snapshot's folder is named after its commit
                hf_hub_download(REPOSITORIES[id], name, revision=source.name)
            partial = target.with_suffix(".partial")
            try:
                convert(source, partial, chat_template())
                with partial.open("rb+") as file:
                    os.fsync(file.fileno())
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
    return target


def _downloaded(repository: str, wanted: str | None) -> Path:
    # The file stays in the hub's cache. Noting which one it is lets later runs work offline.
    noted = _cache() / quote(f"{repository}:{wanted or ''}.path", safe="")
    if noted.exists() and (path := Path(os.fsdecode(noted.read_bytes()))).is_file():
        return path

    from huggingface_hub import hf_hub_download, list_repo_files

    names = choose_files(repository, list_repo_files(repository), wanted)
    paths = [Path(hf_hub_download(repository, name)).absolute() for name in names]
    noted.parent.mkdir(parents=True, exist_ok=True)
    noted.write_bytes(os.fsencode(paths[0]))
    return paths[0]


def _cache() -> Path:
    folder = os.environ.get("KOOG_CACHE") or platformdirs.user_cache_dir("koog")
    return Path(folder).expanduser() / "models"


def choose_files(repository: str, names: Iterable[str], wanted: str | None) -> list[str]:
    """Pick the model that a file name or a quantization names, and return its parts in order."""
    models: dict[str, list[str]] = {}
    for name in sorted(names):
        if name.lower().endswith(".gguf") and "mmproj" not in name.lower():
            models.setdefault(_PART.sub("", name), []).append(name)
    if not models:
        raise ConfigError(f"{repository} holds no GGUF file. Look for {repository}-GGUF.")
    ending = _PART.sub("", wanted or _USUAL_QUANTIZATION).lower().removesuffix(".gguf")
    found = [name for name in models if name.lower() == f"{ending}.gguf"] or [
        name for name in models if re.search(rf"[-./_]{re.escape(ending)}\.gguf$", name.lower())
    ]
    if wanted is None and len(models) == 1:
        found = list(models)
    if len(found) != 1:
        raise ConfigError(
            f"Name one file, as local:{repository}/FILE. Choose from: {', '.join(found or models)}."
        )
    parts = models[found[0]]
    if found[0] in parts:  # some repositories hold a model both whole and in parts
        return found
    if (split := _PART.search(parts[0])) and int(split[1]) != len(parts):
        raise ConfigError(f"{repository} lacks some parts of {found[0]}. Name another file.")
    return parts
