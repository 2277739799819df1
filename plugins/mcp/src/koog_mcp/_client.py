"""A server's tools, resources and prompts."""

from __future__ import annotations

import asyncio
import importlib
import json
import math
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, Self

import attrs

from koog import (
    Attachment,
    ConfigError,
    Message,
    PerLoop,
    Tool,
    ToolContext,
    ToolDescriptor,
    ToolError,
    ToolOutput,
    ToolRegistry,
    ToolSource,
    get_logger,
)
from koog_mcp._content import Json, dump, parse_tool, read_message, read_resource, read_result
from koog_mcp._elicit import Elicit
from koog_mcp._errors import Lost, McpError, Unsent
from koog_mcp._listing import MAX_PAGES, Listings
from koog_mcp._policy import Names, NeedsApproval, Policy
from koog_mcp._server import McpServer
from koog_mcp._target import Target

if TYPE_CHECKING:
    from mcp import Client

    from koog_mcp._connection import Connection

_SHORTEST_KEY = 16  # a shorter password may be an ordinary word, which results must keep


class McpClient(ToolSource):
    """One MCP server. Put it among an agent's tools, or call it yourself.

    It connects on first use, once for each event loop, and again after a failure.

    Args:
        transport: Instead of `command` or `url`: an `McpServer` in this process, or a function
            that returns a transport or a server of the official SDK.
        command: The program to start and its arguments, for a server on stdio.
        env: Variables for it. Of yours it inherits only a few, such as PATH and HOME.
        cwd: The folder that it runs in.
        url: The address of a server on Streamable HTTP.
        headers: Sent with every request.
        auth: An `httpx2.Auth`, such as one of the SDK's OAuth providers.
        sse: Whether the server at `url` uses the older HTTP+SSE transport.
        name: What errors call the server.
        prefix: Goes in front of each tool's name, as in `"github_"`.
        allow: The tools that an agent gets, as names or patterns such as `"read_*"`.
        deny: The tools that it does not get.
        needs_approval: The tools that wait for a person, or a function of a tool's name and its
            arguments.
        idempotent: The tools that may run again when their outcome is unknown. The server's own
            hints are not trusted with this.
        sequential: The tools whose calls wait for the earlier calls of their reply, and hold up
            the later ones.
        optional: Whether a run goes on without these tools, with a warning, when the server
            cannot list them.
        elicit: Answers the server's questions to the user. It is plain or async, takes a question
            and the JSON Schema of a form, and returns the form's fields or `None` to decline.
        timeout: Seconds that one request may take.
        connect_timeout: Seconds for starting the server and the handshake.
    """

    def __init__(
        self,
        transport: McpServer | Callable[[], Any] | None = None,
        *,
        command: Sequence[str] | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        url: str | None = None,
        headers: Mapping[str, str] | None = None,
        auth: Any = None,
        sse: bool = False,
        name: str | None = None,
        prefix: str = "",
        allow: Names = True,
        deny: Names = False,
        needs_approval: NeedsApproval = False,
        idempotent: Names = False,
        sequential: Names = False,
        optional: bool = False,
        elicit: Elicit | None = None,
        timeout: float = 300,
        connect_timeout: float = 60,
    ) -> None:
        if isinstance(transport, McpServer):
            transport = transport._in_process
        if transport is not None and not callable(transport):
            raise ConfigError("Name the MCP server with command=[…] or url='…'.")
        for option, seconds in ("timeout", timeout), ("connect_timeout", connect_timeout):
            if type(seconds) not in (int, float) or not 0 < seconds < math.inf:
                raise ConfigError(f"{option} is a number of seconds above zero, not {seconds!r}.")
        if not isinstance(prefix, str):
            raise ConfigError('prefix is text, such as "github_".')
        if type(optional) is not bool:
            raise ConfigError(f"optional is true or false, not {optional!r}.")
        if elicit is not None and not callable(elicit):
            raise ConfigError("elicit is a function of a question and the schema of its form.")
        self._target = Target(transport, command, env or {}, cwd, url, headers or {}, auth, sse)
        self._policy = Policy(allow, deny, needs_approval, idempotent, sequential)
        self._name = name or self._target.label
        self._prefix = prefix
        self._is_optional = optional
        self._elicit = elicit
        self._timeout = timeout
        self._connect_timeout = connect_timeout
        self._listings = Listings(self._name)
        self._connections = PerLoop[list["Connection"]](list, _close_all)

    async def tools(self) -> list[McpTool]:
        """Return the allowed tools, as the server lists them now."""
        found = await self._usable_tools()
        return [] if found is None else self._policy.apply(found, self._has_left_out)

    async def initialize(self) -> Json:
        """Connect now, and return the protocol version and what the server says of itself."""

        async def describe(client: Client) -> Json:
            return {
                "protocolVersion": client.protocol_version,
                "capabilities": dump(client.server_capabilities),
                "serverInfo": client.server_info and dump(client.server_info),
                "instructions": client.instructions,
            }

        described: Json = await self._send(describe, self._timeout)
        return described

    async def list_tools(self) -> list[Json]:
        """Return the definition of every well-formed tool, whether it is allowed or not."""
        return await self._list("tools", "tools", "name")

    async def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None) -> Json:
        """Call a tool by the server's name for it, without approval, and return MCP's result."""
        return await self._call(name, arguments or {}, self._timeout)

    async def list_resources(self) -> list[Json]:
        """Return the description of every resource."""
        return await self._list("resources", "resources", "uri")

    async def list_resource_templates(self) -> list[Json]:
        """Return the description of every resource template."""
        return await self._list("resources", "resource_templates", "uriTemplate")

    async def read_resource(self, uri: str) -> list[str | Attachment]:
        """Return a resource's contents, in the form that `agent.run` takes."""
        result = await self._send(lambda client: client.read_resource(uri), self._timeout)
        return [read_resource(each) for each in dump(result)["contents"]]

    async def list_prompts(self) -> list[Json]:
        """Return the description of every prompt."""
        return await self._list("prompts", "prompts", "name")

    async def get_prompt(
        self, name: str, arguments: Mapping[str, str] | None = None
    ) -> list[Message]:
        """Return a prompt's messages."""
        values = dict(arguments or {})
        result = await self._send(lambda client: client.get_prompt(name, values), self._timeout)
        return [read_message(each) for each in dump(result)["messages"]]

    async def aclose(self) -> None:
        """Disconnect, and end the server's process. The client connects again if it is used."""
        await self._connections.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<McpClient {self._name!r}>"

    async def _usable_tools(self) -> list[McpTool] | None:
        """Return `None` for an optional server that is down."""
        try:
            definitions = await self.list_tools()
        except McpError as error:
            if not self._is_optional:
                raise
            log = get_logger("mcp").bind(server=self._name, cause=str(error))
            log.warning("going on without an optional server")
            return None
        found = []
        for each in definitions:
            if each.get("execution", {}).get("taskSupport") == "required":
                self._listings.leave_out(each["name"], "it runs only as an MCP task")
            else:
                tool = McpTool(self, parse_tool(each))
                found.append(tool.replace(name=self._prefix + tool.name))
        return found

    def _has_left_out(self, pattern: str) -> bool:
        return any(
            fnmatchcase(name, pattern) or fnmatchcase(self._prefix + name, pattern)
            for name in [*self._listings.left_out]
        )

    async def _list(self, capability: str, kind: str, key: str) -> list[Json]:
        listed: list[Json] | None = await self._send(
            lambda client: self._listings.read(client, capability, kind, key), self._timeout
        )
        if listed is None:
            raise McpError(
                f"The MCP server {self._name!r} lists its {capability} "
                f"on more than {MAX_PAGES:,} pages. Fix the server."
            )
        return listed

    async def _call(
        self,
        name: str,
        arguments: Mapping[str, Any],
        timeout: float | None,
        progress: Any = None,
        *,
        repeatable: bool = False,
    ) -> Json:
        try:  # the SDK's writer would fail later, and take the connection with it
            json.dumps(dict(arguments), ensure_ascii=False, allow_nan=False).encode()
        except (TypeError, ValueError, RecursionError) as error:
            raise McpError(
                f"The arguments are not valid JSON, so the call was not sent: {error}."
            ) from None

        def request(client: Client) -> Awaitable[Any]:
            return client.call_tool(name, dict(arguments), progress_callback=progress)

        return dump(await self._send(request, timeout, repeatable=repeatable))

    async def _send(
        self,
        request: Callable[[Client], Awaitable[Any]],
        timeout: float | None,
        *,
        repeatable: bool = True,
    ) -> Any:
        try:
            return await (await self._connection()).send(request, timeout)
        except (Unsent, Lost) as error:
            if isinstance(error, Lost) and not repeatable:
                raise
            try:
                return await (await self._connection()).send(request, timeout)
            except McpError:
                if isinstance(error, Lost):  # the first attempt may still have had its effect
                    raise error from None
                raise

    async def _connection(self) -> Connection:
        held = await self._connections.get()
        if not held:  # the SDK takes most of a second to load
            await asyncio.to_thread(importlib.import_module, "koog_mcp._connection")
            held = await self._connections.get()
        if not held or not held[-1].is_usable:
            from koog_mcp._connection import Connection

            held[:] = [each for each in held if not each.end()]
            timeout = self._connect_timeout
            held.append(Connection(self._target, self._name, timeout, self._listings, self._elicit))
        return held[-1]


class McpTool(Tool):
    """One tool of an MCP server, which the server knows as `descriptor.name`."""

    def __init__(self, client: McpClient, descriptor: ToolDescriptor) -> None:
        super().__init__(descriptor, timeout=client._timeout)
        self._client = client
        self.remote_name = descriptor.name
        """The server's name for it, which a prefix or `replace` leaves alone."""

    def parse(self, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        """Leave the checking to the server, which knows its own dialect of JSON Schema."""
        return arguments

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> ToolOutput:
        """Call the server. Its progress reports become `Custom` events labelled `progress`."""

        async def report(progress: float, total: float | None, message: str | None) -> None:
            context.emit("progress", {"progress": progress, "total": total, "message": message})

        client = self._client
        try:
            # No timeout here: the run applies `self.timeout`, and records the outcome as unknown.
            result = await client._call(
                self.remote_name, arguments, None, report, repeatable=self.idempotent
            )
        except Lost as error:
            raise ToolError(
                "The call was cut off, so its outcome is unknown. It may have taken effect. "
                f"Check before you call it again. {error}",
                outcome_unknown=True,
            ) from error
        except McpError as error:
            raise ToolError(str(error)) from error
        try:
            output = read_result(result)
        except McpError as error:
            raise ToolError(f"The tool ran, but its result cannot be shown. {error}") from error
        return attrs.evolve(output, text=client._target.hide(output.text, _SHORTEST_KEY))


async def mcp_tool_registry(client: McpClient) -> ToolRegistry:
    """Return a registry of the server's tools as they are now. You close the client."""
    return ToolRegistry(await client.tools())


async def _close_all(connections: list[Connection]) -> None:
    for connection in connections:
        await connection.aclose()
