"""Loading the agent that a command line names."""

import os
import re
import sys
from typing import Any

from koog.agent._agent import AIAgent
from koog.errors import ConfigError
from koog.plugins import PluginHost, default_host


def load_agent(source: str, *, host: PluginHost | None = None, **overrides: Any) -> AIAgent:
    """Load an agent file, or the `"module:attribute"` of an agent or of its factory.

    The module may lie in the working directory. `overrides` are arguments of `AIAgent`.
    """
    host = host or default_host()
    if os.path.exists(source) or not re.fullmatch(r"[\w.]{2,}:[\w.]+", source):  # C: is a drive
        return AIAgent.from_file(source, host=host, **overrides)
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    agent = host.create("agents", source)
    if not isinstance(agent, AIAgent):
        raise ConfigError(f"{source} is {type(agent).__name__}, not an AIAgent.")
    return agent.replace(**overrides) if overrides else agent
