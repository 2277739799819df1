"""Reading what the command is given: text on stdin, files and JSON."""

import codecs
import json
import math
import os
import select
import sys
from contextlib import suppress
from typing import Any

import click

from koog import Attachment, ConfigError
from koog.agent import Input
from koog_cli._terminal import is_piped, note, visible

MAX_STDIN_BYTES = 32 * 2**20
MAX_ATTACHMENT_BYTES = 256 * 2**20

# Any other text is sent as text/plain, since providers refuse types such as text/x-rust.
_WIDELY_KNOWN_TEXTS = ("application/json", "text/csv", "text/html", "text/markdown")


def _check_encoding(_context: click.Context, _option: click.Parameter, name: str) -> str:
    try:
        "text".encode(name)
    except (LookupError, ValueError) as error:
        raise click.BadParameter("Name one such as cp1252, cp1251 or shift_jis.") from error
    return codecs.lookup(name).name


attach_option = click.option(
    "--attach", multiple=True, metavar="FILE", help="A file to send: text, an image or a document."
)
encoding_option = click.option(
    "--encoding",
    default="cp1252",
    show_default=True,
    metavar="NAME",
    callback=_check_encoding,
    help="Of text that is not Unicode.",
)


def decode(content: bytes, encoding: str, source: str) -> str:
    """Return text with line feeds alone. `encoding` is for what is not Unicode."""
    if not content:  # the usual stdin, which need not wait for the import
        return ""
    import charset_normalizer

    # A sample of one character and no threshold turn off the library's guesses at what looks
    # natural, which misread short texts.
    match = charset_normalizer.from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "utf_32", encoding],
        preemptive_behaviour=False,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
    ).best()
    is_legacy = match is not None and not match.encoding.startswith("utf_")
    if match is None or (is_legacy and b"\0" in content):  # most bytes fit a legacy encoding
        raise ConfigError(
            f"{source} is not text in UTF-8 or {encoding}. If it is text, name its --encoding."
        )
    if is_legacy:
        note(visible(f"{source} is not Unicode, and was read as {encoding} (see --encoding)."))
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def read_input(words: tuple[str, ...], paths: tuple[str, ...], encoding: str) -> Input:
    """Return the words of the command line, followed by any text on stdin, and the attachments."""
    typed = " ".join(word for word in words if word != "-")
    piped = _read_stdin(encoding, is_optional=bool(typed))
    text = "\n\n".join(filter(None, (typed, piped)))
    if not text.strip():
        raise click.UsageError("Give a prompt, as an argument or on stdin.")
    attachments = [read_attachment(path, encoding) for path in paths]
    return [text, *attachments] if attachments else text


def parse_json(text: str, source: str) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)  # Python reads NaN, which cannot be stored
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{source} is not valid JSON: {error}.") from error
    return value


def parse_arguments(text: str) -> dict[str, Any]:
    """Read the arguments that a person gives a call in place of the model's."""
    arguments = parse_json(text, "The edit")
    if not isinstance(arguments, dict):
        raise ConfigError('The edit must be an object with all the arguments: {"name": …}.')
    return arguments


def _read_stdin(encoding: str, *, is_optional: bool) -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    if is_optional:
        with suppress(OSError):  # a stdin without a descriptor, or on Windows, cannot be probed
            if not is_piped():
                return ""
            if not select.select([sys.stdin], [], [], 2)[0]:
                note("Waiting for text on stdin. If there is none, add < /dev/null.")
    content = sys.stdin.buffer.read(MAX_STDIN_BYTES + 1)
    if len(content) > MAX_STDIN_BYTES:
        raise ConfigError("stdin holds more than 32 MB, the limit. Let --tool files read it.")
    return decode(content, encoding, "stdin").strip("\n")


def read_attachment(path: str, encoding: str) -> Attachment:
    """Read an image or a document as it is, and any other file as text."""
    import mimetypes

    try:
        with open(path, "rb") as file:
            content = file.read(MAX_ATTACHMENT_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_ATTACHMENT_BYTES:
        raise ConfigError(f"{path} is larger than 256 MB, the limit for --attach.")

    name = os.path.basename(path)
    media_type = mimetypes.guess_type(name)[0] or "text/plain"
    if _is_media(media_type, content):
        return Attachment(media_type, content, name=name)
    if media_type not in _WIDELY_KNOWN_TEXTS:
        media_type = "text/plain"
    return Attachment(media_type, decode(content, encoding, path).encode(), name=name)


def _is_media(media_type: str, content: bytes) -> bool:
    """The name alone misleads: by theirs, `app.ts` is a video and `go.mod` is a sound."""
    if media_type == "application/pdf":
        return True
    if media_type.startswith("text/"):
        return False
    return b"\0" in content and not content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
