"""`koog worker`."""

from __future__ import annotations

import asyncio
import logging
import signal
from typing import TYPE_CHECKING, Any

import click

from koog import PluginHost
from koog.agent import load_agent
from koog_temporal._errors import FleetError

if TYPE_CHECKING:
    from temporalio.client import Client, Interceptor


def worker(host: PluginHost) -> click.Command:
    @click.command("worker", context_settings={"show_default": True})
    @click.option(
        "--agent",
        "-a",
        "source",
        required=True,
        metavar="FILE",
        help="An agent file, or the module:attribute of an AIAgent.",
    )
    @click.option("--store", metavar="URL", help="The store, if not the agent's own.")
    @click.option("--address", metavar="HOST:PORT", help="Temporal. [default: 127.0.0.1:7233]")
    @click.option("--namespace", metavar="NAME", help="Temporal's namespace. [default: default]")
    @click.option("--task-queue", default="koog", metavar="NAME", help="Where to take runs from.")
    @click.option("--concurrency", default=100, metavar="N", help="The most runs at once.")
    @click.option("--grace", default=25.0, metavar="SECONDS", help="How long a shutdown may take.")
    @click.option("--attempts", default=20, metavar="N", help="Tries in a row, if no client says.")
    @click.option(
        "--heartbeat",
        default=20.0,
        metavar="SECONDS",
        help="The silence after which a worker counts as dead, if no client says.",
    )
    @click.option(
        "--deps", metavar="MODULE:FUNCTION", help="Makes a run's deps from the session's metadata."
    )
    def command(
        source: str,
        store: str | None,
        address: str | None,
        namespace: str | None,
        deps: str | None,
        **options: Any,
    ) -> None:
        """Run an agent for a Temporal task queue.

        Temporal's own settings apply, such as TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and
        TEMPORAL_API_KEY. SIGTERM or Ctrl-C hands the runs in progress to other workers.
        """
        from koog_cli import load_reference
        from koog_temporal._worker import FleetWorker, check_agent

        logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s %(message)s")
        log = logging.getLogger("koog.temporal")
        log.setLevel(min(log.getEffectiveLevel(), logging.INFO))  # `koog --debug` has set less
        # It would follow each of our lines with a traceback that says nothing more.
        logging.getLogger("temporalio.activity").setLevel(logging.ERROR)
        overrides = {} if store is None else {"store": store}
        agent = load_agent(source, host=host, **overrides)
        check_agent(agent)
        make_deps = None if deps is None else load_reference(host, deps)

        async def serve() -> None:
            async with agent:
                client = await _connect(address, namespace)
                worker = FleetWorker(client, agent, deps=make_deps, **options)
                serving = asyncio.create_task(worker.serve())
                loop = asyncio.get_running_loop()
                signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(serving.cancel))
                try:
                    await serving
                except asyncio.CancelledError:
                    if (main := asyncio.current_task()) and main.cancelling():  # Ctrl-C
                        raise

        asyncio.run(serve())

    return command


def _tracing() -> list[Interceptor]:
    """Temporal's own interceptor puts a run in its client's trace. Without a tracer, it is idle."""
    try:
        from temporalio.contrib.opentelemetry import TracingInterceptor
    except ImportError:  # OpenTelemetry is optional
        return []
    return [TracingInterceptor()]


async def _connect(address: str | None, namespace: str | None) -> Client:
    from temporalio.client import Client
    from temporalio.envconfig import ClientConfig

    try:
        config: dict[str, Any] = dict(ClientConfig.load_client_connect_config())
        config["target_host"] = address or config.get("target_host") or "127.0.0.1:7233"
        config["namespace"] = namespace or config.get("namespace") or "default"
        return await Client.connect(**config, interceptors=_tracing())
    except (RuntimeError, ValueError, OSError) as error:
        raise FleetError(
            f"Cannot connect to Temporal: {error}. Check --address or TEMPORAL_ADDRESS. "
            "For a local server, run: temporal server start-dev"
        ) from error
