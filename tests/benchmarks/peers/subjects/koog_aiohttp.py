"""Koog with its faster transport."""

from koog import default_host

from . import koog


class Subject(koog.Subject):
    def __init__(self, url, model, tool):
        client = default_host().create("clients", "openai", base_url=url, transport="aiohttp")
        super().__init__(url, model, tool, client)
