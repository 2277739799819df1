import asyncio
import json
import time

import pytest
from azure.core.credentials import AccessToken

from koog.errors import AuthenticationError, ConfigError
from support.openai_wire import HELLO, client_for, completion
from support.wire import Reply

pytestmark = pytest.mark.usefixtures("no_cloud")


class Tenant:
    def __init__(self):
        self.scopes = []

    def get_token(self, scope):
        self.scopes.append(scope)
        return AccessToken(f"entra-token-number-{len(self.scopes)}", int(time.time()) + 3600)


def ask(client):
    return client.execute(HELLO, client.model("m"))


async def test_many_requests_share_a_token_until_it_is_refused(wire):
    wire.responder = lambda _: completion()
    tenant = Tenant()
    async with client_for(wire, "azure", entra=tenant) as client:
        await asyncio.gather(*[ask(client) for _ in range(20)])
        assert tenant.scopes == ["https://cognitiveservices.azure.com/.default"]
        wire.add(Reply({"error": {"message": "entra-token-number-1 has expired."}}, 401))
        with pytest.raises(AuthenticationError, match=r"\*\*\* has expired.*az login"):
            await ask(client)
        await ask(client)
    sent = [request.headers["authorization"] for request in wire.requests]
    assert sent == ["Bearer entra-token-number-1"] * 21 + ["Bearer entra-token-number-2"]
    assert not any("api-key" in request.headers for request in wire.requests)


async def test_the_default_credential_finds_the_azure_cli(wire, no_cloud, tmp_path):
    no_cloud.setenv("AZURE_TOKEN_CREDENTIALS", "AzureCliCredential")
    wire.add(completion())
    async with client_for(wire, "azure", entra=True) as client:
        with pytest.raises(AuthenticationError, match="Cannot get an Entra token.*az login"):
            await ask(client)
        token = {"accessToken": "token-from-the-cli", "expires_on": int(time.time()) + 3600}
        (tmp_path / "az").write_text(f"#!/bin/sh\necho '{json.dumps(token)}'\n")
        (tmp_path / "az").chmod(0o755)
        await ask(client)
    assert [each.headers["authorization"] for each in wire.requests] == [
        "Bearer token-from-the-cli"
    ]


def test_what_is_no_credential_is_refused(wire):
    with pytest.raises(ConfigError, match="entra is true, or a credential"):
        client_for(wire, "azure", entra="yes")
