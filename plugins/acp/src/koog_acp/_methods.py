"""The protocol's methods, for one editor. The SDK calls them by their names."""

from __future__ import annotations

import asyncio
import inspect
import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import acp
from acp import schema

from koog import AIAgent, Tool, errors
from koog.journal import SessionInfo
from koog_acp._calls import FOLDER_TOOLS
from koog_acp._content import Block, read_prompt
from koog_acp._errors import bad_request, explained, no_session
from koog_acp._mcp import EditorsTools, clients_for, servers_of_run
from koog_acp._session import CWD, OpenSession
from koog_acp._settings import Settings
from koog_supervisor import Supervisor

_PREFIX = "acp-"


class Methods:
    def __init__(self, agent: AIAgent, settings: Settings) -> None:
        if settings.mcp_servers:
            agent = agent.replace(tools=[*agent.tools, EditorsTools()])
        self.supervisor = Supervisor(
            agent, deps=self._admit, name="acp", drain_seconds=settings.drain_seconds, logger="acp"
        )
        self._agent = agent
        self._settings = settings
        self._open: dict[str, OpenSession] = {}

    def on_connect(self, editor: acp.Client) -> None:
        self._editor = editor

    async def aclose(self) -> None:
        await asyncio.gather(*[session.aclose() for session in self._open.values()])

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        takes_mcp = bool(self._settings.mcp_servers)
        capabilities = schema.AgentCapabilities(
            load_session=True,
            prompt_capabilities=schema.PromptCapabilities(
                image=True, audio=True, embedded_context=True
            ),
            mcp_capabilities=schema.McpCapabilities(http=takes_mcp, sse=takes_mcp),
            session_capabilities=schema.SessionCapabilities(
                list=schema.SessionListCapabilities(),
                resume=schema.SessionResumeCapabilities(),
                close=schema.SessionCloseCapabilities(),
            ),
        )
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=capabilities,
            agent_info=schema.Implementation(name=self._agent.name, version=version("koog-acp")),
        )

    async def new_session(
        self, cwd: str, mcp_servers: Sequence[Any] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        with self._explained():
            session = self._make(_PREFIX + os.urandom(16).hex(), cwd, mcp_servers)
            await self._begin(session)
        return schema.NewSessionResponse(session_id=session.id)

    async def load_session(
        self, session_id: str, cwd: str, mcp_servers: Sequence[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        with self._explained():
            session = await self._reopen(session_id, cwd, mcp_servers)
            await session.reader.catch_up()
            await self._begin(session)
        return schema.LoadSessionResponse()

    async def resume_session(
        self, session_id: str, cwd: str, mcp_servers: Sequence[Any] | None = None, **_: Any
    ) -> schema.ResumeSessionResponse:
        with self._explained():
            session = await self._reopen(session_id, cwd, mcp_servers)
            await session.reader.skip()
            await self._begin(session)
        return schema.ResumeSessionResponse()

    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: Any
    ) -> schema.ListSessionsResponse:
        with self._explained():
            where = None if cwd is None else {CWD: _folder(cwd)}
            page = await self._agent.sessions.list(
                prefix=_PREFIX, order="updated", where=where, cursor=cursor
            )
        found = [
            schema.SessionInfo(
                session_id=info.id,
                cwd=info.metadata[CWD],
                title=info.title,
                updated_at=datetime.fromtimestamp(info.updated, UTC).isoformat(),
            )
            for info in page.sessions
            if self._is_editors(info) and not info.moved_to
        ]
        return schema.ListSessionsResponse(sessions=found, next_cursor=page.cursor)

    async def prompt(
        self, session_id: str, prompt: Sequence[Block], **_: Any
    ) -> schema.PromptResponse:
        with self._explained():
            reason = await self._session(session_id).prompt(read_prompt(prompt))
        return schema.PromptResponse(stop_reason=reason)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session_id in self._open:
            await self._open[session_id].stop()

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        with self._explained():
            session = self._session(session_id)
            if session.has_prompt:
                await session.stop()
            self._open.pop(session_id, None)
            await session.aclose()
        return schema.CloseSessionResponse()

    async def _admit(self, metadata: Mapping[str, Any], session: str) -> Any:
        """The supervisor asks for `deps` in each run's own task, before it begins or wakes it.

        Editors start a process for each project, and those may share a store. A session that is
        not open here must not run here, in another folder and without its MCP servers.
        """
        thread = session
        with suppress(errors.SessionNotFound):
            thread = (await self._agent.sessions.info(session)).id  # a compaction may have moved it
        owner = next((x for x in self._open.values() if x.reader.thread == thread), None)
        if owner is None:
            raise errors.NothingDue(f"No editor has session {session!r} open here.")
        await owner.reader.info()  # a background call is not listed once its outcome's run begins
        servers_of_run.set(owner.servers)
        if self._settings.deps is None:
            return None
        deps = await asyncio.to_thread(self._settings.deps, metadata)
        return await deps if inspect.isawaitable(deps) else deps

    def _make(self, id: str, cwd: str, mcp_servers: Sequence[Any] | None) -> OpenSession:
        cwd = _folder(cwd)
        self._check_tools_reach(cwd)
        servers = clients_for(mcp_servers or (), cwd, self._settings)
        return OpenSession(id, cwd, servers, self._editor, self.supervisor, self._settings)

    async def _reopen(self, id: str, cwd: str, mcp_servers: Sequence[Any] | None) -> OpenSession:
        session = self._make(id, cwd, mcp_servers)
        info = await session.reader.info() if id.startswith(_PREFIX) else None
        if info is None or not self._is_editors(info):
            raise no_session("One is kept from its first prompt on, if the agent has a store.")
        if info.metadata[CWD] != _folder(cwd):
            raise bad_request(f"The session belongs to {info.metadata[CWD]}. Open it there.")
        if id in self._open and self._open[id].has_prompt:
            raise bad_request("The session is answering a prompt. Wait, or cancel that.")
        return session

    async def _begin(self, session: OpenSession) -> None:
        earlier = self._open.get(session.id)
        self._open[session.id] = session
        session.begin()
        if earlier:
            await earlier.aclose()

    def _session(self, id: str) -> OpenSession:
        if id not in self._open:
            raise no_session("Begin one with session/new, or open it with session/load.")
        return self._open[id]

    def _is_editors(self, info: SessionInfo) -> bool:
        return isinstance(info.metadata.get(CWD), str) and info.agent == self._agent.name

    def _check_tools_reach(self, cwd: str) -> None:
        """The tools got their folder when the agent was made, and cannot follow a session."""
        names = {tool.name for tool in self._agent.tools if isinstance(tool, Tool)}
        own = self._settings.folder.resolve()
        wanted = Path(cwd).resolve()
        is_related = own.is_relative_to(wanted) or wanted.is_relative_to(own)
        if names & FOLDER_TOOLS.keys() and not is_related:
            raise bad_request(
                f"The agent's tools work in {own}, and not in {cwd}. Start it in the project's "
                "folder. If its tools have a root of their own, name that with -o folder=PATH."
            )

    def _explained(self) -> AbstractContextManager[None]:
        return explained(may_quote=self._settings.shows_all)


def _folder(cwd: str) -> str:
    if not os.path.isabs(cwd):
        raise bad_request("cwd must be an absolute path.")
    return os.path.normpath(cwd)
