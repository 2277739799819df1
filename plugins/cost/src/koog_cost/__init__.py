"""What a run costs, and a cap on spending."""

from koog_cost._cap import SpendingCap
from koog_cost._cost import Cost, cost_by_run, cost_of
from koog_cost._prices import Price

__all__ = ["Cost", "Price", "SpendingCap", "cost_by_run", "cost_of"]
