"""Strategies for Koog: ReAct, planners, critics, choices, delegation and fan-out."""

from koog_strategies._choice import (
    ChoiceSelectionStrategy,
    FirstChoice,
    LLMChoiceSelector,
    choice_strategy,
)
from koog_strategies._critic import CriticVerdict, LLMCritic, revise_strategy
from koog_strategies._delegation import AgentTool
from koog_strategies._fan_out import fan_out, fan_out_strategy
from koog_strategies._goap import GoalUnreachable, goap_strategy
from koog_strategies._handoff import handoff_strategy
from koog_strategies._plan import PlanAssessment, PlanStep, SimplePlan
from koog_strategies._planner import LLMPlanner, planner_strategy
from koog_strategies._react import react_strategy
from koog_strategies._search import GoapAction, GoapGoal, goap_plan
from koog_strategies._transfers import HandBackTool, HandoffTool

__all__ = [
    "AgentTool",
    "ChoiceSelectionStrategy",
    "CriticVerdict",
    "FirstChoice",
    "GoalUnreachable",
    "GoapAction",
    "GoapGoal",
    "HandBackTool",
    "HandoffTool",
    "LLMChoiceSelector",
    "LLMCritic",
    "LLMPlanner",
    "PlanAssessment",
    "PlanStep",
    "SimplePlan",
    "choice_strategy",
    "fan_out",
    "fan_out_strategy",
    "goap_plan",
    "goap_strategy",
    "handoff_strategy",
    "planner_strategy",
    "react_strategy",
    "revise_strategy",
]
