"""Offering the model a search in place of hundreds of tools.

The names of the tools that were found are kept in the session's metadata. That is in the journal,
so it outlasts a restart and a compaction, and a rewind takes it back.
"""

import asyncio
import textwrap
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any

import attrs

from koog import (
    ConfigError,
    Interceptor,
    Message,
    PluginHost,
    RunContext,
    ToolCall,
    ToolDescriptor,
    ToolParameterType,
    ToolResult,
    TurnResult,
)
from koog.plugins import Bounds, checked
from koog.prompt import ToolOutcome
from koog.run import ModelRequest, Proceed, RunRequest, ToolRequest
from koog.tools import ToolParameterDescriptor
from koog_skills._ranking import common_words, rank
from koog_skills._skills import SkillTool

_Count = Annotated[int, Bounds(ge=1)]

_SEARCH = "search_tools"
_QUERY = ToolParameterDescriptor(
    "query", "Keywords for one thing to do, or the name of a tool.", ToolParameterType.STRING
)
_HINT_WORDS = 50
_NOT_LOADED = "This tool was not loaded, so it did not run. It is loaded now: call it again."


@checked
class ToolSearch(Interceptor):
    """Offers the model `search_tools`, and of the agent's own tools only those that it has found.

    Args:
        always: The names of tools that need no search. `*` stands for any text.
        limit: How many tools one search finds.
        max_tools: How many found tools stay on offer; those unused for longest go first. A request
            with no more tools than this is left as it is.
    """

    def __init__(
        self, *, always: str | Sequence[str] = (), limit: _Count = 5, max_tools: _Count = 30
    ) -> None:
        if limit > max_tools:
            raise ConfigError(f"limit is {limit}, so max_tools must be at least that.")
        self._always = [always] if isinstance(always, str) else list(always)
        self._limit = limit
        self._max_tools = max_tools

    async def run(
        self, request: RunRequest, proceed: Proceed[RunRequest, TurnResult[Any]]
    ) -> TurnResult[Any]:
        """Check the options against the agent's tools, which are known only now."""
        names = request.context.tool_names
        if _SEARCH in names:
            raise ConfigError(f"ToolSearch needs the name {_SEARCH!r}. Rename the agent's tool.")
        for pattern in self._always:
            if not any(fnmatchcase(name, pattern) for name in names):
                raise ConfigError(f"always has {pattern!r}, but the agent has no such tool.")
        return await proceed(request)

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        """Leave out the tools that are not found yet, and note those that the reply finds."""
        context = request.context
        searchable = [tool for tool in request.tools if self._is_searchable(tool.name, context)]
        is_parents_job = any(tool.name == _SEARCH for tool in request.tools)  # in a sub-agent
        if is_parents_job or len(searchable) <= self._max_tools:
            return await proceed(request)
        hidden = {tool.name for tool in searchable} - set(_found(context))
        if choice := request.prompt.params.tool_choice:
            hidden -= {choice.tool}
        offered = [tool for tool in request.tools if tool.name not in hidden]
        reply = await proceed(request.replace(tools=[_describe_search(searchable), *offered]))
        # The search is made here, since only a request says which tools this step may use.
        await self._note_tools_of(reply, searchable, context)
        return _explain_refusals(reply, hidden)

    async def tool_call(
        self, request: ToolRequest, proceed: Proceed[ToolRequest, ToolResult]
    ) -> ToolResult:
        """Tell the model what its search has found."""
        call = request.call
        if call.tool != _SEARCH or request.tool or call.problem:
            return await proceed(request)
        query = _query_of(call)
        if not query:
            text = 'Give a query, such as {"query": "send email"}.'
            return ToolResult(call.id, call.tool, text, ToolOutcome.ERROR)
        context = request.context
        names = [name for name in context.tool_names if self._is_searchable(name, context)]
        tools = [tool.descriptor for name in names if (tool := context.get_tool(name))]
        ranked = await asyncio.to_thread(rank, query, tools)
        found = _found(context)
        matches = [tool for tool in ranked if tool.name in found][: self._limit]
        return ToolResult(call.id, call.tool, _present(matches))

    def _is_searchable(self, name: str, context: RunContext) -> bool:
        tool = context.get_tool(name)
        # A tool that the agent lacks is another interceptor's. Skills are a catalogue themselves.
        if tool is None or isinstance(tool, SkillTool):
            return False
        return not any(fnmatchcase(name, pattern) for pattern in self._always)

    async def _note_tools_of(
        self, reply: Message, searchable: Sequence[ToolDescriptor], context: RunContext
    ) -> None:
        """Put the tools that a reply finds or calls at the recent end of the found ones."""
        names = {tool.name for tool in searchable}
        recent: list[str] = []
        for choice in (reply, *reply.alternatives):
            for call in choice.tool_calls:
                if call.tool == _SEARCH:
                    ranked = await asyncio.to_thread(rank, _query_of(call), searchable)
                    recent += [tool.name for tool in ranked[: self._limit]]
                elif call.tool in names:
                    recent.append(call.tool)
        if recent:
            older = [name for name in _found(context) if name not in recent]
            found = [*older, *dict.fromkeys(recent)]
            context.set_metadata({_key(context): found[-self._max_tools :]})


def tool_search(
    host: PluginHost, always: str | Sequence[str] = (), limit: _Count = 5, max_tools: _Count = 30
) -> ToolSearch:
    return ToolSearch(always=always, limit=limit, max_tools=max_tools)


def _key(context: RunContext) -> str:
    return f"found_tools:{context.agent_name}"


def _found(context: RunContext) -> list[str]:
    return list(context.metadata.get(_key(context)) or ())


def _query_of(call: ToolCall) -> str:
    query = call.arguments.get("query")
    return query.strip() if isinstance(query, str) else ""


def _describe_search(tools: Sequence[ToolDescriptor]) -> ToolDescriptor:
    description = (
        f"Find tools by keyword. You have {len(tools)} tools that are offered only once a search "
        "has found them, so search before you say that you cannot do something. "
        f"Their names use words such as: {', '.join(common_words(tools, _HINT_WORDS))}."
    )
    return ToolDescriptor.from_parameters(_SEARCH, description, [_QUERY])


def _present(tools: Sequence[ToolDescriptor]) -> str:
    if not tools:
        return "No tool matches. Try other words."
    lines = [f"- {tool.name}: {textwrap.shorten(tool.description, 160)}" for tool in tools]
    return "\n".join(["You can call these tools now:", *lines])


def _explain_refusals(reply: Message, hidden: set[str]) -> Message:
    """The kernel refuses a call to a tool that was not offered. The next request offers it."""
    parts = [
        attrs.evolve(part, problem=_NOT_LOADED)
        if isinstance(part, ToolCall) and part.tool in hidden
        else part
        for part in reply.parts
    ]
    return attrs.evolve(reply, parts=parts)
