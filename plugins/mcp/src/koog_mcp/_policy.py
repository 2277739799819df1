"""Which of a server's tools an agent gets, and on what terms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, TypeAlias

from koog import ConfigError

if TYPE_CHECKING:
    from koog_mcp._client import McpTool

Names: TypeAlias = bool | Sequence[str]
"""Every tool, none, or those that match these names or patterns, such as `"read_*"`."""
NeedsApproval: TypeAlias = Names | Callable[..., Any]


class Policy:
    def __init__(
        self,
        allow: Names,
        deny: Names,
        needs_approval: NeedsApproval,
        idempotent: Names,
        sequential: Names,
    ) -> None:
        self._predicate = needs_approval if callable(needs_approval) else None
        given = {
            "allow": allow,
            "deny": deny,
            "needs_approval": False if callable(needs_approval) else needs_approval,
            "idempotent": idempotent,
            "sequential": sequential,
        }
        self._rules: dict[str, Names] = {}
        for option, names in given.items():
            is_list = isinstance(names, list | tuple | set | frozenset)
            if not (all(isinstance(n, str) for n in names) if is_list else type(names) is bool):  # type: ignore[union-attr]
                raise ConfigError(f'{option} is true, false, or a list of names: ["read_*"].')
            self._rules[option] = names if isinstance(names, bool) else tuple(names)

    def apply(self, tools: Sequence[McpTool], is_excused: Callable[[str], bool]) -> list[McpTool]:
        """`is_excused` says whether a pattern may be meant for a tool that cannot be had now."""
        chosen = {option: self._choose(option, tools, is_excused) for option in self._rules}
        return [
            each.replace(
                needs_approval=self._question(each) or each in chosen["needs_approval"],
                idempotent=each in chosen["idempotent"],
                sequential=each in chosen["sequential"],
            )
            for each in tools
            if each in chosen["allow"] and each not in chosen["deny"]
        ]

    def _question(self, tool: McpTool) -> Callable[..., Any] | None:
        if (predicate := self._predicate) is None:
            return None
        return lambda **arguments: predicate(tool.name, arguments)

    def _choose(
        self, option: str, tools: Sequence[McpTool], is_excused: Callable[[str], bool]
    ) -> set[McpTool]:
        if isinstance(patterns := self._rules[option], bool):
            return {*tools} if patterns else set()
        chosen: set[McpTool] = set()
        for pattern in patterns:
            found = [
                each
                for each in tools
                if fnmatchcase(each.name, pattern) or fnmatchcase(each.remote_name, pattern)
            ]
            # A misspelt name would leave the tool that was meant unguarded.
            if not found and not is_excused(pattern):
                raise ConfigError(
                    f"{option} names {pattern!r}, which matches no tool of the MCP server. "
                    f"Choose from: {[each.name for each in tools]}."
                )
            chosen.update(found)
        return chosen
