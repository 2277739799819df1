"""The tool that the model calls."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from koog import ConfigError, PluginHost, Tool, ToolContext, ToolDescriptor, ToolError, ToolOutput
from koog.plugins import checked
from koog.tools import Approval, UserRequest
from koog_shell._allow import AllowList
from koog_shell._executor import (
    MAX_OUTPUT,
    TIMEOUT,
    LocalShellExecutor,
    MaxOutput,
    Seconds,
    ShellExecutor,
)
from koog_shell._sandbox import PRIVATE, SandboxedShellExecutor

MAX_COMMAND = 100_000

_DESCRIPTION = (
    "Run a command line in a new POSIX shell, and return its output. It has no input, nothing "
    "carries over to the next command, and background jobs end with it."
)
_IN_SANDBOX = (
    "It runs in a sandbox with no network. Only its changes to the working folder last, and .git "
    "is read-only."
)
_SCHEMA = {
    "type": "object",
    "properties": {"command": {"type": "string", "description": "The command line."}},
    "required": ["command"],
    "additionalProperties": False,
}


@checked
class ExecuteShellCommandTool(Tool):
    """Runs a shell command, once a person has approved it.

    Args:
        executor: What runs it. By default, a `LocalShellExecutor`.
        allow: Commands that need no approval, by their first words, such as `"git status"`. Only
            a single command is covered: no chain, pipe, redirection, variable or substitution.
        needs_approval: Whether other commands wait for a person. With `False` they are refused if
            there is an allow-list, and run unchecked if there is none.
    """

    def __init__(
        self,
        executor: ShellExecutor | None = None,
        *,
        allow: Iterable[str] | None = None,
        needs_approval: Approval = True,
    ) -> None:
        self._executor = executor or LocalShellExecutor()
        self._allowed = None if allow is None else AllowList(allow)
        place = _IN_SANDBOX if isinstance(executor, SandboxedShellExecutor) else ""
        description = " ".join(filter(None, [_DESCRIPTION, place, self._rule()]))
        super().__init__(
            ToolDescriptor("execute_shell_command", description, _SCHEMA),
            needs_approval=needs_approval,
            sequential=True,
        )

    async def ask(self, arguments: Mapping[str, Any], context: ToolContext) -> UserRequest | None:
        """Return the question for a person, unless the allow-list covers the command."""
        if self._covers(arguments["command"]):
            return None
        return await super().ask(arguments, context)

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> ToolOutput:
        """Run the command. Any ending but exit code 0 is an error result."""
        command = arguments["command"]
        if not self._covers(command) and self._allowed is not None and not self.needs_approval:
            raise ToolError(f"The command is not allowed, and was not run. {self._rule()}".strip())
        result = await self._executor.execute(command)
        if result.exit_code == 0:
            return ToolOutput(result.output or "[No output.]")
        if result.exit_code is None:
            ending = "Timed out and was stopped. What it had done by then stays done"
        elif result.exit_code < 0:
            ending = f"Ended by signal {-result.exit_code}"
        else:
            ending = f"Exit code {result.exit_code}"
        return ToolOutput(f"[{ending}.]\n{result.output}", is_error=True)

    def _covers(self, command: str) -> bool:
        """Whether the allow-list covers it. What could never run is refused before anyone asks."""
        if not command.strip() or "\0" in command or len(command) > MAX_COMMAND:
            raise ToolError(f"A command has 1 to {MAX_COMMAND:,} characters, and no NUL.")
        return self._allowed is not None and self._allowed.covers(command)

    def _rule(self) -> str:
        if self._allowed is None or not self._allowed.entries:
            return ""
        return (
            "These commands are always allowed, one at a time, with plain or quoted arguments and "
            f"no operators, variables or backslashes: {', '.join(self._allowed.entries)}."
        )


def create(
    host: PluginHost,
    allow: Iterable[str] | None = None,
    needs_approval: Approval = True,
    cwd: str | None = None,
    timeout: Seconds = TIMEOUT,
    max_output: MaxOutput = MAX_OUTPUT,
    env: Mapping[str, str] | None = None,
    pass_env: Iterable[str] = (),
    sandbox: bool = False,
    read_only: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
) -> list[Tool]:
    executor: ShellExecutor
    if sandbox:
        executor = SandboxedShellExecutor(
            cwd,
            timeout=timeout,
            max_output=max_output,
            env=env,
            pass_env=pass_env,
            read_only=read_only or (),
            exclude=PRIVATE if exclude is None else exclude,
        )
    elif read_only is None and exclude is None:
        executor = LocalShellExecutor(
            cwd, timeout=timeout, max_output=max_output, env=env, pass_env=pass_env
        )
    else:
        raise ConfigError("Only a sandbox can enforce read_only and exclude. Set sandbox = true.")
    return [ExecuteShellCommandTool(executor, allow=allow, needs_approval=needs_approval)]
