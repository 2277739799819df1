"""Keep an agent's runs going: wake them, take their inboxes, and resume them after a crash."""

from koog_supervisor._log import log_failure
from koog_supervisor._pool import Draining, TooManyRuns
from koog_supervisor._run import SupervisedRun
from koog_supervisor._supervisor import Supervisor

__all__ = ["Draining", "SupervisedRun", "Supervisor", "TooManyRuns", "log_failure"]
