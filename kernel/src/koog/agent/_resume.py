"""Going back to where an unfinished run can go on from."""

from __future__ import annotations

from koog._frozen import frozen
from koog.graph import AgentStorage
from koog.graph._walker import Origin
from koog.journal._checkpoints import is_checkpoint, value_at
from koog.journal._fold import not_dropped
from koog.journal._journal import Journal
from koog.journal._replay import Replay
from koog.journal._run_record import RunRecord
from koog.journal._transcript import Transcript


@frozen
class ResumePoint:
    """A run as it stood at its last checkpoint, or at its start if it has none."""

    origin: Origin
    transcript: Transcript
    replay: Replay
    """What it did afterwards."""


async def find_resume_point(journal: Journal, run: RunRecord) -> ResumePoint:
    entry = journal.past.entry_at(run.resume_from)
    then = await journal.past.state_at(run.resume_from)
    run_then = then.runs[run.id]
    storage = AgentStorage(run_then.storage)
    if is_checkpoint(entry):
        origin = Origin(value_at(entry, then), storage, entry.path.node, run_then.visits)
    else:
        origin = Origin(run.input, storage)
    replay = Replay.of(run, not_dropped(journal.past.tail), then)
    return ResumePoint(origin, then.transcript, replay)
