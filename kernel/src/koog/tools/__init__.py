"""Tools, and the JSON Schemas and strict conversions that come from type hints."""

from koog.tools._convert import from_json
from koog.tools._descriptor import ToolDescriptor, ToolParameterDescriptor, ToolParameterType
from koog.tools._forms import JsonForm
from koog.tools._function import FunctionTool, tool
from koog.tools._plain import to_json
from koog.tools._registry import ToolRegistry, ToolSource
from koog.tools._schema import json_schema
from koog.tools._tool import Approval, Tool, ToolContext, ToolOutput, UserRequest
from koog.tools._validate import check_json

__all__ = [
    "Approval",
    "FunctionTool",
    "JsonForm",
    "Tool",
    "ToolContext",
    "ToolDescriptor",
    "ToolOutput",
    "ToolParameterDescriptor",
    "ToolParameterType",
    "ToolRegistry",
    "ToolSource",
    "UserRequest",
    "check_json",
    "from_json",
    "json_schema",
    "to_json",
    "tool",
]
