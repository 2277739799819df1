import pytest

from koog import AIAgent, ConfigError, Role
from koog_skills import AgentsMd
from koog_testing import MockClient, call


def read_file(path: str) -> str:
    """Read a file."""
    return "text"


def make(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


async def system_prompts(folder, *paths):
    client = MockClient([*[call("read_file", path=path) for path in paths], "Done."])
    options = {"system_prompt": "Be brief.", "tools": [read_file]}
    await AIAgent(client, model="mock:m", interceptors=[AgentsMd(folder)], **options).run("Go.")
    assert all(m.role is not Role.SYSTEM for each in client.requests for m in each.messages[1:])
    return [request.messages[0].text for request in client.requests]


async def test_the_files_up_to_the_repositorys_root_come_outermost_first(tmp_path):
    files = {"AGENTS.md": "Foreign.", "repo/AGENTS.md": "Root.", "repo/app/AGENTS.md": "App."}
    make(tmp_path, files | {"repo/.git": ""})
    [text] = await system_prompts(tmp_path / "repo/app")
    assert text.startswith("Be brief.\n\n") and "Foreign" not in text
    assert text.endswith(
        '<file path="../AGENTS.md">\nRoot.\n</file>\n\n<file path="AGENTS.md">\nApp.\n</file>'
    )


async def test_a_file_below_joins_once_a_call_has_led_there(tmp_path):
    files = {"web/AGENTS.md": "Use tabs.", "api/AGENTS.md": "Unused.", "docs/agents.md": "A page."}
    make(tmp_path / "repo", files)
    make(tmp_path, {"other/AGENTS.md": "Foreign."})
    (tmp_path / "repo/out").symlink_to(tmp_path / "other")
    elsewhere = ["docs/index.md", "../other/x", "out/x", "\0", "a/" * 5000]
    *before, after = await system_prompts(tmp_path / "repo", *elsewhere, "web/src/new.ts")
    assert set(before) == {"Be brief."}
    assert after.endswith('over all.\n\n<file path="web/AGENTS.md">\nUse tabs.\n</file>')


@pytest.mark.parametrize("name", ["AGENTS.md", "agents.md", "Agents.MD"])
async def test_a_file_as_people_save_it_gives_the_same_prompt(tmp_path, name):
    make(tmp_path, {"a/AGENTS.md": "Één.\nTwo.", f"b/{name}": "\ufeffÉén.\r\nTwo.\r\n\r\n"})
    assert await system_prompts(tmp_path / "b") == await system_prompts(tmp_path / "a")


@pytest.mark.parametrize(
    ("content", "cause"),
    [("é".encode("cp1252"), "Save it as UTF-8"), ("x" * 300_000, "larger than 256 KB")],
    ids=["encoding", "size"],
)
async def test_a_file_that_cannot_be_read_refuses_the_run(tmp_path, content, cause):
    make(tmp_path, {"AGENTS.md": content})
    agent = AIAgent(MockClient(), model="mock:m", interceptors=[AgentsMd(tmp_path)])
    with pytest.raises(ConfigError, match=f"AGENTS.md.*{cause}"):
        await agent.run("Go.", session="s")
    assert not (await agent.sessions.list()).sessions


async def test_a_link_is_followed_only_inside_the_project(tmp_path):
    make(tmp_path, {"secret": "hunter2", "a/CLAUDE.md": "Shared.", "b/.git": ""})
    (tmp_path / "a/AGENTS.md").symlink_to("CLAUDE.md")
    (tmp_path / "b/AGENTS.md").symlink_to("../secret")
    assert "Shared." in (await system_prompts(tmp_path / "a"))[0]
    with pytest.raises(ConfigError, match="outside the project"):
        await system_prompts(tmp_path / "b")
