"""`dice://NAME` is a table in memory, shared by every agent in the process that names it."""

from koog import PluginHost
from koog.journal import MemoryStore, Store

_tables: dict[str, Store] = {}


def create(host: PluginHost, url: str) -> Store:
    return _tables.setdefault(url, MemoryStore())
