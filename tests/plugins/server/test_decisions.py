"""Decisions reach a run whole, and are not used up by the wrong agent, on every surface."""

import base64

import pytest
from a2a.types import Message, Part, TaskState
from google.protobuf.json_format import ParseDict

from koog import AIAgent, Attachment, Tool, ToolDescriptor
from koog.tools import UserRequest
from koog_a2a import A2AClient, A2AServer, text_of, user_text
from koog_inspector import Inspector
from koog_server import AgentEndpoint
from koog_testing import MockClient, call
from support.serving import CHANGES, Shop, client, events, eventually

PAGE = {"X-Koog-Inspector": "1"}
PHOTO = Attachment("image/png", b"\x89PNG", name="damage.png")
FILE = {
    "media_type": "image/png",
    "data": base64.b64encode(PHOTO.data).decode(),
    "name": PHOTO.name,
}
FAILURE = {"answer": "No.", "is_error": True, "attachments": [FILE]}


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture(params=CHANGES)
def changed(shop, request):
    return shop.agent.replace(tools=CHANGES[request.param])


async def pause(shop):
    body = {"message": "refund", "session": "s"}
    async with AgentEndpoint(shop.agent) as endpoint:
        paused = await client(endpoint).post("/", json=body)
    return paused.json()["pending"][0]["id"]


async def resume(agent, decisions, **options):
    async with AgentEndpoint(agent) as endpoint:
        body = {"decisions": decisions, **options}
        return await client(endpoint).post("/sessions/s/resume", json=body)


async def send(agent, message):
    async with A2AServer(agent) as server:
        remote = A2AClient("http://localhost", http_client=client(server))
        return await remote.send_message(message)


async def decide_on_the_page(agent, decisions):
    """Return what the page is told once the run has ended."""
    http = client(Inspector(agent))
    assert (await http.post("/api/resume?key=s", json=decisions, headers=PAGE)).status_code == 200

    async def ended():
        shown = (await http.get("/api/session?key=s", headers=PAGE)).json()
        return shown["session"]["status"] != "running" and shown

    return await eventually(ended)


async def last_result(agent, session="s"):
    [result] = (await agent.session(session)).messages[-2].tool_results
    return result.outcome, result.output, result.attachments


async def test_http_says_that_the_agent_changed_and_keeps_the_call(shop, changed):
    approval = {await pause(shop): True}
    refused = await resume(changed, approval)
    assert refused.status_code == 409 and "still pending" in refused.json()["error"]["message"]
    *_, (name, data, _) = [e async for e in events(await resume(changed, approval, stream=True))]
    assert name == "failed" and "The agent has changed" in data["error"]["message"]
    assert (await resume(shop.agent, approval)).json()["output"] == "It was ok."
    assert shop.ran == ["refund"]


async def test_the_changed_agent_can_still_deny(shop, changed):
    id = await pause(shop)
    await resume(changed, {id: True})
    assert (await resume(changed, {id: False})).json()["output"] == "It was denied."


async def test_an_a2a_task_asks_again_instead_of_failing(shop, changed):
    task = await send(shop.agent, "refund")
    task = await send(changed, user_text("yes", task_id=task.id))
    assert task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
    assert "The agent has changed" in text_of(task) and "Reply yes or no." in text_of(task)
    task = await send(shop.agent, user_text("yes", task_id=task.id))
    assert text_of(task) == "It was ok." and shop.ran == ["refund"]


async def test_the_inspector_shows_the_cause_and_keeps_the_call(shop, changed):
    id = await pause(shop)
    shown = await decide_on_the_page(changed, {id: True})
    assert "'refund' cannot run" in shown["session"]["error"]
    assert [each["id"] for each in shown["session"]["pending"]] == [id]
    assert [each["status"] for each in shown["steps"] if each["kind"] == "tool"] == ["waiting"]
    shown = await decide_on_the_page(shop.agent, {id: True})
    assert shown["session"]["status"] == "completed" and shop.ran == ["refund"]


@pytest.mark.parametrize("decide", [resume, decide_on_the_page])
async def test_an_answer_keeps_its_failure_and_its_attachments(shop, decide):
    await decide(shop.agent, {await pause(shop): FAILURE})
    assert await last_result(shop.agent) == ("error", "No.", (PHOTO,))


async def test_an_answer_with_a_damaged_attachment_decides_nothing(shop):
    id = await pause(shop)
    refused = await resume(shop.agent, {id: {"answer": "", "attachments": [FILE | {"data": "?"}]}})
    assert refused.status_code == 400 and "base64" in refused.text
    assert (await shop.agent.session("s")).pending


async def test_an_a2a_answer_keeps_its_failure_and_its_attachments(shop):
    task = await send(shop.agent, "refund")
    [pending] = (await shop.agent.session(task.context_id)).pending
    part = ParseDict({"data": {"decisions": {pending.id: FAILURE}}}, Part())
    await send(shop.agent, Message(message_id="2", role="ROLE_USER", task_id=task.id, parts=[part]))
    assert await last_result(shop.agent, task.context_id) == ("error", "No.", (PHOTO,))


@pytest.mark.parametrize("text", ["Here.", ""])
async def test_an_a2a_reply_to_a_question_keeps_its_files(text):
    class Ask(Tool):
        async def ask(self, arguments, context):
            return UserRequest("question", "Have you a photo?")

        async def execute(self, arguments, context):
            raise AssertionError

    model = MockClient([call("ask"), "Thanks."])
    agent = AIAgent(model, model="mock:m", tools=[Ask(ToolDescriptor("ask"))])
    task = await send(agent, "It is broken.")
    reply = user_text(text, task_id=task.id)
    reply.parts.append(Part(raw=PHOTO.data, media_type=PHOTO.media_type, filename=PHOTO.name))
    await send(agent, reply)
    assert await last_result(agent, task.context_id) == ("ok", text, (PHOTO,))
