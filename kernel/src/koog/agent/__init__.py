"""`AIAgent`, which wires the layers below it together."""

from koog.agent._agent import AIAgent
from koog.agent._edit import SessionEdit
from koog.agent._load import load_agent
from koog.agent._options import RunOptions
from koog.agent._run import Run
from koog.prompt._input import Input

__all__ = ["AIAgent", "Input", "Run", "RunOptions", "SessionEdit", "load_agent"]
