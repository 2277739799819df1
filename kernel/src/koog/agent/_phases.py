"""The phases of a turn, and the moves between them.

    NEW ──> OPEN ──> ADMITTING ──> RUNNING ──> ENDED
     │       │           │            │          │
     └───────┴───────────┴────────────┴──────────┴──> CLOSED

NEW        Nothing is claimed or read.
OPEN       The session is claimed and read. A request that is refused or repeated goes no further.
ADMITTING  The `run` interceptors are on their way in. What they record is held back, so that a
           run which they refuse leaves no input behind.
RUNNING    The innermost has called `proceed`: the run's start or resume is stored, and its graph
           is walked. A turn closes from here only when its process is going down, which leaves the
           journal as a crash would.
ENDED      How the run ended or halted is recorded.
CLOSED     All that is not held back is stored, and the claim is released. Only now are listeners
           told of the outcome, so that they can resume the session at once.
"""

from enum import Enum, auto


class Phase(Enum):
    NEW = auto()
    OPEN = auto()
    ADMITTING = auto()
    RUNNING = auto()
    ENDED = auto()
    CLOSED = auto()


MOVES: dict[Phase, set[Phase]] = {
    Phase.NEW: {Phase.OPEN, Phase.CLOSED},
    Phase.OPEN: {Phase.ADMITTING, Phase.CLOSED},
    Phase.ADMITTING: {Phase.RUNNING, Phase.CLOSED},
    Phase.RUNNING: {Phase.ENDED, Phase.CLOSED},
    Phase.ENDED: {Phase.CLOSED},
    Phase.CLOSED: set(),
}
