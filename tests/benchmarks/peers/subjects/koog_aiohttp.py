"""Koog with a transport of the user's own."""

import aiohttp
from httpx_aiohttp import AiohttpTransport

from koog import default_host

from . import koog


def session():
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=1000))


class Subject(koog.Subject):
    def __init__(self, url, model, tool):
        options = {"base_url": url, "transport": AiohttpTransport(client=session)}
        super().__init__(url, model, tool, default_host().create("clients", "openai", **options))
