"""A tool that runs shell commands, with approval or in a sandbox."""

from koog_shell._executor import LocalShellExecutor, ShellExecutor
from koog_shell._process import ShellResult
from koog_shell._sandbox import SandboxedShellExecutor
from koog_shell._tool import ExecuteShellCommandTool

__all__ = [
    "ExecuteShellCommandTool",
    "LocalShellExecutor",
    "SandboxedShellExecutor",
    "ShellExecutor",
    "ShellResult",
]
