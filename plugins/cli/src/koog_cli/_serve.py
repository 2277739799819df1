"""`koog serve`."""

import logging
import os

import click

from koog import PluginHost
from koog_cli._agent import AgentOptions, agent_options, parse_options, running
from koog_cli._terminal import log_to_stderr


def serve(host: PluginHost) -> click.Command:
    @click.command("serve")
    @agent_options
    @click.option(
        "--protocol",
        default="http",
        show_default=True,
        help="http, vercel, ag-ui, mcp, a2a or acp.",
    )
    @click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="The port to use.")
    @click.option("--address", help="Where to listen. Anywhere but loopback needs KOOG_TOKEN.")
    @click.option(
        "--option",
        "-o",
        "extra",
        multiple=True,
        metavar="KEY=VALUE",
        help="Another option of the protocol. May be repeated.",
    )
    def command(
        options: AgentOptions,
        protocol: str,
        port: int | None,
        address: str | None,
        extra: tuple[str, ...],
    ) -> None:
        """Serve an agent over HTTP, or over the protocol that --protocol names.

        If the environment sets KOOG_TOKEN, callers must send it as a bearer token. Where a
        protocol has callers, the function of --deps takes the caller, and then the metadata.
        """
        given = {
            "port": port,
            "address": address,
            "token": os.environ.get("KOOG_TOKEN"),
            "deps": options.load_deps(host),
        }
        if given["token"] is not None and not os.environ["KOOG_TOKEN"].strip():
            raise click.UsageError("KOOG_TOKEN is set but empty. Give it a value, or unset it.")
        settings = parse_options(extra) | {k: v for k, v in given.items() if v is not None}
        log_to_stderr(logging.INFO)  # callers are not told why a run failed, so the operator is
        agent = options.load(host)
        with running(agent) as runner:
            runner.run(host.create("protocols", protocol, agent=agent, **settings).serve())

    return command
