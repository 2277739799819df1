"""Tools that read, search and edit files under one root."""

from koog_files._filesystem import FileSystem, MemFileSystem
from koog_files._local import LocalFileSystem
from koog_files._read import ListDirectoryTool, ReadFileTool
from koog_files._search import RegexSearchTool
from koog_files._toolset import file_tools
from koog_files._write import EditFileTool, WriteFileTool

__all__ = [
    "EditFileTool",
    "FileSystem",
    "ListDirectoryTool",
    "LocalFileSystem",
    "MemFileSystem",
    "ReadFileTool",
    "RegexSearchTool",
    "WriteFileTool",
    "file_tools",
]
