"""`koog run` and `koog resume`."""

from collections.abc import Callable
from typing import Any

import attrs
import click

from koog import Answer, ConfigError, Deny, PluginHost, RunPaused, TurnResult
from koog.agent import Input
from koog.errors import DecisionError
from koog.journal import Decision
from koog_cli._agent import AgentOptions, agent_options, running
from koog_cli._person import find_person
from koog_cli._reading import encoding_option, read_attachment, read_prompt
from koog_cli._terminal import describe, json_option, note, print_json, visible
from koog_cli._turn import Turns, explain_pause, here_option, is_durable

_quiet_option = click.option("--quiet", "-q", is_flag=True, help="Show no progress.")


def run(host: PluginHost) -> click.Command:
    @click.command("run")
    @click.argument("prompt", nargs=-1)
    @agent_options
    @click.option("--session", "-s", metavar="ID", help="The conversation to begin or continue.")
    @click.option(
        "--attach",
        multiple=True,
        metavar="FILE",
        help="A file to send: text, an image or a document.",
    )
    @encoding_option
    @click.option("--discard-pending", is_flag=True, help="Give up calls that wait in the session.")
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
        to stderr. The exit status is 1 for a failure and 3 for a pause.
        """

        def read() -> Input:
            text = read_prompt(prompt, encoding)
            attachments = [read_attachment(path, encoding) for path in attach]
            return [text, *attachments] if attachments else text

        _perform(host, options, read, **rest)

    return command


def resume(host: PluginHost) -> click.Command:
    @click.command("resume")
    @click.argument("session")
    @agent_options
    @click.option("--approve", multiple=True, metavar="CALL", help="Let a pending call run.")
    @click.option("--deny", multiple=True, metavar="CALL", help="Refuse a pending call.")
    @click.option("--reason", default="", metavar="TEXT", help="What the model is told of --deny.")
    @click.option(
        "--answer", multiple=True, nargs=2, metavar="CALL TEXT", help="Answer a question."
    )
    @here_option
    @_quiet_option
    @json_option
    def command(
        options: AgentOptions,
        approve: tuple[str, ...],
        deny: tuple[str, ...],
        reason: str,
        answer: tuple[tuple[str, str], ...],
        **rest: Any,
    ) -> None:
        """Go on with a run that paused, failed or crashed.

        Describe the agent as you did for the run, and be in the same folder. In a terminal, you
        are asked about each call that the options leave undecided.
        """
        stated: list[tuple[str, Decision]] = [(id, True) for id in approve]
        stated += [(id, Deny(reason)) for id in deny] + [(id, Answer(text)) for id, text in answer]
        decisions: dict[str, Decision] = {}
        for id, decision in stated:
            if decisions.setdefault(id, decision) != decision:
                raise DecisionError(f"Call {id!r} has two different decisions. Keep one.")
        _perform(host, options, lambda: None, decisions=decisions, **rest)

    return command


def _perform(
    host: PluginHost,
    options: AgentOptions,
    read: Callable[[], Input | None],
    *,
    session: str | None,
    as_json: bool,
    quiet: bool,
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
        input = read()
        with running(agent) as runner, find_person(runner) as person:
            asked = None if as_json else person
            turns = Turns(agent, runner, asked, quiet=quiet, answer=not as_json, here=here)
            try:
                result = turns.take(input, session=session, **run_options)
            except KeyboardInterrupt:
                is_stored = session or (turns.has_paused and is_durable(agent))
                kept = turns.session if is_stored else None
                hint = f" To go on: {visible(options.command('resume', kept))}" if kept else ""
                note(f"\nInterrupted.{hint}", "yellow")
                raise
    except RunPaused as paused:
        if as_json:
            kept = paused.session if is_durable(agent) else None
            pending = [attrs.asdict(call) for call in paused.pending]
            print_json({"status": "paused", "session": kept, "pending": pending})
        if input is not None and turns.session is None:
            note("Your prompt was not sent. Resume first, or pass --discard-pending.", "yellow")
        raise explain_pause(paused, agent, options) from None
    except Exception as error:
        if as_json:
            print_json({"status": "failed", "type": type(error).__name__, "error": describe(error)})
        raise
    if as_json:
        print_json(_report(result))


def _report(result: TurnResult[str]) -> dict[str, Any]:
    return {
        "status": "completed",
        "session": result.session_id or None,
        "output": result.text,
        "tool_results": [
            {"id": each.id, "tool": each.tool, "outcome": each.outcome, "output": each.output}
            for each in result.tool_results
        ],
        "usage": result.usage.to_json(),
    }
