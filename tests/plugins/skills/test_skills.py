import os

import pytest

from koog import AIAgent, ConfigError
from koog_skills import Skills
from koog_testing import MockClient, call

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

REFUNDS = """---
name: refunds
description: Settle a refund. Use when a customer wants money back.
---
# Refunds

Read references/limits.md first.

---

Then pay.
"""


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())


def skill(name, description="Does it.", more=""):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\nBody of {name}.\n"


async def use(skills, *calls):
    """Return what the model is first told, and the results of its calls."""
    client = MockClient([*calls, "Done."])
    turn = await AIAgent(client, model="mock:m", tools=skills).run_turn("Go.")
    told = "\n".join(tool.description for tool in client.requests[0].tools)
    return told, turn.tool_results


async def test_the_description_comes_first_and_the_rest_on_demand(tmp_path):
    write(tmp_path / "refunds/SKILL.md", REFUNDS)
    write(tmp_path / "refunds/references/limits.md", "At most 50 €.")
    write(tmp_path / "refunds/.env", "KEY=1")
    told, [body, file] = await use(
        Skills(tmp_path),
        call("activate_skill", name="refunds"),
        call("read_skill_file", name="refunds", path="references/limits.md"),
    )
    assert "- refunds: Settle a refund. Use when a customer wants money back." in told
    assert "limits.md" not in told
    assert body.output == (
        "# Refunds\n\nRead references/limits.md first.\n\n---\n\nThen pay.\n\n"
        f"Its files are in {tmp_path}/refunds, and read_skill_file reads them:\n"
        "- references/limits.md"
    )
    assert file.output == "At most 50 €."


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("SKILL.md", REFUNDS.encode("utf-8-sig")),
        ("SKILL.md", REFUNDS.replace("\n", "\r\n")),
        ("SKILL.md", REFUNDS.replace("\n", "\r")),
        ("SKILL.md", "\n\n" + REFUNDS.replace("---\n", "--- \n", 2)),
        ("SKILL.md", REFUNDS.replace("name:", "Name:")),
        ("SKILL.md", REFUNDS.replace("Settle a refund. ", ">\n  Settle a refund.\n  ")),
        ("SKILL.md", REFUNDS.replace("name:", "argument-hint: [order] [cents]\nname:")),
        ("SKILL.md", REFUNDS.replace(": ", ":\xa0")),
        ("skill.md", REFUNDS),
    ],
)
async def test_a_file_as_people_save_it_gives_the_same_skill(tmp_path, name, content):
    async def read(folder):
        told, [body] = await use(Skills(folder), call("activate_skill", name="refunds"))
        return told, body.output

    write(tmp_path / "clean/refunds/SKILL.md", REFUNDS)
    write(tmp_path / "saved/refunds" / name, content)
    assert await read(tmp_path / "saved") == await read(tmp_path / "clean")


async def test_values_stay_the_text_that_was_typed(tmp_path):
    write(tmp_path / "404/SKILL.md", skill("404", "no"))
    write(tmp_path / "pdf/SKILL.md", skill("pdf", "Use when: a PDF\n  is named."))
    told, _ = await use(Skills(tmp_path))
    assert "- 404: no\n- pdf: Use when: a PDF is named." in told


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# Only a body\n", "must begin with a name"),
        ("---\nname: bad\n", "must begin with a name"),
        ("---\nname: bad\n---\n", "no description"),
        ("---\nname: [a]\ndescription: x\n---\n", "no name"),
        ("---\n- a list\n---\n", "must be lines such as"),
        ('---\nname: bad\ndescription: "x" y\n---\n', "not YAML at line 3"),
        ("---\nname: \x07\n---\n", "invalid character"),
        ("---\n" + "- " * 1000 + "\n---\n", "nested too deeply"),
        (skill("bad", "x" * 20_000), "over 16,384 characters"),
        (skill("bad") + "x" * 2**20, "larger than 1,024 KB"),
        (skill("bad").encode("utf-16"), "Save it as UTF-8"),
        (skill("bad").encode("utf-16-le"), "Save it as UTF-8"),
    ],
    ids=range(12),
)
async def test_a_bad_skill_is_named_once_and_skipped(tmp_path, content, cause):
    write(tmp_path / "bad/SKILL.md", content)
    write(tmp_path / "good/SKILL.md", skill("good"))
    skills = Skills(tmp_path)
    with pytest.warns(UserWarning, match=f"bad/SKILL.md' is skipped.*{cause}"):
        told, _ = await use(skills)
    assert "- good" in told and "- bad" not in told
    await use(skills)  # a second warning would be an error


async def test_a_flaw_of_form_is_named_and_the_skill_is_used(tmp_path):
    write(tmp_path / "pdf-main/SKILL.md", skill("pdf"))
    with pytest.warns(UserWarning, match="is used, but: Its folder should have the skill's name"):
        told, _ = await use(Skills(tmp_path))
    assert "- pdf" in told


async def test_the_first_folder_wins_and_a_linked_skill_counts_once(tmp_path):
    write(tmp_path / "project/office/pdf/SKILL.md", skill("pdf", "Ours."))
    write(tmp_path / "user/pdf/SKILL.md", skill("pdf", "Mine."))
    write(tmp_path / "user/git/SKILL.md", skill("git"))
    (tmp_path / "project/git").symlink_to(tmp_path / "user/git")
    (tmp_path / "project/loop").symlink_to(tmp_path / "project")
    with pytest.warns(UserWarning, match="user/pdf/SKILL.md' is skipped.*same name") as caught:
        told, _ = await use(Skills([tmp_path / "project", tmp_path / "user"]))
    assert len(caught) == 1
    assert "- git: Does it.\n- pdf: Ours.\n" in told


async def test_each_run_sees_the_folder_as_it_is(tmp_path):
    skills = Skills(tmp_path)
    with pytest.warns(UserWarning, match="No skill was found"):
        assert await use(skills) == ("", ())
    write(tmp_path / "new/SKILL.md", skill("new", more="compatibility: Needs git\n"))
    write(tmp_path / "own/SKILL.md", skill("own", more="disable-model-invocation: true\n"))
    told, [body] = await use(skills, call("activate_skill", name="new"))
    assert "- new" in told and "- own" not in told
    assert body.output == "Body of new.\n\nThis skill needs: Needs git"


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("../../secret", "outside"),
        ("{root}/secret", "outside"),
        ("link", "outside"),
        (".env", "hidden"),
        ("missing.md", "no such file"),
        ("pipe", "not a file"),
        ("logo.png", "not UTF-8 text"),
    ],
)
async def test_only_a_skills_own_text_is_read(tmp_path, path, cause):
    folder = tmp_path / "skills/refunds"
    write(folder / "SKILL.md", REFUNDS)
    write(folder / ".env", "hunter2")
    write(folder / "logo.png", b"\x89PNG")
    write(tmp_path / "secret", "hunter2")
    (folder / "link").symlink_to(tmp_path / "secret")
    os.mkfifo(folder / "pipe")
    read = call("read_skill_file", name="refunds", path=path.format(root=tmp_path))
    _, [result] = await use(Skills(folder.parent), read)
    assert result.is_error and cause in result.output


def test_a_folder_that_is_not_there_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="no folder of skills at .*skils"):
        Skills(tmp_path / "skils")
