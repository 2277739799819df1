"""`koog sessions rewind`, and what the chat's /undo shares with it."""

import asyncio
import os
from collections.abc import Sequence

import attrs
import click

from koog import AIAgent, ConfigError, LLMClient, LLModel, LLMProvider, Message, Prompt, ToolCall
from koog.tools import ToolDescriptor, to_json
from koog_cli._agent import AgentOptions, agent_options
from koog_cli._deps import deps_for
from koog_cli._display import show_call
from koog_cli._folder import require_folder_to_undo
from koog_cli._on_store import open_sessions, require_durable
from koog_cli._terminal import json_option, one_line, print_json, visible


class _NoModel(LLMClient):
    """A rewind asks no model, so it needs no provider and no key."""

    provider = LLMProvider("none", "None")

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        raise ConfigError("This agent only rewinds, and has no model.")


@click.command("rewind")
@click.argument("session")
@click.option("--before", required=True, metavar="MESSAGE", help="An id that history printed.")
@click.option("--undo", is_flag=True, help="Take back what the dropped calls did, where tools can.")
@click.option("--here", is_flag=True, help="Undo in this folder what was done in another.")
@agent_options
@json_option
def rewind(
    options: AgentOptions, session: str, before: str, undo: bool, here: bool, as_json: bool
) -> None:
    """Drop a message and all that came after it.

    After dropping a reply, koog resume gets another. After dropping an input, koog run sends one.
    For --undo, describe the agent as you did for the run, and be in the same folder.
    """
    if undo and options.agent is None and not options.tools:
        raise click.UsageError("--undo needs the agent's tools. Pass --agent FILE, or --tool.")
    lasting = asyncio.run(_rewind(options, session, before, undo=undo, here=here))
    if as_json:
        calls = [_as_json(call) for call in lasting]
        print_json({"session": session, "before": before, "not_undone": calls})
    else:
        click.echo(visible(f"Dropped message {before} of {session}, and all that came after it."))
        if lasting:
            click.echo(describe_not_undone(lasting))
    if any(call.problem for call in lasting):
        raise click.ClickException("The conversation was rewound, but an undo failed.")


async def _rewind(
    options: AgentOptions, session: str, before: str, *, undo: bool, here: bool
) -> list[ToolCall]:
    host = click.get_current_context().obj
    if not undo:
        async with (
            open_sessions(host, options.agent, options.store) as stored,
            AIAgent(_NoModel(), model="none:none", store=stored.store) as agent,
        ):
            return await agent.rewind(session, before=before)
    if options.agent is None:
        agent = attrs.evolve(options, model="none:none").load(host, client=_NoModel())
    else:
        agent = options.load(host)
    async with agent:
        require_durable(agent.sessions.store)
        await agent.sessions.store.require_existing()
        if not here:
            await require_folder_to_undo(agent.sessions, session, os.getcwd())
        deps = await deps_for(agent, session, options.load_deps(host))
        return await agent.rewind(session, before=before, undo=True, deps=deps)


def _as_json(call: ToolCall) -> dict[str, object]:
    found = {"id": call.id, "tool": call.tool, "arguments": to_json(call.arguments)}
    return found | {"problem": call.problem} if call.problem else found


def describe_not_undone(calls: Sequence[ToolCall]) -> str:
    lines = ["These calls have happened, and were not undone:"]
    for call in calls:
        lines.append(f"  {one_line(show_call(call.tool, call.arguments), 500)}")
        if call.problem:
            lines.append(f"    {one_line(call.problem)}")
    return "\n".join(lines)
