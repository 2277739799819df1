"""ReAct, planners, critics, GOAP and delegation."""
