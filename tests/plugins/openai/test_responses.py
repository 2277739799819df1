import pytest
from openai.types.responses.response_create_params import ResponseCreateParams

from koog import AIAgent, Message
from koog.errors import ModelRefused, OutputTruncated, ProviderUnavailable, RateLimitError
from support.openai_wire import HELLO, client_for, response, said, streamed
from support.sdk_types import check
from support.wire import sse

THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "f", "arguments": '{"n":1}'}


def event(kind, **fields):
    return {"type": f"response.{kind}", **fields}


async def test_items_go_back_in_place_and_only_to_their_issuer(wire):
    wire.add(response(THOUGHT, said("Looking.", id="msg_1", phase="commentary"), CALL))
    wire.responder = lambda _: response(said("ok"))
    client = client_for(wire)
    reply = Message.from_json((await client.execute(HELLO, client.model("gpt-5-pro"))).to_json())
    prompt = HELLO.append(reply).append(Message.tool_result(tool="f", output="1", id="c"))
    for each in client, client_for(wire, "azure"):
        await each.execute(prompt, each.model("gpt-5-pro"))
        check(wire.requests[-1].json, ResponseCreateParams)
    _, thought, message, call, result = wire.requests[1].json["input"]
    assert (thought, call, result["call_id"]) == (THOUGHT, CALL, "c")
    assert (message["id"], message["phase"]) == ("msg_1", "commentary")
    assert wire.requests[1].json["store"] is False
    assert not any(word in wire.requests[2].content for word in (b"c2ln", b"fc_1", b"msg_1"))


@pytest.mark.parametrize("has_deltas", [True, False])
@pytest.mark.parametrize("final", [[THOUGHT, said("Hi"), CALL], []])
async def test_a_stream_gives_what_a_plain_reply_does(wire, has_deltas, final):
    usage = {"input_tokens": 5, "output_tokens": 2}
    arguments = [
        event("output_item.added", item=CALL | {"arguments": ""}),
        event("function_call_arguments.delta", item_id="fc_1", delta='{"n"'),
        event("function_call_arguments.delta", item_id="fc_1", delta=":1}"),
    ]
    frames = [
        event("output_item.added", item=THOUGHT | {"encrypted_content": "c2"}),
        event("output_item.done", item=THOUGHT),
        event("output_text.delta", delta="Hi"),
        event("something.new"),
        event("output_item.done", item=said("Hi")),
        *arguments * has_deltas,
        event("output_item.done", item=CALL),
        event("completed", response=response(*final, usage=usage)),
    ]
    wire.add(sse(*frames), response(THOUGHT, said("Hi"), CALL, usage=usage))
    client = client_for(wire, api="responses")
    assert await streamed(client) == await client.execute(HELLO, client.model("m"))


def incomplete(reason):
    return event("incomplete", response=response(incomplete_details={"reason": reason}))


@pytest.mark.parametrize(
    ("last", "error"),
    [
        ("[DONE]", ProviderUnavailable),
        ({"type": "error", "code": "rate_limit_exceeded", "message": "slow"}, RateLimitError),
        (event("failed", response={"error": {"code": "server_error"}}), ProviderUnavailable),
        (incomplete("max_output_tokens"), OutputTruncated),
        (incomplete("content_filter"), ModelRefused),
        (
            event("completed", response=response(said("") | {"content": [{"refusal": "No."}]})),
            ModelRefused,
        ),
    ],
)
async def test_a_failure_never_passes_for_an_answer(wire, last, error):
    async def read():
        async with AIAgent(client_for(wire), model="openai:gpt-5-pro").stream("go") as run:
            return [text async for text in run.text()]

    wire.add(sse(event("output_text.delta", delta="Hal"), last))
    with pytest.raises(error):
        await read()
