"""Whatever a provider refuses for good, the conversation goes on."""

import contextlib
import random

import pytest

from koog import Attachment, Message, ToolOutput, errors
from koog.prompt import ProviderData, Reasoning
from koog_testing import call

IMAGE = Attachment("image/png", b"png")
STALE = Reasoning("", provider_data=ProviderData("mock", {"encrypted": "poison"}))


def look(word: str):
    return (
        ToolOutput("broken", [IMAGE], is_error=True) if word == "image" else word[::-1] + "." * 3000
    )


class Provider:
    """Refuses a word, over 128 calls in a reply, an image in an error, and a third image."""

    def __init__(self):
        self.planned = []

    def __call__(self, request):
        messages = request.messages
        results = [result for message in messages for result in message.tool_results]
        if (
            any("poison" in str(message.to_json()) for message in messages)
            or any(len(message.tool_calls) > 128 for message in messages)
            or any(result.is_error and result.attachments for result in results)
        ):
            raise errors.RequestRejected("refused", status=400)
        if sum(len(message.attachments) for message in messages) > 2:
            raise errors.ContextOverflow("too large", status=413)
        return self.planned.pop(0) if self.planned else f"re: {messages[-1].text}"


# What the user sends, and what the model replies before it echoes.
TROUBLES = {
    "input": ("some poison", []),
    "result": ("go", [call("look", word="nosiop")]),
    "reply": ("go", ["some poison"]),
    "arguments": ("go", [call("look", word="poison")]),
    "calls": ("go", [[call("look", word="x")] * 200]),
    "reasoning": ("go", [Message.assistant(STALE, "Thought.")]),
    "failed image": ("go", [call("look", word="image")]),
}


@pytest.mark.parametrize("seed", range(40))
async def test_a_later_hello_is_answered_and_earlier_talk_is_kept(make, seed):
    dice = random.Random(seed)
    provider = Provider()
    agent = make(provider, tools=[look])
    kept = []
    for round in range(3):
        for number in range(dice.randint(1, 3)):
            provider.planned = [call("look", word="fine")] * dice.randrange(2)
            text = f"talk {round}.{number}"
            kept += [text, await agent.run(text, session="s")]
        for kind in dice.choices(sorted(TROUBLES), k=dice.randint(1, 2)):
            text, replies = TROUBLES[kind]
            provider.planned = list(replies)
            with contextlib.suppress(errors.RequestRejected):
                await agent.run(text, session="s")
        provider.planned = []
        # The turn that first meets the refused content may fail.
        if (await agent.session("s")).status == "completed":
            with contextlib.suppress(errors.RequestRejected):
                await agent.run("hello", session="s")
        assert await agent.run("hello", session="s") == "re: hello"
        sent = [message.text for message in agent.requests[-1].messages]
        assert [text for text in kept if text not in sent] == []


async def test_older_images_make_room_for_a_new_one(make):
    agent = make(Provider())
    for number in range(2):
        await agent.run([f"picture {number}", IMAGE], session="s")
    with pytest.raises(errors.ContextOverflow):
        await agent.run(["picture 2", IMAGE], session="s")
    await agent.run(["picture 2", IMAGE], session="s")
    messages = (await agent.session("s")).messages
    assert [len(message.attachments) for message in messages] == [0, 0, 0, 0, 1, 0]
    assert messages[0].text.startswith("picture 0[An attachment is left out")
    assert (await agent.sessions.history("s"))[0].attachments == (IMAGE,)


@pytest.mark.parametrize(
    "error", [errors.ProviderUnavailable("down"), errors.AuthenticationError("bad key")]
)
async def test_an_outage_or_a_bad_key_takes_nothing_back(make, error):
    agent = make([call("look", word="a"), error, error, "Back."], tools=[look])
    for text in ("one", "two"):
        with pytest.raises(type(error)):
            await agent.run(text, session="s")
    await agent.run("three", session="s")
    assert agent.requests[-1].messages[:3] == agent.requests[1].messages
    assert [message.text for message in agent.requests[-1].messages[3:]] == ["two", "three"]
