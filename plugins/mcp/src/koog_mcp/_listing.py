"""Reading a server's listings, and keeping what is usable of a faulty one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from koog import get_logger
from koog_mcp._content import Json, dump, parse_tool
from koog_mcp._errors import McpError

if TYPE_CHECKING:
    from mcp import Client
    from mcp.client import ClientSession, MCPMessage, SendNext

MAX_PAGES = 1000

_METHOD_NOT_FOUND = -32601


class Listings:
    """One server's listings."""

    def __init__(self, server: str) -> None:
        self._server = server
        self._warned: set[tuple[str, str | None]] = set()
        self.left_out: set[str] = set()
        """The names of the tools that the server has listed, and that could not be used."""
        self.instructions = ""
        """What the server had to say to the model, as of its last listing."""

    async def read(self, client: Client, capability: str, kind: str, key: str) -> list[Json] | None:
        """Return each item of every page once, or `None` if there are too many pages."""
        self.instructions = (client.instructions or "").strip()
        is_declared = getattr(client.server_capabilities, capability) is not None
        if not is_declared and kind != "tools":  # some servers have tools without saying so
            return []
        found: dict[str, Json] = {}
        cursors: list[str | None] = [None]
        pages: set[tuple[str, ...]] = set()
        while len(cursors) <= MAX_PAGES:
            try:
                page = await getattr(client, f"list_{kind}")(cursor=cursors[-1])
            except Exception as error:
                is_absent = getattr(error, "code", None) == _METHOD_NOT_FOUND
                if is_absent and not is_declared and len(cursors) == 1:
                    return []
                raise
            items = [dump(each) for each in getattr(page, kind)]
            for item in items:
                found.setdefault(item[key], item)
            # An empty cursor is legal, but some servers end every listing with one.
            if page.next_cursor is None or page.next_cursor == cursors[-1] == "":
                return list(found.values())
            keys = tuple(item[key] for item in items)
            if page.next_cursor in cursors or (keys and keys in pages):
                self._warn(f"the server lists its {capability} in a circle, so some may be missing")
                return list(found.values())
            pages.add(keys)
            cursors.append(page.next_cursor)
        return None

    async def mend_tools(self, message: MCPMessage[ClientSession], call_next: SendNext) -> Json:
        """Middleware for the SDK's client, which refuses a whole page for one faulty tool."""
        result = await call_next(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        version = message.context.protocol_version or ""
        mended = [self._mend(each, result, version) for each in result["tools"]]
        return {**result, "tools": [each for each in mended if each is not None]}

    def leave_out(self, name: object, reason: str) -> None:
        if isinstance(name, str):
            self.left_out.add(name)
        self._warn(f"a tool is left out, because {reason}", name)

    def _mend(self, tool: Any, page: Json, version: str) -> Json | None:
        name = tool.get("name") if isinstance(tool, Mapping) else None
        try:
            descriptor = parse_tool(tool)
        except McpError:
            self.leave_out(name, "its name, description or inputSchema is missing or malformed")
            return None
        schema = {"type": "object", **descriptor.schema}
        for keyword in "properties", "required":
            if schema.get(keyword) is None:  # as servers in Go write an empty one
                schema.pop(keyword, None)
        whole = {**tool, "inputSchema": schema}
        bare = {"name": name, "description": descriptor.description, "inputSchema": schema}
        for candidate in whole, bare:
            if _is_valid({**page, "tools": [candidate]}, version):
                if candidate != tool:
                    self._warn("a tool's definition breaks the protocol, and was mended", name)
                return candidate
        if not _is_valid({**page, "tools": []}, version):
            return whole  # the fault is the page's, and the SDK will name it
        self.leave_out(name, "its inputSchema does not describe an object")
        return None

    def _warn(self, event: str, tool: object = None) -> None:
        """Warn once, since every run lists the tools."""
        name = tool[:200] if isinstance(tool, str) else None
        if (event, name) not in self._warned:
            self._warned.add((event, name))
            about = {} if name is None else {"tool": name}
            get_logger("mcp").warning(event, server=self._server, **about)


def _is_valid(page: Json, version: str) -> bool:
    from mcp_types import ListToolsResult
    from mcp_types.methods import validate_server_result

    try:
        validate_server_result("tools/list", version, page)
        ListToolsResult.model_validate({"tools": page["tools"]}, by_name=False)
    except ValueError:
        return False
    return True
