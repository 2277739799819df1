"""Running one script. The sandbox stops whenever it needs something, and is answered from here."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from functools import partial
from typing import Any

import attrs
import pydantic_monty as monty

from koog import RunContext
from koog.errors import ValidationError
from koog.prompt import ToolOutcome
from koog.tools import ToolOutput
from koog_code import _report as report
from koog_code._functions import Function
from koog_code._leaving import Printed, as_arguments, as_text
from koog_code._report import SCRIPT_FILE, Call
from koog_code._schedule import Effect, Schedule
from koog_code._world import World

_CALL = "_koog_call"
_ASK_US: monty.OSPolicy = {
    "datetime": "call_host",
    "sleep": "call_host",
    "random_start": "call_host",
}
_OTHER_STOPS = 100_000
"""How often the sandbox may stop for something that is no call, as it does to read the clock."""


@attrs.frozen
class ScriptLimits:
    timeout: float
    max_memory_mb: int
    max_calls: int
    concurrency: int


class _Stopped(Exception):
    """Ends the script with this message for the model. The script never sees it."""


async def run_script(
    code: str, functions: Iterable[Function], context: RunContext, limits: ScriptLimits
) -> ToolOutput:
    printed = Printed()
    error = None
    value = None
    async with Schedule(context, limits.concurrency) as schedule:
        script = _Script(functions, context, schedule, limits)
        try:
            value = await script.run(code, printed)
        except monty.MontyError as failed:
            error = report.describe_error(failed, code, script.waited_at)
        except _Stopped as stopped:
            error = str(stopped)
    # Only now has every call ended, also those that the script left behind.
    if error is not None:
        return report.failure(error, str(printed), script.calls)
    return report.success(value, str(printed), script.calls)


class _Script:
    def __init__(
        self,
        functions: Iterable[Function],
        context: RunContext,
        schedule: Schedule,
        limits: ScriptLimits,
    ) -> None:
        self.calls: list[Call] = []
        self.waited_at: int | None = None
        self._functions = {function.name: function for function in functions}
        self._context = context
        self._schedule = schedule
        self._limits = limits
        self._world = World(context, schedule)
        self._sleeps = 0
        self._seconds_asleep = 0.0

    async def run(self, code: str, printed: Printed) -> str | None:
        """Return the value of the last expression, as text."""
        limits: monty.ResourceLimits = {
            "max_feed_duration_secs": self._limits.timeout,
            "max_memory": self._limits.max_memory_mb * 2**20,
            "max_suspensions": 2 * self._limits.max_calls + _OTHER_STOPS,
        }
        # A process starts in milliseconds. In a shared pool, a script that waits for a tool would
        # keep a worker from the others, and from any script that this tool runs.
        async with (
            monty.AsyncMonty(max_processes=1) as pool,
            pool.checkout(limits=limits, os_policy=_ASK_US) as sandbox,
        ):
            await sandbox.feed_run("\n".join(map(_definition, self._functions)))
            stop = await sandbox.feed_start(code, print_callback=printed)
            while not isinstance(stop, monty.MontyComplete):
                stop = await self._answer(stop)
        try:
            return as_text(stop.output)
        except ValidationError as error:
            raise _Stopped(f"Its last value cannot be shown. {error}") from None

    async def _answer(self, stop: monty.AsyncSnapshot) -> monty.AsyncSnapshot:
        if isinstance(stop, monty.AsyncFutureSnapshot):
            if stop.position.filename == SCRIPT_FILE:
                self.waited_at = stop.position.start
            # One at a time, so that the script's tasks wake in an order that is ours.
            id, call = await self._schedule.next_result(set(stop.pending_call_ids))
            self._world.let_time_pass()
            return await stop.resume({id: _outcome(call) if call else {"return_value": None}})
        if isinstance(stop, monty.AsyncFunctionSnapshot):
            if stop.is_os_function:
                answer = await self._serve_system(stop.call_id, stop.function_name, stop.args)
                return await (stop.resume(answer) if answer else stop.resume_not_handled())
            if stop.function_name == _CALL:
                return await stop.resume(await self._begin_call(stop.call_id, stop.args))
        assert not isinstance(stop, monty.MontyComplete)
        return await stop.resume_auto()  # a name that nobody defined, so a NameError

    async def _begin_call(self, id: int, given: tuple[Any, ...]) -> monty.ExternalResult:
        match given:
            case (str(name), dict(keywords)) if name in self._functions:
                function = self._functions[name]
            case _:
                return {"exception": NameError(f"{_CALL} is not for scripts. Call a tool's name.")}
        try:
            call = Call(function, as_arguments(keywords))
        except ValidationError as error:
            return {"exception": TypeError(f"{name} was not called. {error}")}

        async def make() -> Call:
            arguments = function.arguments(call.keywords)
            call.result = await self._context.call_tool(function.tool.name, arguments)
            return call

        self._check_room_for_a_call()
        await self._schedule.begin(id, make, alone=function.tool.sequential)
        self.calls.append(call)
        return {"future": ...}

    async def _serve_system(
        self, id: int, name: str, arguments: tuple[Any, ...]
    ) -> monty.ExternalResult | None:
        """Serve the clock, sleep and randomness. Files and the environment are left refused."""
        world = self._world
        match name:
            case "time.time":
                return {"return_value": await world.time(id)}
            case "datetime.now":
                return {"return_value": await world.now(id, *arguments)}
            case "date.today":
                return {"return_value": (await world.now(id)).date()}
            case "os.urandom":
                try:
                    return {"return_value": await world.random_bytes(id, *arguments)}
                except ValueError as error:
                    return {"exception": error}
            case "asyncio.sleep":
                await self._schedule.begin(id, self._sleep(*arguments))
                return {"future": ...}
            case "time.sleep":
                await self._schedule.make(id, self._sleep(*arguments))
                world.let_time_pass()
                return {"return_value": None}
        return None

    def _sleep(self, seconds: float) -> Effect[None]:
        """A sleep is a step, so that a resume does not sleep it again."""
        self._check_room_for_a_call()
        self._sleeps += 1
        self._seconds_asleep += seconds
        if self._seconds_asleep > self._limits.timeout:
            raise _Stopped(f"A script may sleep for {self._limits.timeout:g} s in all.")
        return partial(self._context.step, "sleep", partial(asyncio.sleep, seconds))

    def _check_room_for_a_call(self) -> None:
        most = self._limits.max_calls
        if len(self.calls) + self._sleeps >= most:
            raise _Stopped(f"A script may make {most:,} calls and sleeps. Do the rest in another.")


def _definition(name: str) -> str:
    """A real coroutine runs only when it is awaited. A function of ours would run at once."""
    return f"async def {name}(**keywords): return await {_CALL}({name!r}, keywords)"


def _outcome(call: Call) -> monty.ExternalSettledResult:
    assert call.result is not None
    call.is_awaited = True
    # The sandbox's text is UTF-8, which has no lone surrogates.
    output = call.output.encode(errors="replace").decode()
    if call.result.outcome is ToolOutcome.UNKNOWN and not call.function.tool.idempotent:
        # As an exception, this could be caught by a loop that tries again, and pays twice.
        raise _Stopped(f"{call}: {output}")
    if call.result.is_error:
        return {"exception": RuntimeError(f"{call.function.name}: {output}")}
    return {"return_value": call.function.value(output)}
