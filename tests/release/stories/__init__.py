"""Every story, and the check that a store which holds the samples must pass."""

import json
from pathlib import Path

from release.stories import conversations, graphs, served
from release.stories.story import Story

SAMPLES = Path(__file__).parent.parent / "samples"
STORIES = {
    name: thing
    for module in (conversations, graphs, served)
    for name, thing in vars(module).items()
    if isinstance(thing, type) and issubclass(thing, Story) and thing is not Story
}


def message_view(message):
    return {
        "role": message.role,
        "text": "" if message.tool_results else message.text,
        "attachments": [[each.media_type, each.data.hex()] for each in message.attachments],
        "calls": [[call.tool, call.arguments] for call in message.tool_calls],
        # What stands in for a missing result is Koog's wording.
        "results": [[r.outcome, r.outcome == "ok" and r.output] for r in message.tool_results],
    }


async def view(story, id):
    """What a user sees of a session, without the ids that differ from one store to another."""
    session = await story.agent.session(id)
    messages = [{k: v for k, v in message_view(m).items() if v} for m in session.messages]
    seen = {
        "status": session.status,
        "title": session.title,
        "metadata": {key: session.metadata.get(key) for key in ("tenant", "stage")},
        "messages": messages,
        "pending": [[call.tool, call.arguments, call.kind] for call in session.pending],
        "answer": session.answer and session.answer.text,
        "checkpoints": [each.node_id for each in await story.agent.checkpoints(id)],
    }
    if session.parent_thread_id is None:  # how much of its parent's cost a copy shows may change
        seen["tokens"] = session.usage.total_tokens
    return json.loads(json.dumps(seen))


async def views(story):
    return {id: await view(story, id) for id in story.sessions or [story.id]}


async def check(name, store):
    """The story's sessions read as they did in the release, and go on without repeating work."""
    story = STORIES[name](store)
    expected = json.loads((SAMPLES / "seen.json").read_text())[name]
    found = await views(story)
    if name.startswith("Retracted"):  # a note may take the place of what was refused
        del found[name]["messages"][2:]
    assert found == expected
    await story.finish()

    # The journal, which two releases have now written to, can be read, copied and continued.
    plain = story.make_agent()
    for id in expected:
        copy = await plain.sessions.import_(await plain.sessions.export(id), to=f"copy of {id}")
        session = await plain.session(id)
        assert (session.status, session.pending) == ("completed", ())
        assert (await plain.session(copy)).messages == session.messages
        assert await plain.run("Thanks.", session=id) == "re: Thanks."
