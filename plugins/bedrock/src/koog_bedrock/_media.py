"""Attachments as Converse's blocks."""

import base64
from typing import Any

from koog import Attachment

_OFFICE = "application/vnd.openxmlformats-officedocument"
# The kind of block and its format, by media type.
_FORMATS = {
    "image/png": ("image", "png"),
    "image/jpeg": ("image", "jpeg"),
    "image/gif": ("image", "gif"),
    "image/webp": ("image", "webp"),
    "video/mp4": ("video", "mp4"),
    "video/webm": ("video", "webm"),
    "video/quicktime": ("video", "mov"),
    "video/x-matroska": ("video", "mkv"),
    "application/pdf": ("document", "pdf"),
    "application/msword": ("document", "doc"),
    "application/vnd.ms-excel": ("document", "xls"),
    f"{_OFFICE}.wordprocessingml.document": ("document", "docx"),
    f"{_OFFICE}.spreadsheetml.sheet": ("document", "xlsx"),
}


def accepts(attachment: Attachment) -> bool:
    if attachment.media_type not in _FORMATS:
        return _text_of(attachment) is not None
    return bool(attachment.data) or (attachment.url or "").startswith("s3://")


def blocks_of(attachment: Attachment) -> list[dict[str, Any]]:
    """A document's block still lacks its name, which depends on its place in the conversation."""
    label = f"The file {attachment.name}" if attachment.name else "A file"
    if attachment.media_type not in _FORMATS:
        return [{"text": f"{label}:\n{_text_of(attachment)}"}]
    kind, format = _FORMATS[attachment.media_type]
    source: dict[str, Any] = {"s3Location": {"uri": attachment.url}}
    if attachment.data:
        source = {"bytes": base64.b64encode(attachment.data).decode()}
    block = {kind: {"format": format, "source": source}}
    # A document needs text beside it, and a cache point may follow neither it nor a video.
    return [block] if kind == "image" else [block, {"text": f"{label} is attached."}]


def _text_of(attachment: Attachment) -> str | None:
    is_text = attachment.media_type.startswith(("text/", "application/json"))
    if not is_text or attachment.data is None:
        return None
    try:
        return attachment.data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
