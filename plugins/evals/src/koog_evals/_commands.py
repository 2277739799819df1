"""`koog eval` and `koog cases`. `koog --help` loads this, so their work is imported on use."""

import asyncio
from pathlib import Path
from typing import Any

import click

from koog import PluginHost

_AGENT = "An agent file, or the module:attribute of an AIAgent."
_REPORT = click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path)


def eval_command(host: PluginHost) -> click.Command:
    @click.command("eval")
    @click.argument("cases", type=click.Path(path_type=Path))
    @click.option("--agent", "-a", metavar="FILE", required=True, help=_AGENT)
    @click.option("--against", metavar="FILE", help="The agent to compare it with.")
    @click.option("--judge", metavar="PROVIDER:ID", help="The judge's model, or its agent file.")
    @click.option(
        "--allow",
        multiple=True,
        metavar="TOOL",
        help="Really run this tool when a case has no result for a call. May be repeated.",
    )
    @click.option("--repeats", type=click.IntRange(1, 1000), default=1, help="Runs of each case.")
    @click.option(
        "--concurrency", type=click.IntRange(1, 1000), default=4, help="Cases at once; 4 if unset."
    )
    @click.option(
        "--max-cost", type=click.FloatRange(0), metavar="USD", help="A cap on all the spending."
    )
    @click.option(
        "--price",
        "prices",
        multiple=True,
        metavar="MODEL=IN,OUT",
        help="Dollars for a million tokens, such as 'ollama:*=0,0'. May be repeated.",
    )
    @click.option(
        "--pass-rate",
        type=click.FloatRange(0, 1),
        default=1.0,
        help="The share of runs that must pass; all if unset.",
    )
    @click.option(
        "--deps", metavar="MODULE:FUNCTION", help="Makes a run's deps from the case's metadata."
    )
    @click.option(
        "--store",
        metavar="URL",
        default="sqlite:///evals.db",
        show_default=True,
        help="Where the runs and the results are kept.",
    )
    @click.option("--fresh", is_flag=True, help="Do not go on with an unfinished evaluation.")
    @click.option("--resume", metavar="ID", help="Go on with this one, even if an agent changed.")
    @click.option("--json", "json_file", type=_REPORT, help="Write a JSON report; - is stdout.")
    @click.option("--junit", "junit_file", type=_REPORT, help="Write a JUnit report.")
    def command(**options: Any) -> None:
        """Run an agent on cases, and compare it with another.

        CASES has one on each line, such as {"input": "Capital of Norway?", "contains": "Oslo"}.
        The exit code is 0 if they pass, 1 if they do not, and 2 if they could not be run.
        """
        from koog_evals._eval_command import EvalCommand

        click.get_current_context().exit(EvalCommand(host=host, **options).run())

    return command


def cases_command(host: PluginHost) -> click.Command:
    @click.command("cases")
    @click.argument("ids", metavar="[SESSION]...", nargs=-1)
    @click.option("--store", metavar="URL", help="Where the sessions are.")
    @click.option("--agent", "-a", metavar="FILE", help="Take the store from this agent.")
    @click.option("--prefix", default="", help="Without ids, take sessions that start with this.")
    @click.option(
        "--limit", type=click.IntRange(1), default=100, help="The most to take; 100 if unset."
    )
    @click.option("--rubric", metavar="TEXT", help="Have a judge hold each answer against this.")
    def command(**options: Any) -> None:
        """Print stored sessions as cases for koog eval.

        Without ids, it takes the newest sessions whose last run completed.
        """
        from koog_evals._cases_command import print_cases

        asyncio.run(print_cases(host, **options))

    return command
