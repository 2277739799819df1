"""Reading an `mcpServers` file, as editors and other MCP clients write it."""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jsonc  # type: ignore[import-untyped]

from koog import ConfigError

MAX_FILE_BYTES = 16 * 2**20

_VARIABLE = re.compile(r"\$\{(?:env:)?([^}:]+(?::[^-}][^}]*)?)(?::-([^}]*))?\}")
_TYPES = ("stdio", "http", "streamablehttp", "sse")
_EDITORS_FOLDERS = (".vscode", ".cursor")


def read_servers(path: str | os.PathLike[str]) -> dict[str, dict[str, Any]]:
    """Return each server's entry, by its name."""
    if not isinstance(path, str | os.PathLike):
        raise ConfigError("config is the path of an mcpServers file.")
    text = _read_text(path)
    try:
        document = jsonc.loads(text)
    except json.JSONDecodeError as error:  # its line is counted without the comments
        raise ConfigError(
            f"{path} is not valid JSON: {error.msg}, near line {error.lineno}."
        ) from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid JSON: {error}.") from None
    found = isinstance(document, dict) and document.get("mcpServers", document.get("servers"))
    if not (found and isinstance(found, dict) and all(isinstance(v, dict) for v in found.values())):
        raise ConfigError(
            f'{path} names no servers. Write {{"mcpServers": {{"NAME": {{"command": "…"}}}}}}.'
        )
    return found


def is_enabled(entry: Mapping[str, Any]) -> bool:
    enabled = entry.get("enabled")
    if not isinstance(enabled, bool | None):  # "false", in quotes, must not start the server
        raise ConfigError(f'A server has "enabled": {json.dumps(enabled)}. Write true or false.')
    return enabled is not False and not entry.get("disabled")


def client_options(entry: Mapping[str, Any], path: str | os.PathLike[str]) -> dict[str, Any]:
    """Other programs keep their own settings in these files, so unknown keys are left alone."""
    kind = re.sub("[-_]", "", str(entry.get("type") or "stdio").lower())
    if kind not in _TYPES:
        raise ConfigError(f"The type {entry['type']!r} is not one of stdio, http and sse.")
    options = {key: entry.get(key) for key in ("env", "cwd", "headers")}
    options["url"] = entry.get("url") or entry.get("serverUrl") or entry.get("httpUrl")
    program = entry.get("command")
    if program is not None:
        arguments = entry.get("args") or []
        if not isinstance(program, str) or not isinstance(arguments, list):
            raise ConfigError("command is the program, as text, and args is a list of texts.")
        options["command"] = [program, *arguments]
    places = _editors_variables(path)
    options = expand(options, places)
    env = options["env"] or {}
    if program is not None and entry.get("envFile") and isinstance(env, dict):
        options["env"] = _read_env_file(expand(entry["envFile"], places)) | env
    return {**options, "sse": kind == "sse"}


def expand(value: Any, places: Mapping[str, str] | None = None) -> Any:
    """Fill in each `${NAME}` from the environment, or else from `places`."""
    if isinstance(value, str):
        return _VARIABLE.sub(lambda match: _variable(match, places or {}), value)
    if isinstance(value, list):
        return [expand(each, places) for each in value]
    if isinstance(value, dict):
        return {key: expand(each, places) for key, each in value.items()}
    return value


def _variable(match: re.Match[str], places: Mapping[str, str]) -> str:
    name, default = match.groups()
    value = os.environ.get(name, places.get(name))
    if default is not None:
        return value or default
    if value is None:
        raise ConfigError(f"{match[0]} needs the environment variable {name!r}. Set it.")
    return value


def _editors_variables(path: str | os.PathLike[str]) -> dict[str, str]:
    folder = Path(os.path.abspath(os.path.expanduser(path))).parent
    workspace = folder.parent if folder.name in _EDITORS_FOLDERS else folder
    return {
        "workspaceFolder": str(workspace),
        "workspaceFolderBasename": workspace.name,
        "userHome": os.path.expanduser("~"),
        "pathSeparator": os.sep,
        "/": os.sep,
    }


def _read_env_file(path: object) -> dict[str, str]:
    from dotenv import dotenv_values

    if not isinstance(path, str):
        raise ConfigError("envFile is the path of a file with a NAME=value on each line.")
    lines = io.StringIO(_read_text(path), newline=None)
    values = dotenv_values(stream=lines, interpolate=False)  # a password may hold a "$"
    return {name: value for name, value in values.items() if value is not None}


def _read_text(path: str | os.PathLike[str]) -> str:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ConfigError(f"{path} is larger than the limit of 16 MB.")
        return content.decode(json.detect_encoding(content))  # which knows UTF-16, and a BOM
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError:  # the error holds the file, with its keys
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
