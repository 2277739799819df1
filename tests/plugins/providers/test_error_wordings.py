"""What each provider's words for an error mean: its class, a retry, and a fallback."""

import pytest

from koog import AIAgent, Message, errors
from koog_routing import Fallback
from koog_testing import MockClient
from support.converse import frame
from support.openai_wire import completion, streamed
from support.providers import PROVIDERS
from support.wire import Reply, sse


def refused(status, message, /, **codes):
    return Reply({"error": {"message": message, **codes}}, status)


def in_a_stream(code):
    error = {"code": code, "message": "It cannot be done."}
    return sse({"type": "response.failed", "response": {"error": error, "output": []}})


def gemini_quota(id):
    details = [{"violations": [{"quotaId": id}]}, {"retryDelay": "0s"}]
    words = "You exceeded your current quota, please check your plan and billing details."
    return refused(429, words, status="RESOURCE_EXHAUSTED", details=details)


def from_aws(status, code, message):
    return Reply({"message": message}, status, {"x-amzn-errortype": f"{code}:http://internal/"})


def in_an_aws_stream(code, message):
    return Reply((frame(code, {"message": message}, "exception"),))


PLEASE_WAIT = "Too many tokens, please wait before trying again."
NO_QUOTA = refused(429, "You exceeded your current quota.", code="insufficient_quota")
# What becomes of a call that fails in each way: how often it is sent, and whether it falls back.
OUTCOMES = {
    errors.RateLimitError: (2, True),
    errors.ProviderUnavailable: (2, True),
    errors.QuotaExhausted: (1, True),
    errors.ModelUnavailable: (1, True),
    errors.ContextOverflow: (1, False),
    errors.ContentFiltered: (1, False),
    errors.RequestRejected: (1, False),
}
WORDINGS = {
    errors.RateLimitError: [
        ("openai", refused(200, PLEASE_WAIT)),
        ("openrouter", sse({"error": {"message": PLEASE_WAIT, "code": 400}})),
        ("alibaba", NO_QUOTA),
        ("bedrock", from_aws(429, "ThrottlingException", PLEASE_WAIT)),
        ("bedrock", in_an_aws_stream("throttlingException", PLEASE_WAIT)),
        ("google", gemini_quota("GenerateRequestsPerMinutePerProjectPerModel")),
    ],
    errors.ContextOverflow: [
        ("bedrock", in_an_aws_stream("validationException", "Input is too long for this model.")),
        ("openai", refused(400, "Input tokens exceed the configured limit of 272000 tokens.")),
        ("openai", refused(400, "Too many input tokens. Max input tokens: 8192")),
        ("openai", refused(400, "The total length of all messages is too long.")),
    ],
    errors.QuotaExhausted: [
        ("bedrock", from_aws(429, "ThrottlingException", "Too many tokens per day, please wait.")),
        ("openai", NO_QUOTA),
        ("anthropic", refused(400, "Your credit balance is too low to access the Anthropic API.")),
        ("anthropic", refused(400, "You have reached your specified API usage limits.")),
        ("google", gemini_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier")),
        ("google", refused(429, "Your project has exceeded its monthly spending cap.")),
        ("openai", refused(429, "Limit reached.", code="project_spend_limit_exceeded")),
        ("alibaba", refused(429, "Free allocated quota exceeded.", code="insufficient_quota")),
        ("alibaba", refused(400, "Access denied.", code="Arrearage")),
    ],
    errors.ModelUnavailable: [
        ("bedrock", from_aws(403, "AccessDeniedException", "You don't have access to the model.")),
        ("anthropic", refused(404, "model: claude-2.1", type="not_found_error")),
        ("openai", refused(404, "The model `m` does not exist.", code="model_not_found")),
        ("azure", refused(404, "It does not exist.", code="DeploymentNotFound")),
        ("google", refused(404, "models/m is not found for API version v1beta")),
    ],
    errors.ContentFiltered: [
        ("azure", refused(400, "The response was filtered.", code="content_filter")),
        ("alibaba", refused(400, "Input data may be unsuitable.", code="data_inspection_failed")),
        ("responses", in_a_stream("invalid_prompt")),
        ("responses", in_a_stream("bio_policy")),
        ("responses", in_a_stream("misalignment_policy_violation")),
        ("responses", in_a_stream("image_content_policy_violation")),
    ],
    errors.RequestRejected: [
        ("responses", in_a_stream("invalid_image")),
        ("responses", in_a_stream("image_too_large")),
        ("responses", in_a_stream("image_parse_error")),
        ("responses", in_a_stream("failed_to_download_image")),
    ],
    errors.ProviderUnavailable: [
        ("bedrock", in_an_aws_stream("modelStreamErrorException", "Try your request again.")),
        ("openai", Reply(completion("The upstream failed.", "error_finish"))),
        ("responses", in_a_stream("server_error")),
    ],
}


@pytest.mark.parametrize(
    ("kind", "name", "answer"), [(kind, *row) for kind, rows in WORDINGS.items() for row in rows]
)
async def test_a_wording(wire, kind, name, answer):
    wire.responder = lambda _: answer
    is_stream = isinstance(answer.body, tuple)
    provider = PROVIDERS[name]
    raised = []

    class Watched(Fallback):
        async def model_call(self, request, proceed):
            async def watched(request):
                try:
                    return await proceed(request)
                except errors.ProviderError as error:
                    raised.append(type(error))
                    raise

            return await super().model_call(request, watched)

    async def ask(agent):
        if not is_stream:
            return await agent.run("Hi.")
        async with agent.stream("Hi.") as run:
            return "".join([text async for text in run.text()])

    spare = Watched((MockClient([Message.assistant("Spare.")]), "mock:m"))
    async with provider.client(wire.url, retry={"max_attempts": 2, "initial_delay": 0}) as client:
        try:
            answer_text = await ask(AIAgent(client, model=provider.model, interceptors=[spare]))
        except kind:
            answer_text = None
    assert raised == [kind]
    assert (len(wire.requests), answer_text == "Spare.") == OUTCOMES[kind]


async def test_of_the_sdks_codes_only_the_servers_own_troubles_are_retried(wire):
    from openai.types.responses import ResponseError

    retried = set()
    async with PROVIDERS["responses"].client(wire.url) as client:
        for code in ResponseError.model_fields["code"].annotation.__args__:
            wire.add(in_a_stream(code))
            with pytest.raises(errors.ProviderError) as caught:
                await streamed(client)
            if caught.value.retryable:
                retried.add(code)
    assert retried == {"server_error", "rate_limit_exceeded", "vector_store_timeout"}


def test_a_filtered_request_is_a_refusal():
    assert issubclass(errors.ContentFiltered, errors.ModelRefused)
