"""Between MCP's JSON and Koog's values. Everything here is pure."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from koog import Attachment, Message, ToolDescriptor, ToolOutput
from koog_mcp._errors import McpError

Json = dict[str, Any]


def dump(model: Any) -> Json:
    """Return one of the SDK's values as it is on the wire."""
    dumped: Json = model.model_dump(mode="json", by_alias=True, exclude_none=True)
    return dumped


def parse_tool(tool: Mapping[str, Any]) -> ToolDescriptor:
    """Read one tool of a `tools/list` result. Its schema is kept as it is.

    Raises:
        McpError: The tool has no name, or no schema.
    """
    name = tool.get("name") if isinstance(tool, Mapping) else None
    if not isinstance(name, str) or not name.strip():
        raise McpError("An MCP tool has no name. Fix the server.")
    schema, description = tool.get("inputSchema"), tool.get("description") or tool.get("title")
    if not isinstance(schema, Mapping) or not isinstance(description, str | None):
        raise McpError(
            f"The MCP tool {name!r} needs an object as its inputSchema, "
            "and text as its description. Fix the server."
        )
    return ToolDescriptor(name, description or "", schema)


def read_result(result: Json) -> ToolOutput:
    """Return all that a `tools/call` result says, and each thing once."""
    blocks = result.get("content", [])
    parts = [read_block(block) for block in blocks]
    texts = [part for part in parts if isinstance(part, str)]
    structured = result.get("structuredContent")
    if structured is not None and not _repeats(structured, texts, blocks):
        shown = json.dumps(structured, ensure_ascii=False)
        for block in blocks:
            if data := block.get("data") or block.get("resource", {}).get("blob"):
                shown = shown.replace(json.dumps(data), '"[attached]"')
        texts.append(shown)
    text, failed = "\n".join(texts), bool(result.get("isError"))
    if failed and not text.strip():
        text = "The tool failed, and its server did not say why."
    return ToolOutput(text, [part for part in parts if isinstance(part, Attachment)], failed)


def _repeats(structured: Any, texts: list[str], blocks: list[Json]) -> bool:
    """Whether the content says the same, perhaps without the one key that servers wrap it in."""
    values = [_parsed(text) for text in texts]
    said = [*texts, *values, texts, values, blocks]
    if isinstance(structured, dict) and [*structured] in (["result"], ["content"]):
        if texts and next(iter(structured.values())) in said:
            return True
    return structured in values


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def read_block(block: Json) -> str | Attachment:
    match block["type"]:
        case "text":
            return str(block["text"])
        case "image" | "audio":
            return Attachment(block["mimeType"], _decode(block["data"]))
        case "resource":
            return read_resource(block["resource"])
    details = [block.get(key) for key in ("name", "mimeType", "description")]
    return f"Resource {block['uri']} ({', '.join(filter(None, details))})"


def read_resource(contents: Json) -> str | Attachment:
    if "text" in contents:
        return str(contents["text"])
    media_type = contents.get("mimeType") or "application/octet-stream"
    return Attachment(media_type, _decode(contents["blob"]), name=contents["uri"])


def read_message(message: Json) -> Message:
    part = read_block(message["content"])
    return Message.user(part) if message["role"] == "user" else Message.assistant(part)


def _decode(data: str) -> bytes:
    try:
        return base64.b64decode("".join(data.split()), validate=True)
    except ValueError as error:
        raise McpError("The MCP server sent a file that is not base64. Fix the server.") from error


def write_result(output: ToolOutput, structured: Json | None = None) -> Json:
    """Return a `tools/call` result."""
    blocks = [_write_attachment(each) for each in output.attachments]
    if output.text or not blocks:
        blocks.insert(0, {"type": "text", "text": sendable(output.text)})
    result = {"content": blocks, "isError": output.is_error}
    return result if structured is None else {**result, "structuredContent": structured}


def sendable(text: str) -> str:
    """A lone surrogate, as in a badly encoded file name, cannot be sent as UTF-8."""
    return text.encode(errors="replace").decode()


def _write_attachment(file: Attachment) -> Json:
    name = sendable(file.name or "attachment")
    if file.data is None:
        return {"type": "resource_link", "uri": file.url, "name": name, "mimeType": file.media_type}
    data = base64.b64encode(file.data).decode()
    if file.kind in ("image", "audio"):
        return {"type": file.kind, "data": data, "mimeType": file.media_type}
    contents = {"uri": f"attachment:{quote(name)}", "mimeType": file.media_type}
    if file.media_type.startswith("text/"):
        try:
            return {"type": "resource", "resource": {**contents, "text": file.data.decode()}}
        except UnicodeDecodeError:
            pass  # text in another encoding travels as the bytes that it is
    return {"type": "resource", "resource": {**contents, "blob": data}}
