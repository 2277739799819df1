"""Agent Skills, AGENTS.md, and a search over an agent's tools."""

from koog_skills._agents_md import AgentsMd
from koog_skills._skills import Skills
from koog_skills._tool_search import ToolSearch

__all__ = ["AgentsMd", "Skills", "ToolSearch"]
