"""Attachments as content parts."""

from base64 import b64encode
from collections.abc import Callable
from typing import Any

import attrs

from koog.prompt import Attachment

_IMAGES = {"image/png", "image/jpeg", "image/gif", "image/webp"}
_AUDIO = {
    **dict.fromkeys(("audio/wav", "audio/x-wav", "audio/wave", "audio/vnd.wave"), "wav"),
    **dict.fromkeys(("audio/mpeg", "audio/mp3"), "mp3"),
}
_TEXTS = ("text/", "application/json", "application/xml", "application/yaml", "application/toml")


def acceptor(encode: Callable[[Attachment], object]) -> Callable[[Attachment], bool]:
    """Return a test of what `encode` can send. It runs on every request, so it encodes no media."""

    def accepts(attachment: Attachment) -> bool:
        if attachment.data and not attachment.media_type.startswith(_TEXTS):
            attachment = attrs.evolve(attachment, data=b"")
        return encode(attachment) is not None

    return accepts


def url_of(attachment: Attachment) -> str:
    if attachment.data is None:
        return attachment.url or ""
    return f"data:{attachment.media_type};base64,{b64encode(attachment.data).decode()}"


def text_of(attachment: Attachment) -> str | None:
    """Return a UTF-8 text file as text, which every server can read."""
    if attachment.data is None or not attachment.media_type.startswith(_TEXTS):
        return None
    try:
        text = attachment.data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
    return f"[Attached file: {attachment.name or attachment.media_type}]\n{text}"


def chat_part(attachment: Attachment) -> dict[str, Any] | None:
    if attachment.media_type in _IMAGES:
        return {"type": "image_url", "image_url": {"url": url_of(attachment)}}
    if attachment.data is None:
        return None
    if format := _AUDIO.get(attachment.media_type):
        sound = {"data": b64encode(attachment.data).decode(), "format": format}
        return {"type": "input_audio", "input_audio": sound}
    if attachment.media_type == "application/pdf":
        file = {"filename": attachment.name or "document.pdf", "file_data": url_of(attachment)}
        return {"type": "file", "file": file}
    text = text_of(attachment)
    return None if text is None else {"type": "text", "text": text}


def responses_part(attachment: Attachment) -> dict[str, Any] | None:
    if attachment.media_type in _IMAGES:
        return {"type": "input_image", "image_url": url_of(attachment), "detail": "auto"}
    if attachment.kind != "document":
        return None
    if attachment.data is None:
        return {"type": "input_file", "file_url": attachment.url}
    if attachment.media_type.startswith(_TEXTS):
        text = text_of(attachment)
        return None if text is None else {"type": "input_text", "text": text}
    import mimetypes

    name = attachment.name or f"document{mimetypes.guess_extension(attachment.media_type) or ''}"
    return {"type": "input_file", "filename": name, "file_data": url_of(attachment)}
