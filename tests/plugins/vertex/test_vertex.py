"""Addresses, credentials and errors. The official SDKs say what is right."""

import asyncio
import json
from urllib.parse import parse_qs

import httpx
import httpx2
import pytest
from google.oauth2.credentials import Credentials

from koog import LLMParams, Message, Prompt, Usage
from koog.errors import AuthenticationError, ConfigError, ModelUnavailable, UnsupportedError
from koog_vertex import VertexClient
from support.providers import PROVIDERS
from support.wire import Reply

HELLO = Prompt([Message.user("Hello.")])
REPLY = Message("assistant", ["Hi."], "stop", Usage(9, 9))
GEMINI = "gemini-3.5-flash"


class Vertex:
    """Stands in for every address, and keeps what we and the SDKs send."""

    def __init__(self):
        self.requests = []
        self.answers = []
        self.theirs = []
        self.for_an_sdk = httpx2.Client(transport=httpx2.MockTransport(self.serve_an_sdk))

    def serve(self, request):
        self.requests.append(request)
        if self.answers:
            return self.answers.pop()
        name = "vertex-claude" if "anthropic" in request.url.path else "vertex"
        return PROVIDERS[name].respond(request, REPLY)

    def serve_an_sdk(self, request):
        self.theirs.append(request)
        return httpx2.Response(200, json={})

    def client(self, **options):
        return VertexClient(transport=httpx.MockTransport(self.serve), **options)

    def signed_in(self, **options):
        return self.client(project="p", credentials=Credentials("a-token"), **options)

    def genai(self, location="global"):
        from google import genai

        return genai.Client(
            vertexai=True,
            project="p",
            location=location,
            credentials=Credentials("a-token"),
            http_options={"httpx_client": self.for_an_sdk},
        )

    async def ask(self, client, id=GEMINI, prompt=HELLO):
        await client.execute(prompt, client.model(id))
        return self.requests[-1]


@pytest.fixture
def vertex(no_cloud):
    return Vertex()


@pytest.fixture
def key_file(wire, no_cloud, tmp_path):
    """A service account's key, whose tokens come from our loopback server."""
    from cryptography.hazmat.primitives import serialization as formats
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048).private_bytes(
        formats.Encoding.PEM, formats.PrivateFormat.PKCS8, formats.NoEncryption()
    )
    account = {
        "type": "service_account",
        "project_id": "the-keys-project",
        "client_email": "agent@example.com",
        "private_key": key.decode(),
        "token_uri": f"{wire.url}/token",
    }
    (tmp_path / "key.json").write_text(json.dumps(account))
    no_cloud.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))
    wire.responder = lambda _: {
        "access_token": f"access-token-number-{len(wire.requests)}",
        "expires_in": 3600,
    }


@pytest.mark.parametrize("location", ["global", "eu", "europe-west4"])
async def test_gemini_is_asked_where_its_sdk_asks(vertex, location):
    ours = await vertex.ask(vertex.signed_in(location=location))
    with vertex.genai(location) as sdk:
        sdk.models.generate_content(model=GEMINI, contents="Hello.")
    [theirs] = vertex.theirs
    assert str(ours.url) == str(theirs.url)
    assert ours.headers["authorization"] == theirs.headers["authorization"]


@pytest.mark.parametrize("max_tokens", [9, 30_000], ids=["plain", "streamed"])
async def test_claude_is_asked_where_and_how_its_sdk_asks(vertex, max_tokens):
    from anthropic import AnthropicVertex

    id = "claude-haiku-4-5@20251001"
    client = vertex.signed_in(location="us-east5")
    assert client.model(id).context_length == 200_000
    ours = await vertex.ask(client, id, Prompt(HELLO.messages, LLMParams(max_tokens=max_tokens)))
    body = json.loads(ours.content)
    sdk = AnthropicVertex(
        region="us-east5", project_id="p", access_token="a-token", http_client=vertex.for_an_sdk
    )
    sdk.messages.create(
        model=id, messages=body["messages"], max_tokens=max_tokens, stream=max_tokens > 9
    )
    [theirs] = vertex.theirs
    assert (str(ours.url), body) == (str(theirs.url), json.loads(theirs.content))


@pytest.mark.parametrize(
    ("id", "answer"),
    [
        ("gemini-embedding-2", {"embeddings": [{"values": [1]}, {"values": [2]}]}),
        ("text-embedding-005", {"predictions": [{"embeddings": {"values": [n]}} for n in (1, 2)]}),
    ],
)
async def test_embeddings_are_asked_for_as_the_sdk_asks(vertex, id, answer):
    vertex.answers.append(httpx.Response(200, json=answer))
    client = vertex.signed_in()
    assert await client.embed(["a", "b"], client.model(id)) == [[1], [2]]
    contents = [{"parts": [{"text": text}]} for text in "ab"]
    with vertex.genai() as sdk:
        sdk.models.embed_content(model=id, contents=contents, config={"auto_truncate": False})
    [ours], [theirs] = vertex.requests, vertex.theirs
    assert str(ours.url) == str(theirs.url)
    assert json.loads(ours.content) == json.loads(theirs.content)


async def test_many_requests_share_a_token_until_it_is_refused(vertex, wire, key_file):
    client = vertex.client()
    await asyncio.gather(*[vertex.ask(client) for _ in range(30)])
    [grant] = wire.requests
    assert "assertion" in parse_qs(grant.content.decode())
    assert "/projects/the-keys-project/locations/global/" in vertex.requests[0].url.path
    refusal = {"error": {"code": 401, "message": "access-token-number-1 has expired"}}
    vertex.answers.append(httpx.Response(401, json=refusal))
    with pytest.raises(AuthenticationError, match=r"\*\*\* has expired.*gcloud auth"):
        await vertex.ask(client)
    assert (await vertex.ask(client)).headers["authorization"] == "Bearer access-token-number-2"


async def test_a_revoked_key_names_the_fix(vertex, wire, key_file):
    wire.add(Reply({"error": "invalid_grant", "error_description": "Invalid JWT."}, 400))
    with pytest.raises(AuthenticationError, match="invalid_grant.*GOOGLE_APPLICATION_CREDENTIALS"):
        await vertex.ask(vertex.client())


async def test_without_credentials_nothing_is_sent_and_no_metadata_service_is_asked(vertex):
    with pytest.raises(AuthenticationError, match="gcloud auth application-default login"):
        await vertex.ask(vertex.client(project="p"))
    assert vertex.requests == []


async def test_the_project_and_the_location_come_from_the_environment(vertex, no_cloud):
    with pytest.raises(ConfigError, match="needs a project. Set GOOGLE_CLOUD_PROJECT"):
        await vertex.ask(vertex.client(credentials=Credentials("a-token")))
    with pytest.raises(ConfigError, match="'us-central-1' is no location"):
        vertex.client(location="us-central-1")
    no_cloud.setenv("GOOGLE_CLOUD_PROJECT", "shop")
    no_cloud.setenv("GOOGLE_CLOUD_LOCATION", "US-central1")
    request = await vertex.ask(vertex.client(api_key="a-key"))
    assert "/projects/shop/locations/us-central1/" in request.url.path
    assert request.headers["x-goog-api-key"] == "a-key"


@pytest.mark.parametrize(
    ("status", "words", "kind", "fix"),
    [
        (404, "Publisher Model `m` was not found.", ModelUnavailable, "Model Garden"),
        (400, "Publisher Model `m` is not servable in region x.", ModelUnavailable, "_LOCATION"),
        (
            403,
            "Vertex AI API has not been used in project p",
            AuthenticationError,
            "services enable",
        ),
        (403, "Permission 'aiplatform.endpoints.predict' denied", AuthenticationError, "roles/"),
    ],
)
async def test_a_refusal_names_the_fix(vertex, status, words, kind, fix):
    vertex.answers.append(httpx.Response(status, json=[{"error": {"message": words}}]))
    with pytest.raises(kind, match=fix):
        await vertex.ask(vertex.signed_in())


async def test_claude_can_search_here_but_not_run_code(vertex):
    def asking_for(name):
        return Prompt(HELLO.messages, LLMParams(provider_tools=[name]))

    request = await vertex.ask(vertex.signed_in(), "claude-sonnet-5", asking_for("web_search"))
    assert json.loads(request.content)["tools"][0]["type"] == "web_search_20250305"
    with pytest.raises(UnsupportedError, match="code_execution"):
        await vertex.ask(vertex.signed_in(), "claude-sonnet-5", asking_for("code_execution"))
