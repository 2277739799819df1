"""What a script can do, and what the model is told of it."""

import asyncio
import dataclasses
import datetime
import re
import time

import pytest

from koog import Attachment, Tool, ToolDescriptor, ToolError, tool
from support.scripting import echo, scripted


async def result_of(code, tools=(), **options):
    return await scripted(code, tools, options=options).run("Go.")


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("await echo(value=2) + 1", "3"),
        ("'a\\nb'", "a\nb"),
        ("0", "0"),
        ("print('hi')", "hi\n"),
        ("print('hi')\n{'a': [1]}", "Result:\n{'a': [1]}\n\nPrinted:\nhi\n"),
        ("x = 1", "The script ended with no value, and printed nothing."),
        ("[await f(value=1) for f in [echo]]", "[1]"),
        ("\ufeffx = 1\r\n\r\nx\r\n", "1"),
        ("import asyncio\nasync def main(): return await echo(value=4)\nasyncio.run(main())", "4"),
    ],
)
async def test_the_result_is_the_last_value_and_what_was_printed(code, told):
    assert await result_of(code) == told


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("x = 1\ny = (", "Line 2: y = (\nSyntaxError"),
        ("def f():\n    return 1 / 0\nf()", "Line 3: f()\nLine 2: return 1 / 0\nZeroDivisionError"),
        ("\nawait missing(a=1)", "Line 2: await missing(a=1)\nNameError"),
        ("\nawait echo(1)", "Line 2: await echo(1)\nTypeError"),
        ("\nawait echo(value='x')", "value='x')\nRuntimeError: echo: The arguments are invalid"),
        ("await echo(value=b'x')", "TypeError: echo was not called"),
        ("await run_code(code='1')", "NameError"),
        ("import numpy", "Line 1: import numpy\nModuleNotFoundError"),
        ("print('so far')\n1 / 0", "Printed:\nso far"),
        ("import os\nos.environ", "not supported"),
        ("import os\nos.urandom(10**7)", "ValueError: Ask for at most"),
        ("def f(): return f()\nf()", "RecursionError"),
        ("10**5000", "cannot be shown"),
        ("x = []\nfor _ in range(50): x = [x, x]\nx", "Use less"),
        (
            "x = []\nfor _ in range(50): x = [x, x]\nawait echo(value=x)",
            "echo was not called. The limit",
        ),
        ("x = []\nfor _ in range(5000): x = [x]\nx", "nested too deeply"),
        ("for _ in range(11): print('x' * 999_999)\n1 / 0", "first 10,000,000 of 11,000,000"),
    ],
)
async def test_an_error_is_told_with_its_line(code, told):
    result = await scripted(code).run_turn("Go.")
    assert result.tool_results[0].is_error
    assert told in result.text[:1000]


async def test_a_script_cannot_touch_files(tmp_path):
    path = tmp_path / "mine"
    path.write_text("private")
    assert "PermissionError" in await result_of(f"open({str(path)!r}).read()")
    assert "PermissionError" in await result_of(f"open({str(path)!r}, 'w').write('x')")
    assert path.read_text() == "private"


@pytest.mark.parametrize(
    ("body", "options", "told"),
    [
        ("while True: pass", {"timeout": 0.05}, "time limit exceeded"),
        ("x = 'a' * 50_000_000", {"max_memory_mb": 20}, "memory limit exceeded"),
        ("while True: await echo(value=1)", {"max_calls": 3}, "may make 3 calls"),
        ("while True: time.sleep(0)", {"max_calls": 3}, "may make 3 calls"),
        ("await asyncio.sleep(61)", {}, "may sleep for 60 s"),
    ],
)
async def test_a_limit_of_the_script_cannot_be_caught(body, options, told):
    code = f"import asyncio, time\ntry:\n    {body}\nexcept BaseException:\n    print('caught')"
    result = await result_of(code, **options)
    assert told in result
    assert "Printed" not in result


async def test_the_time_of_a_tool_does_not_count():
    async def slow() -> str:
        await asyncio.sleep(0.6)
        return "late"

    assert await result_of("await slow()", [slow], timeout=0.5) == "late"


async def test_a_failed_script_lists_the_work_that_stays_done():
    def pay(order: int) -> str:
        if order == 2:
            raise ToolError("No such order.")
        return "paid"

    code = "await look(value=1)\nfor order in (1, 2, 3):\n    await pay(order=order)"
    assert await result_of(code, [pay, tool(echo, name="look", idempotent=True)]) == (
        "The script failed:\n"
        "Line 3: await pay(order=order)\n"
        "RuntimeError: pay: No such order.\n\n"
        "It had made these calls, which are not undone. Do not repeat their work:\n"
        "pay(order=1) -> ok: 'paid'\n"
        "pay(order=2) -> error: 'No such order.'"
    )


async def test_an_error_under_gather_has_its_line_and_can_be_caught():
    code = "import asyncio\nawait asyncio.gather(echo(value=1), echo(value='x'))"
    assert "Line 2: await asyncio.gather" in await result_of(code)
    code = "try:\n    await echo(value='x')\nexcept RuntimeError:\n    print('caught')"
    assert await result_of(code) == "caught\n"


async def test_a_call_runs_only_if_it_is_awaited():
    code = "import asyncio\necho(value=1)\nasyncio.gather(echo(value=2), return_exceptions=True)"
    result = await scripted(code).run_turn("Go.")
    assert [each.tool for each in result.tool_results] == ["run_code"]


async def test_a_call_that_is_left_behind_ends_and_is_told():
    async def slow() -> str:
        await asyncio.sleep(0.2)
        raise ToolError("Too late.")

    code = "import asyncio\ntask = asyncio.create_task(slow())\nawait echo(value=1)"
    assert "did not wait for:\nslow() -> error: 'Too late.'" in await result_of(code, [slow, echo])


@dataclasses.dataclass
class Order:
    id: int
    placed: datetime.date


@pytest.mark.parametrize(
    ("hint", "returned", "seen"),
    [
        (str, "17", "'17'"),
        (str, '{"a": 1}', "'{\"a\": 1}'"),
        (str, "\ud800", "'?'"),
        (int, 17, "17"),
        (None, None, "None"),
        (str | None, "17", "'17'"),
        (str | None, None, "None"),
        (list[str], ["\ud800"], "['?']"),
        ("list[Order]", [Order(1, datetime.date.min)], "[{'id': 1, 'placed': '0001-01-01'}]"),
        (datetime.date, datetime.date.min, "'0001-01-01'"),
        ("NotImported", {"a": 1}, "'{\"a\": 1}'"),
    ],
)
async def test_a_result_has_the_type_that_its_tool_declares(hint, returned, seen):
    def get():
        return returned

    get.__annotations__["return"] = hint
    assert await result_of("repr(await get())", [get]) == seen


async def test_arguments_are_built_as_for_any_call():
    def place(order: Order) -> str:
        return repr(order.placed)

    code = "import datetime\nawait place(order={'id': 1, 'placed': datetime.date(2030, 1, 2)})"
    assert await result_of(code, [place]) == "datetime.date(2030, 1, 2)"


async def test_names_that_python_refuses_or_has_get_others():
    class Mail(Tool):
        async def execute(self, arguments, context):
            return f"{self.name} {arguments['from']}"

    schema = {"type": "object", "properties": {"from": {"type": "string"}}}
    names = ["mail.send", "mail_send", "sum", "time", "2go"]
    tools = [Mail(ToolDescriptor(name, "", schema)) for name in names]
    code = "[await f(from_='me') for f in (mail_send_, mail_send, sum_, time_, _2go)]"
    assert await result_of(code, tools) == repr([f"{name} me" for name in names])


async def test_the_model_gets_the_files_that_calls_gave():
    def shot(number: int) -> Attachment:
        return Attachment("image/png", bytes([number]))

    result = await scripted("for n in range(22): await shot(number=n)", [shot]).run_turn("Go.")
    assert result.tool_results[0].attachments == tuple(map(shot, range(2, 22)))
    assert "Of 22 files, the last 20" in result.text


async def test_calls_run_at_once_up_to_a_limit_and_a_sequential_one_alone():
    running, seen = set(), {}

    async def work(name: str) -> None:
        running.add(name)
        seen[name] = set(running)
        if name in "abc":
            while "c" not in seen:
                await asyncio.sleep(0.001)
        await asyncio.sleep(0.01)
        running.remove(name)

    calls = [f"{'alone' if name == 'X' else 'work'}(name={name!r})" for name in "abcdXe"]
    tools = [work, tool(work, name="alone", sequential=True)]
    await result_of(
        f"import asyncio\nawait asyncio.gather({', '.join(calls)})", tools, concurrency=3
    )
    assert max(map(len, seen.values())) == 3
    assert seen["X"] == {"X"}
    assert seen["e"] == {"e"}


async def test_the_clock_is_real_and_moves_when_the_script_waits():
    code = """
import datetime, time
before = time.time()
for _ in range(100):
    assert time.time() == before
time.sleep(0.02)
assert time.time() - before >= 0.019
now = datetime.datetime.now(datetime.timezone.utc)
assert now.replace(tzinfo=None) == datetime.datetime.now()
assert now.date() == datetime.date.today()
now.timestamp()
"""
    start = time.time()
    assert start < float(await result_of(code)) < time.time()


async def test_each_script_has_chances_of_its_own():
    code = "import os, random\nrandom.getrandbits(64), os.urandom(8).hex(), os.urandom(8).hex()"
    drawn = re.findall(r"\w{10,}", await result_of(code) + await result_of(code))
    assert len(set(drawn)) == 6
