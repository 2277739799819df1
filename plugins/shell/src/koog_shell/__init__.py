"""A tool that runs shell commands, with approval. It is not a sandbox."""

from koog_shell._executor import LocalShellExecutor, ShellExecutor, ShellResult
from koog_shell._tool import ExecuteShellCommandTool

__all__ = ["ExecuteShellCommandTool", "LocalShellExecutor", "ShellExecutor", "ShellResult"]
