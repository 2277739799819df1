"""Typed dependencies, and drafts of a typed answer."""

import json
from dataclasses import dataclass
from typing import Protocol

import pytest
from hypothesis import given
from hypothesis import strategies as st

from koog import AIAgent, ConfigError, RunContext, ToolContext, tool
from koog.graph._drafts import NO_DRAFT, Drafts
from koog_testing import call


@dataclass
class Deps:
    tenant: str


class HasTenant(Protocol):
    tenant: str


@dataclass
class Trip:
    city: str
    days: list[int]


@tool
def tenant(context: ToolContext[Deps], other: "RunContext[Deps]") -> str:
    return context.deps.tenant + other.deps.tenant


@pytest.mark.parametrize("deps_type", [Deps, HasTenant])
async def test_a_run_without_its_deps_is_refused_before_anything_is_stored(make, deps_type):
    agent = make([call("tenant"), "Done."], tools=[tenant], deps_type=deps_type).replace(
        name="desk"
    )
    assert tenant.descriptor.schema["properties"] == {}
    with pytest.raises(ConfigError, match=f"'desk' needs a {deps_type.__name__}.*got none"):
        await agent.run("hi", session="s")
    assert (await agent.sessions.list()).sessions == []
    result = await agent.run_turn("hi", session="s", deps=Deps("a"))
    assert result.tool_results[0].output == "aa"
    with pytest.raises(ConfigError, match="got none"):
        await agent.resume("s")


async def test_deps_of_another_class_are_refused(make):
    with pytest.raises(ConfigError, match="got a dict"):
        await make(deps_type=Deps).run("hi", deps={"tenant": "a"})
    assert await make(["Hi."], deps_type=Deps | None).run("hi") == "Hi."
    assert await make(["Hi."], deps_type=dict[str, int]).run("hi", deps={}) == "Hi."
    with pytest.raises(ConfigError, match="deps_type"):
        make(deps_type=Deps("a"))


async def drafts_of(agent, output):
    async with agent.stream("Plan.", output=output) as run:
        drafts = [draft async for draft in run.partial()]
    return drafts, run.result.output


async def test_drafts_grow_to_the_answer(make):
    agent = make(['Sure: ```json\n{"city": "New York City", "days": [1, 22]}```'])
    drafts, trip = await drafts_of(agent, Trip)
    city = "New York City"
    assert drafts == [
        {"city": "New "},
        {"city": "New York "},
        {"city": city},
        {"city": city, "days": [1]},
        {"city": city, "days": [1, 22]},
    ]
    assert trip == Trip(city, [1, 22])


async def test_drafts_start_over_for_a_fix_and_leave_out_the_wrapper(make):
    agent = make(['{"value": ["a", "b"]}', '{"value": [1, 2]}'])
    assert await drafts_of(agent, list[int]) == ([["a"], ["a", "b"], [1], [1, 2]], [1, 2])


async def test_text_has_no_drafts(make):
    with pytest.raises(ConfigError, match="output="):
        await drafts_of(make(["Hi."]), None)


def is_start_of(part, whole):
    if isinstance(part, str):
        return whole.startswith(part)
    if isinstance(part, list):
        return len(part) <= len(whole) and all(map(is_start_of, part, whole))
    if isinstance(part, dict):
        return all(is_start_of(value, whole[key]) for key, value in part.items())
    return part == whole


_SCALARS = st.none() | st.booleans() | st.integers() | st.floats(-9, 9) | st.text('a"\\{],:\n😀é')
_VALUES = st.recursive(_SCALARS, lambda x: st.lists(x) | st.dictionaries(st.text('k"}'), x))


@given(_VALUES, st.booleans())
def test_json_cut_anywhere_is_a_start_of_the_whole(value, is_ascii):
    text = json.dumps([value], ensure_ascii=is_ascii)
    for end in range(1, min(len(text), 200) + 1):
        draft = Drafts().add(text[:end])
        assert draft is not NO_DRAFT and is_start_of(draft, [value]), text[:end]
    assert Drafts().add(f"{text} and [chatter") == [value]


def test_a_long_answer_is_not_read_again_for_each_piece():
    drafts = Drafts()
    found = [drafts.add(piece) for piece in ["[", *["1,"] * 4000]]
    assert 100 < sum(each is not NO_DRAFT for each in found) < 400


def test_an_agent_file_reads_the_environment(tmp_path, monkeypatch):
    file = tmp_path / "agent.toml"
    file.write_text(
        'model = "openai:m"\nstore = "sqlite:///${FOLDER}/${NAME:-agent}.db"\n'
        'deps_type = "fractions:Fraction"\n[client]\nbase_url = "http://${PLACE}/v1"\n'
    )
    monkeypatch.setenv("FOLDER", str(tmp_path))
    with pytest.raises(ConfigError, match="base_url needs the environment variable PLACE"):
        AIAgent.from_file(file)
    monkeypatch.setenv("PLACE", "127.0.0.1:9")
    agent = AIAgent.from_file(file)
    assert f"{tmp_path}/agent.db" in repr(agent.sessions.store)
    with pytest.raises(ConfigError, match="Fraction"):
        agent.run_sync("hi")
