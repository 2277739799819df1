"""`koog run` and `koog resume`."""

from collections.abc import Callable
from typing import Any

import attrs
import click

from koog import Answer, Approve, ConfigError, Deny, PluginHost, RunPaused, SessionBusy, TurnResult
from koog.agent import Input
from koog.errors import DecisionError
from koog.journal import Decision, SessionInfo
from koog_cli._agent import AgentOptions, agent_options, is_durable, running
from koog_cli._pauses import deciding_command, explain_background, explain_pause
from koog_cli._person import by_option, find_person
from koog_cli._reading import attach_option, encoding_option, parse_arguments, read_input
from koog_cli._terminal import describe, json_option, note, print_json, visible
from koog_cli._turn import Turns, here_option, when_busy_option

_quiet_option = click.option("--quiet", "-q", is_flag=True, help="Show no progress.")


def run(host: PluginHost) -> click.Command:
    @click.command("run")
    @click.argument("prompt", nargs=-1)
    @agent_options
    @click.option("--session", "-s", metavar="ID", help="The conversation to begin or continue.")
    @attach_option
    @encoding_option
    @click.option("--discard-pending", is_flag=True, help="Give up calls that wait in the session.")
    @when_busy_option
    @by_option
    @_quiet_option
    @json_option
    def command(
        prompt: tuple[str, ...],
        options: AgentOptions,
        attach: tuple[str, ...],
        encoding: str,
        **rest: Any,
    ) -> None:
        """Give an agent one task.

        Text on stdin is the prompt, or is added to PROMPT. The answer goes to stdout, and progress
        to stderr. The exit status is 1 for a failure, 3 if a call needs a decision, and 4 if the
        run waits for a time or a signal.
        """
        _perform(host, options, lambda: read_input(prompt, attach, encoding), **rest)

    return command


def resume(host: PluginHost) -> click.Command:
    @click.command("resume")
    @click.argument("session")
    @agent_options
    @click.option("--approve", multiple=True, metavar="CALL", help="Let a pending call run.")
    @click.option(
        "--edit",
        multiple=True,
        nargs=2,
        metavar="CALL JSON",
        help="Let a pending call run with these arguments, in place of all the model's.",
    )
    @click.option("--deny", multiple=True, metavar="CALL", help="Refuse a pending call.")
    @click.option("--reason", default="", metavar="TEXT", help="What the model is told of --deny.")
    @click.option(
        "--answer", multiple=True, nargs=2, metavar="CALL TEXT", help="Answer a question."
    )
    @by_option
    @click.option(
        "--when-busy",
        type=click.Choice(["reject", "queue"], case_sensitive=False),
        default="reject",
        show_default=True,
        help="If a run holds the session: fail, or wait for it.",
    )
    @here_option
    @_quiet_option
    @json_option
    def command(
        options: AgentOptions,
        approve: tuple[str, ...],
        edit: tuple[tuple[str, str], ...],
        deny: tuple[str, ...],
        reason: str,
        answer: tuple[tuple[str, str], ...],
        by: str,
        **rest: Any,
    ) -> None:
        """Go on with a run that paused, failed or crashed.

        Describe the agent as you did for the run, and be in the same folder. In a terminal, you
        are asked about each call that the options leave undecided.
        """
        stated: list[tuple[str, Decision]] = [(id, Approve(by=by)) for id in approve]
        stated += [(id, Approve(arguments=parse_arguments(text), by=by)) for id, text in edit]
        stated += [(id, Deny(reason, by=by)) for id in deny]
        stated += [(id, Answer(text, by=by)) for id, text in answer]
        decisions: dict[str, Decision] = {}
        for id, decision in stated:
            if decisions.setdefault(id, decision) != decision:
                raise DecisionError(f"Call {id!r} has two different decisions. Keep one.")
        _perform(host, options, lambda: None, decisions=decisions, by=by, **rest)

    return command


def _perform(
    host: PluginHost,
    options: AgentOptions,
    read: Callable[[], Input | None],
    *,
    session: str | None,
    as_json: bool,
    quiet: bool,
    by: str,
    here: bool = False,
    **run_options: Any,
) -> None:
    try:
        agent = options.load(host)
        if session is not None and not is_durable(agent):
            raise ConfigError(
                f"Session {session!r} needs a store that outlives this command, and this one is "
                "in memory. Pass --store sqlite:///agent.db, or set store in the agent file."
            )
        make_deps = options.load_deps(host)
        input = read()
        with running(agent) as runner, find_person(runner, by) as person:
            asked = None if as_json else person
            turns = Turns(
                agent, runner, asked, make_deps, quiet=quiet, answer=not as_json, here=here
            )
            try:
                if input is None:
                    result = turns.resume(session or "", **run_options)
                else:
                    result = turns.start(input, session=session, **run_options)
            except KeyboardInterrupt:
                is_stored = session or (turns.has_paused and is_durable(agent))
                kept = turns.session if is_stored else None
                hint = f" To go on: {visible(options.command('resume', kept))}" if kept else ""
                note(f"\nInterrupted.{hint}", "yellow")
                raise
            info = turns.info(result.session_id)
    except RunPaused as paused:
        if as_json:
            print_json(_report_pause(paused, is_kept=is_durable(agent)))
        if input is not None and turns.session is None:
            note("Your prompt was not sent. Resume first, or pass --discard-pending.", "yellow")
        raise explain_pause(paused, agent, options) from None
    except Exception as error:
        if as_json:
            print_json({"status": "failed", "type": type(error).__name__, "error": describe(error)})
        if isinstance(error, SessionBusy):
            raise SessionBusy(f"{error} To wait for it, pass --when-busy queue.") from error
        raise
    if as_json:
        print_json(_report(result, info))
    if info is not None:
        command = deciding_command(options, info.id, info.pending)
        explain_background(info, agent, f"To decide (--deny refuses a call):\n  {command}")


def _report_pause(paused: RunPaused, *, is_kept: bool) -> dict[str, Any]:
    return {
        "status": "paused",
        "session": paused.session if is_kept else None,
        "pending": [attrs.asdict(call) for call in paused.pending],
        "signals": paused.signals,
        "wake_at": paused.wake_at,
    }


def _report(result: TurnResult[str], info: SessionInfo | None) -> dict[str, Any]:
    return {
        "status": "completed",
        "session": result.session_id or None,
        "output": result.text,
        "tool_results": [
            {"id": each.id, "tool": each.tool, "outcome": each.outcome, "output": each.output}
            for each in result.tool_results
        ],
        "usage": result.usage.to_json(),
        "pending": [attrs.asdict(call) for call in info.pending] if info else [],
    }
