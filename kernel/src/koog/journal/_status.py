"""How a session's last run stands."""

from enum import StrEnum


class SessionStatus(StrEnum):
    """How the session's last run stands."""

    IDLE = "idle"
    """There is no run to resume or to report on."""
    RUNNING = "running"
    """It has not ended: it is running now, or it crashed."""
    PAUSED = "paused"
    COMPLETED = "completed"
    STOPPED = "stopped"
    CANCELLED = "cancelled"
    FAILED = "failed"
    SET_ASIDE = "set_aside"
    """Its process died again and again, so no supervisor takes it. `resume` still does."""
