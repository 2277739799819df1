"""Showing the model the start of a long tool result, and the rest when it asks.

The session keeps a result whole, and once. What `read_result` stores is only where to look, in
lines such as `[Characters 20000 to 40000 of call_7]`. A request has the text after each such line.
"""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import attrs

from koog import ConfigError, Interceptor, Message, PluginHost, RunContext, ToolDescriptor
from koog.errors import ToolError, ValidationError
from koog.plugins import Bounds, checked
from koog.prompt import ToolOutcome, ToolResult
from koog.run import ModelRequest, Proceed, ToolRequest
from koog.tools import check_json

PAGE_SIZE = 20_000

_Size = Annotated[int, Bounds(ge=1000)]
_AROUND_A_MATCH = 150
_EXCERPT = re.compile(r"^\[Characters (\d+) to (\d+) of (.+)\]$", re.MULTILINE)
_READ_RESULT = ToolDescriptor(
    "read_result",
    "Read or search a tool result that was too long to be shown whole.",
    {
        "type": "object",
        "properties": {
            "id": {"type": "string", "description": "From the note at the end of that result."},
            "start": {"type": "integer", "minimum": 0, "description": "The character to begin at."},
            "search": {
                "type": "string",
                "maxLength": 500,
                "description": "Show only the places with this exact text, in any letter case.",
            },
        },
        "required": ["id"],
        "additionalProperties": False,
    },
)


@checked
class Paging(Interceptor):
    """Shows the model the first page of a long tool result, and gives it `read_result` for more.

    List it first, so that the other interceptors see what the model will see.

    Args:
        page_size: In characters. It takes the place of `Limits.tool_output`. A page is never more
            than about a quarter of the model's window.
    """

    def __init__(self, page_size: _Size = PAGE_SIZE) -> None:
        self._page_size = page_size

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        """Send first pages in place of long results, and the text that the model has asked for."""
        context = request.context
        if context.get_tool(_READ_RESULT.name):
            raise ConfigError(
                f"The agent has a tool {_READ_RESULT.name!r} of its own, and paging needs that "
                "name. Rename it with tool.replace(name='…')."
            )
        whole = _results(context.messages)
        as_cut = _results(context.prompt().messages)
        size = self._size(context)

        def paged(message: Message) -> Message:
            match message.parts:
                # One that an earlier interceptor has changed, or redacted, stays as it was left.
                case [ToolResult() as sent] if sent.id in whole and sent == as_cut.get(sent.id):
                    text = _shown(whole[sent.id], whole, size)
                    if text != sent.output:
                        return attrs.evolve(message, parts=[attrs.evolve(sent, output=text)])
            return message

        prompt = attrs.evolve(request.prompt, messages=map(paged, request.prompt.messages))
        tools = request.tools
        # It is offered before it is needed, since a change of tools empties a provider's cache.
        if tools and not request.aside and _READ_RESULT not in tools:
            tools = [*tools, _READ_RESULT]
        return await proceed(request.replace(prompt=prompt, tools=tools))

    async def tool_call(
        self, request: ToolRequest, proceed: Proceed[ToolRequest, ToolResult]
    ) -> ToolResult:
        """Answer `read_result`."""
        call = request.call
        if call.tool != _READ_RESULT.name or request.tool or call.problem:
            return await proceed(request)
        try:
            check_json(call.arguments, _READ_RESULT.schema)
            places = self._read(request.context, call.arguments)
        except (ToolError, ValidationError) as error:
            return ToolResult(call.id, call.tool, str(error), ToolOutcome.ERROR)
        return ToolResult(call.id, call.tool, places)

    def _read(self, context: RunContext, arguments: Mapping[str, Any]) -> str:
        id = arguments["id"]
        result = _results(context.messages).get(id)
        if result is None:
            raise ToolError(
                "The conversation has no result with that id. Take the id from the note at the end "
                "of the result. If it has been summarised since, call its tool again."
            )
        start = int(arguments.get("start", 0))
        if start >= len(result.output):
            raise ToolError(f"That result has only {len(result.output)} characters.")
        if search := arguments.get("search"):
            return _find(result, search, start, self._size(context))
        end = min(start + self._size(context), len(result.output))
        return f"{_excerpt(id, start, end)}\n{_what_follows(result, end)}"

    def _size(self, context: RunContext) -> int:
        # At about four characters to a token, that many characters are a quarter of the window.
        return min(self._page_size, context.model.context_length or self._page_size)


def interceptor(host: PluginHost, page_size: _Size = PAGE_SIZE) -> Paging:
    return Paging(page_size)


def _results(messages: Iterable[Message]) -> dict[str, ToolResult]:
    return {result.id: result for message in messages for result in message.tool_results}


def _shown(result: ToolResult, results: Mapping[str, ToolResult], size: int) -> str:
    def with_text(line: re.Match[str]) -> str:
        source = results.get(line[3])
        if source is None:
            return f"{line[0]}\n[That result has been summarised since.]"
        return f"{line[0]}\n{source.output[int(line[1]) : int(line[2])]}"

    if result.tool == _READ_RESULT.name and not result.is_error:
        return _EXCERPT.sub(with_text, result.output)
    if len(result.output) <= size:
        return result.output
    return f"{result.output[:size]}\n{_what_follows(result, size)}"


def _find(result: ToolResult, search: str, start: int, size: int) -> str:
    """Return about a page of the places where `search` is, each with the text around it."""
    text = result.output
    # No regular expression of the model's is run: one can take for ever, and nothing stops it.
    pattern = re.compile(re.escape(search), re.IGNORECASE)
    lines: list[str] = []
    shown = 0
    while found := pattern.search(text, start):
        if shown >= size:
            lines.append(f"[There are more. Search again with start={found.start()}.]")
            break
        first = max(found.start() - _AROUND_A_MATCH, 0)
        last = min(found.end() + _AROUND_A_MATCH, len(text))
        lines.append(_excerpt(result.id, first, last))
        shown += len(lines[-1]) + last - first
        start = last - len(search) + 1  # the next match is one that this excerpt does not hold
    return "\n".join(lines) or f"That text is not in the result from character {start} on."


def _excerpt(id: str, start: int, end: int) -> str:
    return f"[Characters {start} to {end} of {id}]"


def _what_follows(result: ToolResult, end: int) -> str:
    if end == len(result.output):
        return "[That is the end.]"
    return (
        f"[This result has {len(result.output)} characters. To read on, call {_READ_RESULT.name} "
        f"with id={json.dumps(result.id)} and start={end}. It can also search.]"
    )
