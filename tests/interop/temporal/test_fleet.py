"""A client and workers in one process, against a real Temporal."""

import asyncio

import pytest
from temporalio.client import Client, WorkflowExecutionStatus

from koog import (
    AgentError,
    AIAgent,
    Answer,
    Attachment,
    Deny,
    Interceptor,
    LimitExceeded,
    RunPaused,
    SessionBusy,
    ToolContext,
    ToolOutput,
    tool,
)
from koog.errors import (
    AuthenticationError,
    DecisionError,
    JournalMismatch,
    ModelRefused,
    ProviderUnavailable,
    RateLimitError,
    RequestRejected,
    RunCancelled,
    SessionNotFound,
)
from koog_temporal import FleetError, FleetWorker
from koog_testing import MockClient, call
from support.serving import CHANGES, Shop
from support.temporal import Rig


async def history(run):
    found = await run._handle.fetch_history()
    return b"".join(event.SerializeToString() for event in found.events)


async def test_only_ids_pass_through_temporal(rig):
    @tool(needs_approval=True)
    def refund(reason: str) -> str:
        """Refund."""
        return "PRIVATE result"

    big = "PRIVATE" * 500_000  # more than Temporal would carry
    model = MockClient(
        [
            call("refund", reason="PRIVATE"),
            ProviderUnavailable("PRIVATE outage"),
            big,
            AuthenticationError("PRIVATE error"),
        ]
    )
    async with rig.worker(model, tools=[refund]):
        first = await rig.fleet.submit(big, session="ticket-9", metadata={"who": "PRIVATE"})
        with pytest.raises(RunPaused) as paused:
            await first.result()
        [pending] = paused.value.pending
        second = await rig.fleet.resume("ticket-9", decisions={pending.id: Deny("PRIVATE")})
        assert await second.result() == big
        third = await rig.fleet.submit("PRIVATE", session="ticket-9")
        with pytest.raises(AuthenticationError, match="PRIVATE error"):
            await third.result()
    for run in (first, second, third):
        assert b"ticket-9" in (seen := await history(run))
        assert b"PRIVATE" not in seen
    assert await second.result() == big  # although the session has moved on
    assert await rig.stored() == ["ticket-9"]


async def test_a_paused_run_holds_no_worker_and_takes_every_kind_of_decision(rig):
    refunded = []

    @tool(needs_approval=True)
    def refund(order: int) -> str:
        """Refund."""
        refunded.append(order)
        return "refunded"

    model = MockClient([[call("refund", order=n) for n in range(4)], "Hello.", "Settled."])
    async with rig.worker(model, tools=[refund], worker={"concurrency": 1}):
        run = await rig.fleet.submit("refund them")
        with pytest.raises(RunPaused) as paused:
            await run.result()
        assert (await run._handle.describe()).status is WorkflowExecutionStatus.COMPLETED
        assert await (await rig.fleet.submit("hello")).result() == "Hello."
        with pytest.raises(DecisionError, match="No pending call"):
            await (await rig.fleet.resume(run.session, decisions={"typo": True})).result()
    assert [each.arguments for each in paused.value.pending] == [{"order": n} for n in range(4)]
    ids = [each.id for each in paused.value.pending]
    decisions = dict(zip(ids, [True, False, Deny("Too old."), Answer({"ok": 1})], strict=True))
    # A double click, while no worker is up.
    clicks = [await rig.fleet.resume(paused.value.session, decisions=decisions) for _ in "ab"]
    async with rig.worker(model, tools=[refund]):
        assert [await click.result() for click in clicks] == ["Settled."] * 2
    results = [r for message in model.requests[-1].messages for r in message.tool_results]
    assert [r.outcome for r in results] == ["ok", "denied", "denied", "ok"]
    assert "Too old." in results[2].output and '"ok"' in results[3].output
    assert refunded == [0]


@pytest.mark.parametrize("session", ["a\0\ud800/é", "x" * 5000], ids=["odd", "long"])
async def test_a_session_takes_one_request_at_a_time_and_a_repeat_joins_it(rig, session):
    first = await rig.fleet.submit("one", session=session, request_id="r")
    again = await rig.fleet.submit("one", session=session, request_id="r")
    with pytest.raises(SessionBusy):
        await rig.fleet.submit("two", session=session)
    async with rig.worker(model := MockClient(["Once."])):
        found = await rig.fleet.get(session)
        assert [await run.result() for run in (first, again, found)] == ["Once."] * 3
        late = await rig.fleet.submit("one", session=session, request_id="r")
        assert await late.result() == "Once."
    assert (len(model.requests), await rig.stored()) == (1, [session])


async def test_a_permanent_error_fails_the_run_once(rig, caplog):
    model = MockClient([AuthenticationError("Bad key."), KeyError("secret"), "Fixed."])
    async with rig.worker(model):
        run = await rig.fleet.submit("hello")
        with pytest.raises(AuthenticationError, match="Bad key"):
            await run.result()
        assert (await run._handle.describe()).status is WorkflowExecutionStatus.FAILED
        assert len(model.requests) == 1
        with pytest.raises(AgentError, match="raised KeyError") as caught:
            await (await rig.fleet.resume(run.session)).result()
        assert "secret" not in str(caught.value) and "KeyError" in caplog.text
        assert await (await rig.fleet.resume(run.session)).result() == "Fixed."


async def test_an_outage_is_retried_from_the_journal_until_the_attempts_are_used(rig):
    charges = []

    def charge() -> str:
        """Charge."""
        charges.append(1)
        return "charged"

    model = MockClient([call("charge"), *[RateLimitError("Slow down.", retry_after=0.1)] * 9])
    async with rig.worker(model, tools=[charge]):
        with pytest.raises(RateLimitError, match="Slow down"):
            await (await rig.fleet.submit("pay")).result()
    assert (charges, len(model.requests)) == ([1], 1 + 3)


async def test_a_limit_comes_back_with_its_name(rig):
    async with rig.worker(MockClient(lambda _: ["Trying.", call("absent")]), max_iterations=2):
        run = await rig.fleet.submit("go")
        with pytest.raises(LimitExceeded) as caught:
            await run.result()
    error = caught.value
    assert (error.limit, error.session, error.text) == ("iterations", run.session, "Trying.")


async def test_input_that_an_interceptor_refuses_is_not_kept(rig):
    class Forbidden(ModelRefused):
        pass

    class Guard(Interceptor):
        async def run(self, request, proceed):
            raise Forbidden("No card numbers.")

    async with rig.worker(MockClient(), interceptors=[Guard()]):
        with pytest.raises(ModelRefused, match="No card numbers"):
            await (await rig.fleet.submit("4111-1111", session="s")).result()
    assert await rig.stored() == ["s"]
    assert "4111-1111" not in await rig.fleet.sessions.export("s")


async def test_cancelling_closes_the_open_call_and_the_session_goes_on(rig):
    started = asyncio.Event()

    async def wait() -> str:
        """Wait."""
        started.set()
        await asyncio.Event().wait()

    async with rig.worker(MockClient([call("wait"), "Hello."]), tools=[wait]):
        run = await rig.fleet.submit("wait", session="s")
        await started.wait()
        await run.cancel()
        with pytest.raises(RunCancelled):
            await run.result()
        session = await rig.fleet.sessions.get("s")
        assert session.status == "cancelled"
        assert session.messages[-1].tool_results[0].outcome == "unknown"
        after = await rig.fleet.submit("hello", session="s")
        assert await after.result() == "Hello."
        await run.cancel()
        await after.cancel()
        assert await after.result() == "Hello."
    assert await rig.stored() == ["s"]


async def test_a_delayed_run_waits_on_a_timer_and_can_be_cancelled(rig):
    async with rig.worker(model := MockClient(["Soon."])):
        later = await rig.fleet.submit("later", session="later", delay=3600)
        (waiting,) = await rig.stored()
        assert waiting.startswith("koog:")  # which the CLI and the inspector leave out
        assert await (await rig.fleet.submit("soon", session="soon", delay=0.5)).result() == "Soon."
        await asyncio.wait_for(later.cancel(), 60)
        with pytest.raises(RunCancelled):
            await later.result()
    assert (len(model.requests), await rig.stored()) == (1, ["soon"])


async def test_a_worker_that_shuts_down_finishes_its_tool_and_hands_the_run_over(rig):
    started, finished = asyncio.Event(), []

    async def ship() -> str:
        """Ship."""
        started.set()
        await asyncio.sleep(2)
        finished.append(1)
        return "shipped"

    async with rig.worker(first := MockClient([call("ship")]), tools=[ship]):
        run = await rig.fleet.submit("ship it")
        await started.wait()
    async with rig.worker(second := MockClient(["Shipped."]), tools=[ship]):
        assert await run.result() == "Shipped."
    assert (finished, len(first.requests)) == ([1], 1)
    assert second.requests[0].messages[-1].tool_results[0].output == "shipped"


async def test_deps_are_made_from_the_metadata_of_this_and_earlier_requests(rig):
    def whose(context: ToolContext) -> str:
        """Name the tenant."""
        return context.deps

    async def deps(metadata):
        return metadata["tenant"].upper()

    def echo(request):
        return request.messages[-1].tool_results[0].output

    model = MockClient([call("whose"), echo] * 2)
    asked = ["Whose?", Attachment("image/png", b"\x89PNG")]
    async with rig.worker(model, tools=[whose], worker={"deps": deps}):
        for metadata in ({"tenant": "acme"}, None):
            run = await rig.fleet.submit(asked, session="s", metadata=metadata)
            assert await run.result() == "ACME"
    assert list(model.requests[0].messages[0].attachments) == asked[1:]


async def test_a_worker_on_another_store_says_so(rig, postgres):
    async with rig.worker(MockClient(), store=postgres.database()):
        with pytest.raises(FleetError, match="one store"):
            await (await rig.fleet.submit("hello")).result()


async def test_an_unknown_session_is_named(rig):
    for action in (rig.fleet.get, rig.fleet.resume):
        with pytest.raises(SessionNotFound, match="typo"):
            await action("typo")
    assert await rig.stored() == []


async def test_an_unknown_namespace_is_named(temporal, postgres):
    rig = Rig(await Client.connect(temporal, namespace="typo"), postgres.database())
    with pytest.raises(FleetError, match="typo"):
        await rig.fleet.submit("hello")
    assert await rig.stored() == []
    async with AIAgent(MockClient(), model="mock:m", store=rig.url) as agent:
        with pytest.raises(FleetError, match="typo"):
            await FleetWorker(rig.client, agent).serve()


async def test_an_approval_outlives_workers_that_cannot_carry_it_out(rig):
    shop = Shop()
    async with rig.worker(shop.model, tools=shop.agent.tools):
        with pytest.raises(RunPaused) as paused:
            await (await rig.fleet.submit("refund", session="s")).result()
    approval = {paused.value.pending[0].id: True}
    for tools in CHANGES.values():
        async with rig.worker(shop.model, tools=tools):
            with pytest.raises(JournalMismatch, match=r"'refund' cannot run.*still pending"):
                await (await rig.fleet.resume("s", decisions=approval)).result()
        assert (await rig.fleet.sessions.get("s")).pending == paused.value.pending
    async with rig.worker(shop.model, tools=shop.agent.tools):
        assert await (await rig.fleet.resume("s", decisions=approval)).result() == "It was ok."
    assert shop.ran == ["refund"]


async def test_an_answer_keeps_its_failure_and_its_attachments(rig):
    shop = Shop()
    photo = Attachment("image/png", b"\x89PNG", name="damage.png")
    async with rig.worker(shop.model, tools=shop.agent.tools):
        with pytest.raises(RunPaused) as paused:
            await (await rig.fleet.submit("refund", session="s")).result()
        answer = Answer(ToolOutput("No.", [photo], is_error=True))
        run = await rig.fleet.resume("s", decisions={paused.value.pending[0].id: answer})
        assert await run.result() == "It was error."
    [result] = (await rig.fleet.sessions.get("s")).messages[-2].tool_results
    assert (result.output, result.attachments) == ("No.", (photo,))


async def test_a_workers_log_quotes_no_prompt(rig, caplog):
    caplog.set_level("INFO")
    outage = ProviderUnavailable("PRIVATE", retry_after=0.01)
    model = MockClient([outage, RequestRejected("PRIVATE", status=400), ValueError("PRIVATE")])
    async with rig.worker(model):
        for error in (RequestRejected, AgentError):
            with pytest.raises(error):
                await (await rig.fleet.submit("PRIVATE")).result()
    for word in ("ProviderUnavailable", "status=400", "ValueError"):
        assert word in caplog.text
    assert "PRIVATE" not in caplog.text


async def test_erasing_a_session_takes_the_request_that_waits_for_it(rig):
    run = await rig.fleet.submit("my secret", session="s", delay=3600)
    assert len(await rig.stored()) == 1
    await rig.fleet.sessions.erase("s")
    assert await rig.stored() == []
    async with rig.worker(MockClient([])):
        await asyncio.wait_for(run.cancel(), 60)
