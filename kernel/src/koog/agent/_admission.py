"""Recording that a run starts, or goes on."""

from __future__ import annotations

from koog.agent._intent import Resume, Start
from koog.agent._wiring import Wiring
from koog.journal._changes import CallDecided, RunResumed, RunStarted
from koog.journal._path import ROOT
from koog.run import _events as events
from koog.run._scope import Scope
from koog.run._tool_call import close_open_calls


def record_admission(
    scope: Scope, intent: Start | Resume, wiring: Wiring, supervisor: str | None
) -> list[events.TurnEvent]:
    """Return the events to tell once that is stored."""
    news: list[events.TurnEvent] = []
    model_before = scope.run.state.model
    if model_before not in ("", str(wiring.model)):
        news.append(events.ConfigChanged("model", model_before, str(wiring.model)))
    if isinstance(intent, Resume):
        return news + _record_resume(scope, intent, wiring, supervisor)
    return news + _record_start(scope, intent, wiring, supervisor)


def _record_start(
    scope: Scope, start: Start, wiring: Wiring, supervisor: str | None
) -> list[events.TurnEvent]:
    state = scope.run.state
    discarded = state.pending
    close_open_calls(scope, state.current.started if state.current else ())
    started = RunStarted(
        model=str(wiring.model),
        window=wiring.model.context_length,
        input=scope.run.input,
        strategy=wiring.graph.name,
        graph=wiring.graph.shape,
        request_id=start.request_id,
        agent=wiring.name,
        supervisor=supervisor,
        outcome_of=start.outcome_of,
    )
    scope.record(ROOT, started)
    if start.item:
        scope.run.journal.take(start.item)
    return [events.UserRequestFinished(call.kind, "discarded") for call in discarded]


def _record_resume(
    scope: Scope, resume: Resume, wiring: Wiring, supervisor: str | None
) -> list[events.TurnEvent]:
    model = wiring.model
    scope.record(ROOT, RunResumed(str(model), model.context_length, wiring.name, supervisor))
    news: list[events.TurnEvent] = []
    for id, ruling in resume.decisions.items():
        scope.record(ROOT, CallDecided(id, ruling))
        news.append(events.UserRequestFinished(resume.run.asked[id].kind, ruling.outcome.value))
    return news
