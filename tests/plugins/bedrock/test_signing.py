"""Credentials, regions and signatures. botocore's own client says what is right."""

import asyncio
import json
import sys
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from botocore.credentials import Credentials
from botocore.session import Session

from koog import Message, Prompt, Usage
from koog.errors import AuthenticationError, ConfigError, ModelUnavailable, ProviderUnavailable
from koog_bedrock import BedrockClient
from support.providers import PROVIDERS

HELLO = Prompt([Message.user("Grüße")])
REPLY = Message("assistant", ["Hi."], "stop", Usage(9, 9))
KEYS = "AKIDEXAMPLE", "a-secret-of-some-length", "a-session-token-of-some-length"
NOVA = "us.amazon.nova-pro-v1:0"
ARN = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/abc"


class Bedrock:
    """Stands in for every address, and keeps what it is sent."""

    def __init__(self):
        self.requests = []
        self.answers = []

    def serve(self, request):
        self.requests.append(request)
        if self.answers:
            return self.answers.pop()
        api = request.url.path.rpartition("/")[2]
        return PROVIDERS.get(f"bedrock-{api}", PROVIDERS["bedrock"]).respond(request, REPLY)

    def client(self, **options):
        return BedrockClient(transport=httpx.MockTransport(self.serve), **options)

    async def ask(self, id=NOVA, client=None, **options):
        client = client or self.client(**options)
        await client.execute(HELLO, client.model(id))
        return self.requests[-1]


@pytest.fixture
def aws(no_cloud):
    no_cloud.setenv("AWS_REGION", "eu-west-1")
    now = datetime(2026, 12, 1, 12)
    no_cloud.setattr("botocore.auth.get_current_datetime", lambda *_, **__: now)
    return Bedrock()


class Sent(Exception):
    pass


def sent_by_botocore(id, body):
    def use_our_body(params, **_):
        params["body"] = body

    def stop(request, **_):
        raise Sent(request)

    session = Session()
    session.set_credentials(*KEYS)
    client = session.create_client("bedrock-runtime", "eu-west-1")
    client.meta.events.register("before-call", use_our_body)
    client.meta.events.register("before-send", stop)
    with pytest.raises(Sent) as caught:
        client.converse(modelId=id, **json.loads(body))
    return caught.value.args[0]


@pytest.mark.parametrize("id", [NOVA, ARN])
async def test_our_address_and_signature_are_botocores(aws, id):
    ours = await aws.ask(id, credentials=Credentials(*KEYS))
    theirs = sent_by_botocore(id, ours.content)
    assert str(ours.url) == theirs.url
    for name in "authorization", "x-amz-date", "x-amz-security-token":
        assert ours.headers[name].encode() == theirs.headers[name]


async def test_claude_is_asked_where_and_how_its_sdk_asks(aws):
    import anthropic
    import httpx2

    def serve(request):
        theirs.append(request)
        return httpx2.Response(200, json={})

    theirs = []
    sdk = anthropic.AnthropicBedrockMantle(
        api_key="key",
        http_client=httpx2.Client(transport=httpx2.MockTransport(serve)),
    )
    ours = await aws.ask("anthropic.claude-sonnet-5", credentials=Credentials(*KEYS))
    sdk.messages.create(**json.loads(ours.content) | {"stream": False, "max_tokens": 9})
    assert str(ours.url) == str(theirs[0].url)
    assert ours.headers["anthropic-version"] == theirs[0].headers["anthropic-version"]
    assert "/eu-west-1/bedrock-mantle/aws4_request" in ours.headers["authorization"]


@pytest.mark.parametrize(
    ("id", "path"),
    [("openai.gpt-6-luna", "/openai/v1/responses"), ("openai.gpt-oss-120b", "/v1/responses")],
)
async def test_a_bearer_key_needs_no_credentials(aws, no_cloud, id, path):
    no_cloud.setenv("AWS_BEARER_TOKEN_BEDROCK", "a-bedrock-key\n")
    request = await aws.ask(id)
    assert str(request.url) == f"https://bedrock-mantle.eu-west-1.api.aws{path}"
    assert request.headers["authorization"] == "Bearer a-bedrock-key"


async def test_a_profiles_process_runs_once_for_many_requests(aws, no_cloud, tmp_path):
    expiry = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    keys = dict(zip(["AccessKeyId", "SecretAccessKey", "SessionToken"], KEYS, strict=True))
    said = json.dumps({"Version": 1, "Expiration": expiry, **keys})
    runs, script = tmp_path / "runs", tmp_path / "keys.py"
    script.write_text(f"open({str(runs)!r}, 'a').write('x')\nprint({said!r})")
    (tmp_path / "AWS_CONFIG_FILE").write_text(
        f"[profile work]\nregion = ap-south-1\ncredential_process = {sys.executable} {script}\n"
    )
    no_cloud.delenv("AWS_REGION")
    no_cloud.setenv("AWS_BEARER_TOKEN_BEDROCK", "the profile outranks it")
    client = aws.client(profile="work")
    await asyncio.gather(*[aws.ask(client=client) for _ in range(30)])
    assert runs.read_text() == "x"
    assert all("/ap-south-1/bedrock/" in each.headers["authorization"] for each in aws.requests)


async def test_expired_keys_name_the_fix_stay_secret_and_are_read_again(aws, tmp_path):
    def save(token):
        (tmp_path / "AWS_SHARED_CREDENTIALS_FILE").write_text(
            f"[default]\naws_access_key_id=a\naws_secret_access_key=b\naws_session_token={token}\n"
        )

    save("the-first-session-token")
    body = {"Message": "the-first-session-token is no good"}
    headers = {"x-amzn-errortype": "ExpiredTokenException:http://internal/"}
    aws.answers.append(httpx.Response(403, json=body, headers=headers))
    client = aws.client()
    with pytest.raises(AuthenticationError, match=r"\*\*\* is no good.*expired.*aws sso login"):
        await aws.ask(client=client)
    save("the-second-session-token")
    request = await aws.ask(client=client)
    assert request.headers["x-amz-security-token"] == "the-second-session-token"


async def test_without_credentials_nothing_is_sent_and_no_metadata_service_is_asked(aws):
    with pytest.raises(AuthenticationError, match="Unable to locate credentials.*AWS_PROFILE"):
        await aws.ask()
    assert aws.requests == []


async def test_a_missing_or_misspelt_region_or_profile_names_the_fix(aws, no_cloud):
    no_cloud.delenv("AWS_REGION")
    assert "anthropic.claude-sonnet-5" in aws.client().catalogue
    with pytest.raises(ConfigError, match="needs a region. Set AWS_REGION"):
        await aws.ask(api_key="key")
    with pytest.raises(ConfigError, match="'us-east1' is no AWS region"):
        aws.client(region="us-east1")
    with pytest.raises(ConfigError, match="wrok.*AWS_PROFILE"):
        aws.client(profile="wrok")


async def test_a_region_without_bedrock_names_the_fix(aws):
    def unknown_host(request):
        raise httpx.ConnectError("Name or service not known")

    client = BedrockClient(api_key="key", transport=httpx.MockTransport(unknown_host))
    with pytest.raises(ProviderUnavailable, match="eu-west-1 is a region with Bedrock"):
        await aws.ask(client=client)


@pytest.mark.parametrize(
    ("status", "words", "kind", "fix"),
    [
        (400, "The provided model identifier is invalid.", ModelUnavailable, "eu-west-1 has the"),
        (400, "Invocation with on-demand throughput isn’t supported.", ModelUnavailable, "`us.`"),
        (403, "You don't have access to the model.", ModelUnavailable, "Enable the model"),
        (404, "Model use case details have not been submitted.", ModelUnavailable, "Enable the"),
        (403, "User: u is not authorized to perform: x", AuthenticationError, "IAM policy"),
        (403, "The security token is invalid.", AuthenticationError, "aws sso login"),
    ],
)
async def test_a_refusal_names_the_fix(aws, status, words, kind, fix):
    aws.answers.append(httpx.Response(status, json={"message": words}))
    with pytest.raises(kind, match=fix):
        await aws.ask(api_key="key")
