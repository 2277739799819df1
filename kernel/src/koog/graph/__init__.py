"""Strategies: graphs of nodes, and the session through which a node reaches the world."""

from koog.graph._compiled import FINISH_NODE, START_NODE, EdgeCondition, replayable, value_text
from koog.graph._nodes import NodeKind
from koog.graph._session import Node, NodeSession
from koog.graph._single_run import single_run_strategy
from koog.graph._storage import AgentStorage
from koog.graph._strategy import AIAgentStrategy
from koog.graph._structured import StructuredResponse, StructuredSchema, request_structured

__all__ = [
    "FINISH_NODE",
    "START_NODE",
    "AIAgentStrategy",
    "AgentStorage",
    "EdgeCondition",
    "Node",
    "NodeKind",
    "NodeSession",
    "StructuredResponse",
    "StructuredSchema",
    "replayable",
    "request_structured",
    "single_run_strategy",
    "value_text",
]
