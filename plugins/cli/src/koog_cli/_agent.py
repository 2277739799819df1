"""The options that describe an agent, and the agent that they describe."""

import asyncio
import functools
import io
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any

import attrs
import click

from koog import AIAgent, ConfigError, PluginHost
from koog.agent import load_agent
from koog.journal import MemoryStore
from koog_cli._deps import MakeDeps
from koog_cli._references import let_import_from_here, load_reference

agent_option = click.option(
    "--agent", "-a", metavar="FILE", help="An agent file, or the module:attribute of an AIAgent."
)
store_option = click.option(
    "--store", metavar="URL", help="Where sessions are kept, such as sqlite:///agent.db."
)
_OPTIONS = (
    agent_option,
    click.option("--model", "-m", metavar="PROVIDER:ID", help="Such as local:smollm2-1.7b."),
    click.option(
        "--tool",
        "-t",
        "tools",
        multiple=True,
        metavar="NAME",
        help="Add tools: files, 'files writable=true', or module:attribute. May be repeated.",
    ),
    click.option("--system", metavar="TEXT", help="The system prompt."),
    click.option("--strategy", metavar="NAME", help="Such as react."),
    click.option(
        "--max-iterations",
        type=click.IntRange(1),
        metavar="N",
        help="The most model calls in a run.",
    ),
    store_option,
    click.option(
        "--deps", metavar="MODULE:FUNCTION", help="Makes a run's deps from the session's metadata."
    ),
)


@attrs.frozen
class AgentOptions:
    """What the command line says about the agent. It overrides the agent file."""

    agent: str | None = None
    model: str | None = None
    tools: tuple[str, ...] = ()
    system: str | None = None
    strategy: str | None = None
    max_iterations: int | None = None
    store: str | None = attrs.field(default=None, repr=False)
    deps: str | None = None

    def load_deps(self, host: PluginHost) -> MakeDeps | None:
        with redirect_stdout(sys.stderr):
            return None if self.deps is None else load_reference(host, self.deps)

    def load(self, host: PluginHost, **settings: Any) -> AIAgent:
        if self.agent is None and self.model is None:
            raise click.UsageError("Pass --model, such as local:smollm2-1.7b, or --agent FILE.")
        with redirect_stdout(sys.stderr):  # the user's modules may print as they are imported
            agent = self._base(host, settings)
            added = [use(host, "tools", each) for each in self.tools]
            return agent.replace(tools=[*agent.tools, *added]) if added else agent

    def _base(self, host: PluginHost, settings: dict[str, Any]) -> AIAgent:
        given: dict[str, Any] = {
            "model": self.model,
            "system_prompt": self.system,
            "strategy": self.strategy and use(host, "strategies", self.strategy),
            "max_iterations": self.max_iterations,
            "store": self.store,
            **settings,
        }
        given = {name: value for name, value in given.items() if value is not None}
        if self.agent is None:
            return AIAgent(**given, host=host)
        return load_agent(self.agent, host=host, **given)

    def command(self, *words: str) -> str:
        """Write out a command for the same agent, without any password that the store has."""
        flags = attrs.asdict(self)
        if self.store and re.search("[@?]", self.store):
            flags["store"] = "URL"
        pairs = [("tool", each) for each in flags.pop("tools")] + list(flags.items())
        stated = [(f"--{name.replace('_', '-')}", str(v)) for name, v in pairs if v is not None]
        return shlex.join(["koog", *words, *[word for pair in stated for word in pair]])


def agent_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of an agent, gathered in its argument `options`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in attrs.fields_dict(AgentOptions)}
        command(options=AgentOptions(**given), **arguments)

    return functools.reduce(lambda inner, option: option(inner), reversed(_OPTIONS), gathered)


def is_durable(agent: AIAgent) -> bool:
    return not isinstance(agent.sessions.store, MemoryStore)


@contextmanager
def running(agent: AIAgent) -> Iterator[asyncio.Runner]:
    """Give one event loop for all of a command's turns, and close the agent at the end."""
    with asyncio.Runner() as runner:
        _tick(runner.get_loop())
        try:
            yield runner
        finally:
            runner.run(agent.aclose())


def _tick(loop: asyncio.AbstractEventLoop) -> None:
    """Wake the loop now and then. It misses a Ctrl-C that comes just as it goes to sleep."""
    loop.call_later(0.2, _tick, loop)


def use(host: PluginHost, kind: str, text: str) -> Any:
    """Create what `"name key=value …"` describes."""
    try:
        name, *pairs = _split_words(text)
    except ValueError as error:
        raise ConfigError(f"Expected a name and key=value options, not {text!r}.") from error
    if ":" in name:
        let_import_from_here()
    return host.create(kind, name, **parse_options(pairs))


def _split_words(text: str) -> Iterator[str]:
    """Split as a shell does, but leave the quotes and spaces in a `key=[…]` or a `key={…}`."""
    while text := text.lstrip():
        word = _leading_collection(text)
        if word is not None:
            text = text.removeprefix(word)
        else:
            stream = io.StringIO(text)
            lexer = shlex.shlex(stream, posix=True)
            lexer.whitespace_split = True
            lexer.commenters = ""
            word = lexer.get_token() or ""
            text = stream.read()
        yield word


def _leading_collection(text: str) -> str | None:
    """Return the `key=value` that `text` begins with, if the value is a TOML array or table."""
    import tomllib

    if not re.match(r"[\w-]+=[\[{]", text):
        return None
    for bracket in re.finditer(r"[\]}](?=\s|$)", text):
        pair = text[: bracket.end()]
        with suppress(tomllib.TOMLDecodeError):  # that bracket is inside the value
            tomllib.loads(pair)
            return pair
    return None


def parse_options(pairs: Iterable[str]) -> dict[str, Any]:
    """Read `key=value` pairs. A value is TOML if it can be, and else text."""
    import tomllib

    options = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise ConfigError(f"An option is written key=value, not {pair!r}.")
        try:
            options[key] = tomllib.loads(f"value = {value}")["value"]
        except ValueError:
            options[key] = value
    return options
