"""ACP's content blocks, to and from the parts of a message."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from typing import TypeAlias
from urllib.parse import quote, unquote

from acp import schema

from koog import Attachment, Message
from koog_acp._errors import bad_request

Block: TypeAlias = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)

_MAX_PROMPT = 32 * 2**20


def read_prompt(blocks: Sequence[Block]) -> Message:
    """Return the user's message. Nothing that a block points to is opened or fetched."""
    parts = [_read_block(block) for block in blocks]
    sizes = [len(part if isinstance(part, str) else part.data or b"") for part in parts]
    if sum(sizes) > _MAX_PROMPT:
        raise bad_request("A prompt may hold 32 MiB. Attach less, or name the files.")
    if all(isinstance(part, str) and not part.strip() for part in parts):
        raise bad_request("The prompt is empty. Give the agent something to answer.")
    return Message.user(*parts)


def _read_block(block: Block) -> str | Attachment:
    if isinstance(block, schema.TextContentBlock):
        return block.text
    if isinstance(block, schema.ResourceContentBlock):
        return f"[{block.name}]({block.uri})"
    if isinstance(block, schema.ImageContentBlock | schema.AudioContentBlock):
        return Attachment(block.mime_type, _decode(block.data))
    resource = block.resource
    if isinstance(resource, schema.TextResourceContents):
        return f"\n[The user attached {resource.uri}]\n{resource.text}\n[End of the attachment]\n"
    name = unquote(resource.uri.rpartition("/")[2])
    media_type = resource.mime_type or "application/octet-stream"
    return Attachment(media_type, _decode(resource.blob), name=name)


def _decode(data: str) -> bytes:
    try:
        return base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        raise bad_request("An attachment's data is not base64. Encode its bytes.") from None


def block_of(attachment: Attachment) -> Block:
    name = attachment.name or "attachment"
    media_type = attachment.media_type
    if attachment.data is None:
        return schema.ResourceContentBlock(
            name=name, uri=attachment.url or "", mime_type=media_type
        )
    data = base64.b64encode(attachment.data).decode()
    if attachment.kind == "image":
        return schema.ImageContentBlock(data=data, mime_type=media_type)
    if attachment.kind == "audio":
        return schema.AudioContentBlock(data=data, mime_type=media_type)
    uri = f"attachment:///{quote(name)}"
    blob = schema.BlobResourceContents(uri=uri, blob=data, mime_type=media_type)
    return schema.EmbeddedResourceContentBlock(resource=blob)
