"""Evaluate an agent on cases, and compare it with another."""

from koog_evals._case import Case, Outcome
from koog_evals._cases_file import load_cases
from koog_evals._comparison import Comparison
from koog_evals._evaluation import evaluate
from koog_evals._export import case_from_session
from koog_evals._report import EvaluationError, Report
from koog_evals._result import Result

__all__ = [
    "Case",
    "Comparison",
    "EvaluationError",
    "Outcome",
    "Report",
    "Result",
    "case_from_session",
    "evaluate",
    "load_cases",
]
