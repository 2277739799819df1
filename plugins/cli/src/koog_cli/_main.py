"""The root command: it finds the others, and turns their errors into one line."""

import io
import logging
import signal
import sys
from contextlib import suppress
from typing import Any

import click

from koog import KoogError, PluginHost, default_host
from koog.errors import PluginError
from koog_cli import hookspecs
from koog_cli._terminal import describe, log_to_stderr, one_line, show_journal_warnings

INTERRUPTED = 130


class _Commands(click.Group):
    host: PluginHost

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({each.name for each in self.host.registrations("commands")})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        try:
            command = self.host.create("commands", cmd_name)
            if not isinstance(command, click.Command):
                raise PluginError(f"The plugin gave {type(command).__name__}, not a click.Command.")
        except Exception as error:
            return _broken(cmd_name, error)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, known = args[0], self.list_commands(ctx)
        if name not in known and not name.startswith("-") and not ctx.resilient_parsing:
            try:
                self.host.resolve("commands", name)
            except PluginError as error:  # the host knows which plugin has a command of that name
                choices = f"No such command {name!r}. Choose from: {', '.join(known)}."
                ctx.fail(f"{choices}\n{one_line(str(error))}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if ctx.params["debug"]:
                logging.getLogger("koog.cli").exception("The command failed.")
            advice = "" if isinstance(error, KoogError) else " (koog --debug shows the traceback)"
            raise click.ClickException(one_line(describe(error)) + advice) from error


def _broken(name: str, error: Exception) -> click.Command:
    """Stand in for a command that cannot be loaded, so that it fails only those who name it."""

    def fail() -> None:
        raise error

    return click.Command(
        name,
        {"ignore_unknown_options": True, "allow_extra_args": True},
        fail,
        help="Its plugin is broken. Run it to see why.",
    )


def create_cli(host: PluginHost | None = None) -> click.Group:
    """Return the `koog` command, with the subcommands that the plugins of `host` register."""

    @click.group("koog", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
    @click.version_option(package_name="koog-cli", prog_name="koog")
    @click.option("--debug", is_flag=True, help="Show Koog's log, and the traceback of a failure.")
    def cli(debug: bool) -> None:
        """Run, resume and serve agents."""
        show_journal_warnings()
        if debug:
            log_to_stderr(logging.DEBUG)

    cli.host = host or default_host()
    with suppress(ValueError):  # the host has them already
        cli.host.add_hookspecs(hookspecs)
    return cli


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        create_cli()(prog_name="koog")
    except SystemExit as end:
        if end.code == INTERRUPTED:  # dying of the signal stops a shell's loop too
            sys.stdout.flush()
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
        raise
