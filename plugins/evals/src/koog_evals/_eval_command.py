"""What `koog eval` does."""

from __future__ import annotations

import asyncio
import json
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack, ExitStack, redirect_stdout
from pathlib import Path
from typing import Any

import attrs
import click

from koog import AIAgent, ConfigError, KoogError, PluginHost
from koog.agent import load_agent
from koog_cost import Price
from koog_evals._cases_file import load_cases
from koog_evals._evaluation import Evaluation
from koog_evals._ledger import Ledger
from koog_evals._report import Report
from koog_evals._result import Side
from koog_evals._settings import Settings
from koog_evals._text import brief, counted

_EXIT_CODES = {"passed": 0, "failed": 1, "error": 2}
_STDOUT = Path("-")


@attrs.frozen(kw_only=True, repr=False)
class EvalCommand:
    """The command's options. `_commands` says what each means."""

    host: PluginHost
    cases: Path
    agent: str
    against: str | None
    judge: str | None
    allow: Sequence[str]
    repeats: int
    concurrency: int
    max_cost: float | None
    prices: Sequence[str]
    pass_rate: float
    deps: str | None
    store: str
    fresh: bool
    resume: str | None
    json_file: Path | None
    junit_file: Path | None

    def run(self) -> int:
        """Return the exit code. Left to `koog`, an error would give 1, which here means a score."""
        try:
            self._check_options()
            with redirect_stdout(sys.stderr):  # the user's code may print
                report = asyncio.run(self._evaluate())
            self._write(report)
        except Exception as error:
            logging.getLogger("koog.evals").debug("The evaluation failed.", exc_info=True)
            text = str(error)
            if not isinstance(error, KoogError):
                text = f"{type(error).__name__}: {error} (koog --debug shows the traceback)"
            for line in text.split("\n"):
                click.echo(f"Error: {brief(line, 2000)}", err=True)
            return _EXIT_CODES["error"]
        return _EXIT_CODES[report.status]

    def _check_options(self) -> None:
        if self.fresh and self.resume:
            raise ConfigError("Pass --fresh or --resume, not both.")
        taken = {self.cases.resolve()}
        for file in filter(None, (self.json_file, self.junit_file)):
            if file.resolve() in taken:
                raise ConfigError(f"{file} is named twice. Give each report a file of its own.")
            taken.add(file.resolve())
            if not file.parent.is_dir():
                raise ConfigError(f"Cannot write {file}, since there is no folder {file.parent}.")

    async def _evaluate(self) -> Report:
        if os.getcwd() not in sys.path:  # for the modules that cases name
            sys.path.append(os.getcwd())
        cases = load_cases(self.cases)
        labels: dict[Side, str] = {"agent": self.agent}
        if self.against:
            labels["against"] = self.against

        async with AsyncExitStack() as opened:

            async def load(source: str) -> AIAgent:
                return await opened.enter_async_context(load_agent(source, host=self.host))

            judge: AIAgent | str | None = self.judge
            if self.judge and Path(self.judge).suffix == ".toml":
                judge = await load(self.judge)
            evaluation = Evaluation(
                cases=cases,
                agents={side: await load(source) for side, source in labels.items()},
                labels=labels,
                judge=judge,
                store=self.store,
                settings=self._settings(),
                progress=opened.enter_context(_ProgressBar()).show,
                on_open=_announce,
            )
            return await evaluation.run()

    def _settings(self) -> Settings:
        from koog_cli import load_reference  # only koog-cli runs a command

        return Settings(
            allow=self.allow,
            repeats=self.repeats,
            concurrency=self.concurrency,
            max_cost=self.max_cost,
            pass_rate=self.pass_rate,
            prices=dict(map(_read_price, self.prices)),
            resume=self.resume or not self.fresh,
            deps=None if self.deps is None else load_reference(self.host, self.deps),
        )

    def _write(self, report: Report) -> None:
        click.echo(report, err=_STDOUT in (self.json_file, self.junit_file))
        if report.status == "error":
            click.echo("Run the command again to try only the runs that had an error.", err=True)
        if self.json_file:
            _save(self.json_file, json.dumps(report.to_json(), indent=2) + "\n")
        if self.junit_file:
            _save(self.junit_file, report.to_junit())


class _ProgressBar(ExitStack):
    """It is drawn on a terminal only, and begins once it is known how much is left."""

    _bar: Any = None

    def show(self, done: int, total: int) -> None:
        if self._bar is not None:
            self._bar.update(1)
        elif done < total and sys.stderr.isatty():
            bar = click.progressbar(length=total - done, show_pos=True, file=sys.stderr)
            self._bar = self.enter_context(bar)


def _announce(ledger: Ledger) -> None:
    text = f"Evaluation {ledger.id}"
    if not ledger.is_new:
        text += f" goes on, with {counted(len(ledger.earlier), 'run')} done. --fresh starts anew."
    click.echo(text, err=True)


def _read_price(text: str) -> tuple[str, Price]:
    model, _, amounts = text.rpartition("=")
    if not model or amounts.count(",") != 1:
        raise ConfigError(f"A price is written like 'azure:support=0.25,2', not {text!r}.")
    input, output = amounts.split(",")
    return model, Price(input, output)


def _save(file: Path, text: str) -> None:
    with click.open_file(str(file), "w", encoding="utf-8") as stream:
        stream.write(text)
