from koog import AIAgent
from koog_testing import MockClient

FILE = """
model = "mock:m"
tools = [{ use = "skills", folder = ".agents/skills" }, "files"]
interceptors = ["agents_md", { use = "tool_search", limit = 1, max_tools = 1 }]
"""


async def test_all_three_are_named_in_an_agent_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skill = tmp_path / ".agents/skills/pdf/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: pdf\ndescription: PDFs.\n---\n")
    (tmp_path / "AGENTS.md").write_text("Use tabs.")
    (tmp_path / "agent.toml").write_text(FILE)
    client = MockClient(["Ok."])
    await AIAgent.from_file("agent.toml", client=client).run("Go.")
    [request] = client.requests
    assert "Use tabs." in request.messages[0].text
    assert [t.name for t in request.tools] == ["search_tools", "activate_skill", "read_skill_file"]
