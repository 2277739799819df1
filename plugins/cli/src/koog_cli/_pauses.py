"""Telling a person what a session waits for, and how to go on."""

from collections.abc import Sequence

import click

from koog import AIAgent, PendingCall, RunPaused, SessionStatus
from koog.journal import SessionInfo
from koog_cli._agent import AgentOptions, is_durable
from koog_cli._pending import list_pending
from koog_cli._terminal import note, visible
from koog_cli._times import when

PAUSED = 3
WAITING = 4


def holding_up(pending: Sequence[PendingCall]) -> list[PendingCall]:
    """The calls without whose decision the run cannot go on."""
    return [call for call in pending if not call.background]


def is_waiting(info: SessionInfo) -> bool:
    """Whether its run is paused for a time or a signal, and not for a person."""
    return info.status is SessionStatus.PAUSED and not holding_up(info.pending)


def describe_wait(wait: RunPaused | SessionInfo) -> str:
    """Complete the sentence "The run waits …"."""
    until = f"until {when(wait.wake_at)}" if wait.wake_at else ""
    if not wait.signals:
        return until or "to be woken"
    names = visible(" or ".join(map(repr, wait.signals)))
    return f"for the signal {names}, {until} at the latest" if until else f"for the signal {names}"


def explain_pause(
    paused: RunPaused, agent: AIAgent, options: AgentOptions
) -> click.exceptions.Exit:
    """Say how to go on, and return the exit to raise."""
    calls = holding_up(paused.pending)
    if calls:
        note(f"The run is paused.\n{list_pending(calls)}", "yellow")
    else:
        note(f"The run waits {describe_wait(paused)}.", "yellow")

    if not is_durable(agent):
        ways = "in a terminal, or with a store" if calls else "with a store"
        note(
            "It cannot be resumed later, because its store is in memory. "
            f"Run it again {ways}, such as --store sqlite:///agent.db.",
            "yellow",
        )
    elif calls:
        command = deciding_command(options, paused.session, calls)
        note(f"To go on (--deny refuses a call):\n  {command}", "yellow")
    else:
        if paused.signals:
            words = "sessions", "signal", paused.session, paused.signals[0]
            command = AgentOptions(options.agent, store=options.store).command(*words)
            note(f"To send it:\n  {visible(command)}", "yellow")
        command = visible(options.command("resume", paused.session))
        note(f"koog supervise wakes it when it is due. To do so by hand:\n  {command}", "yellow")
    return click.exceptions.Exit(PAUSED if calls else WAITING)


def explain_background(info: SessionInfo, agent: AIAgent, how_to_decide: str) -> None:
    """Say what a turn that has its answer has left to do."""
    if info.background and not is_durable(agent):
        note(
            "Its background calls will never run, because no supervisor can reach a store in "
            "memory. Pass one, such as --store sqlite:///agent.db.",
            "yellow",
        )
        return
    undecided = [call for call in info.pending if call.background]
    if undecided:
        note(f"In the background:\n{list_pending(undecided)}\n{how_to_decide}", "yellow")
    if len(info.background) > len(undecided):
        note("Background calls are unfinished. They need a supervisor, such as koog supervise.")


def deciding_command(options: AgentOptions, session: str, calls: Sequence[PendingCall]) -> str:
    flags: list[str] = []
    for call in calls:
        if call.kind == "approval":
            flags += ["--approve", call.id]
        else:
            flags += ["--answer", call.id, "TEXT"]
    return visible(options.command("resume", session, *flags))
