"""`koog plugins`, `koog models` and `koog graph`."""

import asyncio
from typing import Any

import click

from koog import AIAgentStrategy, ConfigError, LLMClient, LLModel, PluginHost
from koog_cli._agent import AgentOptions, agent_option, use
from koog_cli._terminal import describe, json_option, note, one_line, plain, print_json, print_table


def plugins(host: PluginHost) -> click.Command:
    @click.command("plugins")
    @json_option
    def command(as_json: bool) -> None:
        """List the installed plugins, and the names that each registers."""
        found: dict[str, dict[str, list[str]]] = {}
        for each in sorted(host.registrations(), key=lambda each: each.plugin):
            found.setdefault(each.plugin, {}).setdefault(each.kind, []).append(each.name)
        if as_json:
            print_json({"plugins": found, "broken": host.broken()})
            return
        print_table(
            ("Plugin", "Kind", "Names"),
            [
                (plugin, kind, ", ".join(names))
                for plugin, kinds in found.items()
                for kind, names in kinds.items()
            ],
        )
        for plugin, why in host.broken().items():
            note(one_line(f"{plugin} is broken: {why}"), "yellow")

    return command


def models(host: PluginHost) -> click.Command:
    @click.command("models")
    @click.argument("provider", required=False)
    @click.option("--live", is_flag=True, help="Ask PROVIDER's server, which may need a key.")
    @json_option
    def command(provider: str | None, live: bool, as_json: bool) -> None:
        """List the models that the installed providers know.

        An id that is not listed still works.
        """
        if provider is not None:
            client = host.create("clients", provider.lower().removesuffix(":"))
            found = asyncio.run(_ask(client)) if live else list(client.catalogue.values())
        elif live:
            raise click.UsageError("Name the provider to ask, as in: koog models ollama --live")
        else:
            found = _catalogues(host)
        rows = list({str(model): _row(model) for model in found}.values())
        if as_json:
            print_json(rows)
        else:
            print_table(
                ("Model", "Context", "Output", "Can"),
                [(*[*row.values()][:3], " ".join(_notable(row["capabilities"]))) for row in rows],
            )

    return command


async def _ask(client: LLMClient) -> list[LLModel]:
    async with client:
        return await client.models()


def _catalogues(host: PluginHost) -> list[LLModel]:
    names = dict.fromkeys(each.name for each in host.registrations("clients"))
    if not names:
        raise ConfigError("No provider is installed. Run, for example: pip install koog-openai")
    found: list[LLModel] = []
    for name in names:
        try:
            found += host.create("clients", name).catalogue.values()
        except Exception as error:
            note(one_line(f"Cannot list {name}: {describe(error)}"), "yellow")
    return found


def _row(model: LLModel) -> dict[str, Any]:
    return {
        "model": str(model),
        "context_length": model.context_length,
        "max_output_tokens": model.max_output_tokens,
        "capabilities": None if model.capabilities is None else sorted(model.capabilities),
    }


def _notable(capabilities: list[str] | None) -> list[str]:
    shown = ("tools", "thinking", "vision", "audio", "video", "document", "embed", "moderation")
    return [each for each in shown if each in (capabilities or ())]


def graph(host: PluginHost) -> click.Command:
    @click.command("graph")
    @click.argument("strategy", required=False)
    @agent_option
    def command(strategy: str | None, agent: str | None) -> None:
        """Print a strategy as Mermaid.

        STRATEGY is a name such as react, a module:attribute, or an agent file.
        """
        if (strategy is None) == (agent is None):
            raise click.UsageError("Name one strategy, such as react, or pass --agent FILE.")
        if strategy is None or strategy.lower().endswith(".toml"):
            found = AgentOptions(agent or strategy).load(host).strategy
        else:
            found = use(host, "strategies", strategy)
        if not isinstance(found, AIAgentStrategy):
            raise ConfigError(f"{strategy} is {type(found).__name__}, not an AIAgentStrategy.")
        click.echo(plain(found.check(host).to_mermaid()).rstrip("\n"))

    return command
