"""Tools with which an agent talks to a person, and a strategy that talks only through them."""

from koog_chat._strategy import chat_agent_strategy
from koog_chat._tools import AskUser, ExitTool, SayToUser

__all__ = ["AskUser", "ExitTool", "SayToUser", "chat_agent_strategy"]
