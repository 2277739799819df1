"""The tools that the conformance suite expects of a server."""

import asyncio

from koog import Attachment, Tool, ToolContext, ToolDescriptor, ToolError
from koog_mcp import McpServer

IMAGE = Attachment("image/png", b"\x89PNG\r\n\x1a\n")
NOTE = Attachment("text/plain", b"A note.", name="note.txt")


def test_simple_text():
    """Return text."""
    return "Some text."


def test_image_content():
    """Return an image."""
    return IMAGE


def test_audio_content():
    """Return a sound."""
    return Attachment("audio/wav", b"RIFF")


def test_embedded_resource():
    """Return a document."""
    return NOTE


def test_multiple_content_types():
    """Return several things."""
    return ["Some text.", IMAGE, NOTE]


def test_error_handling():
    """Fail."""
    raise ToolError("This always fails.")


async def test_tool_with_progress(context: ToolContext):
    """Report progress."""
    for done in 0, 50, 100:
        context.emit("progress", {"progress": done, "total": 100})
        await asyncio.sleep(0.05)
    return "Done."


class Schema(Tool):
    async def execute(self, arguments, context):
        return "Done."


SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"type": "object", "properties": {"city": {"type": "string"}}}},
    "properties": {"name": {"type": "string"}, "address": {"$ref": "#/$defs/address"}},
    "additionalProperties": False,
}

tools = [each for name, each in [*globals().items()] if name.startswith("test_")]
tools.append(Schema(ToolDescriptor("json_schema_2020_12_tool", "Take an address.", SCHEMA)))
asyncio.run(McpServer(tools).serve(port=0))
