"""Between a file's bytes and its text."""

import codecs
import math
from typing import NamedTuple

import charset_normalizer
from charset_normalizer.utils import iana_name

from koog import ConfigError, ToolError

BOM = "\ufeff"


class NotText(ToolError):
    """The file may still be an image."""


class Decoded(NamedTuple):
    text: str
    """With its byte order mark, if it has one."""
    codec: str
    """What turns that text back into the same bytes."""


def check_encoding(name: str) -> str:
    try:
        codec = iana_name(codecs.lookup(name).name)
        "text".encode(codec)  # some codecs, such as base64, are not for text
    except (LookupError, ValueError) as error:
        raise ConfigError(
            f"There is no text encoding {name!r}. Name one such as cp1251 or shift_jis."
        ) from error
    return codec


def decode(data: bytes, legacy: str) -> Decoded | None:
    """Read Unicode, or else the `legacy` encoding. Return `None` if neither fits."""
    # The library's scores of how natural a text looks are switched off, by a sample of one
    # character and no threshold. They take some valid UTF-8 for cp1252, and refuse "£5".
    match = charset_normalizer.from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "utf_32", legacy],
        preemptive_behaviour=False,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
    ).best()
    if match is None:
        return None
    text = str(match)
    if "\0" in text and match.encoding != "utf_8":  # most bytes fit a legacy encoding
        return None

    codec = match.encoding
    if codec in ("utf_16", "utf_32"):  # to write with these names is to lose the byte order
        codec += "_le" if data.startswith(BOM.encode(f"{codec}_le")) else "_be"
    mark = BOM if match.bom else ""
    return Decoded(mark + text, codec)


def encode_like(old_data: bytes, text: str, legacy: str, path: str) -> bytes:
    """Encode a file's new text as its old text was. What was no text is replaced by UTF-8."""
    decoded = decode(old_data, legacy)
    if decoded is None:
        return text.encode()

    codec = decoded.codec
    if codec.startswith(("utf_16", "utf_32")):  # these cannot be read without their mark
        text = BOM + text.removeprefix(BOM)
    try:
        return text.encode(codec)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"{path!r} is saved as {codec}, which has no {text[error.start]!r}. Use another "
            "character, or have the file saved as UTF-8."
        ) from error
