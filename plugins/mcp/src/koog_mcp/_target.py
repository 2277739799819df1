"""Where a server is, and which of its settings are secret."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import attrs

from koog import ConfigError

_SECRET_NAME = re.compile(r"key|token|secret|passw|auth|credential|cookie", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")


@attrs.frozen(repr=False)
class Target:
    transport: Callable[[], Any] | None
    command: Sequence[str] | None
    env: Mapping[str, str]
    cwd: str | os.PathLike[str] | None
    url: str | None
    headers: Mapping[str, str]
    auth: Any
    sse: bool

    def __attrs_post_init__(self) -> None:
        if [self.transport, self.command, self.url].count(None) != 2:
            raise ConfigError("An MCP server needs either a command or a url, and not both.")
        for option, table in ("env", self.env), ("headers", self.headers):
            if not isinstance(table, Mapping) or not _all_text([*table, *table.values()]):
                raise ConfigError(f"{option} maps names to text. Put each value in quotes.")
        if self.command is None and (self.env or self.cwd):
            raise ConfigError("env and cwd go with command. A server at a url takes headers.")
        if self.url is None and (self.headers or self.auth or self.sse):
            raise ConfigError("headers, auth and sse go with url. A command takes env.")
        if self.command is not None and not (_all_text(self.command) and any(self.command[:1])):
            raise ConfigError(
                'command is a list of the program and its arguments: ["python", "server.py"].'
            )
        if not isinstance(self.cwd, str | os.PathLike | None):
            raise ConfigError("cwd is the path of a folder.")
        if self.url is not None and not _is_http(self.url):
            raise ConfigError("An MCP server's url looks like 'https://example.com/mcp'.")
        for name, value in self.headers.items():
            if not re.fullmatch(r"[!-9;-~]+", name) or not re.fullmatch(r"[ -~]*", value.strip()):
                raise ConfigError(f"The header {name!r} must be one line of ASCII text.")

    @property
    def label(self) -> str:
        """A name for errors. Arguments, paths and queries may hold keys, so it has none."""
        if self.command:
            return os.path.basename(self.command[0])
        return urlsplit(self.url).netloc.rpartition("@")[2] if self.url else "in-process"

    def hide(self, text: str, shortest: int = 4) -> str:
        """Take the configured credentials out of something that the server said."""
        for secret in sorted(set(self._secrets()), key=len, reverse=True):
            if len(secret) >= shortest:
                text = text.replace(secret, "[redacted]")
        return text

    def _secrets(self) -> Iterator[str]:
        words, url = list(self.command or ()), self.url or ""
        flags = [(a, b) for a, b in zip(words, words[1:], strict=False) if a.startswith("-")]  # noqa: RUF007
        settings = [word.partition("=")[::2] for word in words]
        named = [*self.env.items(), *self.headers.items(), *parse_qsl(urlsplit(url).query)]
        for name, value in (*named, *flags, *settings):
            if _SECRET_NAME.search(name):
                yield value.strip()
                yield from value.split()[-1:]  # what follows "Bearer"
        for text in (url, *words, *self.env.values()):
            for password in _URL_PASSWORD.findall(text):
                yield from (password, unquote(password))


def _all_text(values: object) -> bool:
    return isinstance(values, list | tuple) and all(isinstance(each, str) for each in values)


def _is_http(url: object) -> bool:
    try:
        parts = urlsplit(url) if isinstance(url, str) else urlsplit("")
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
