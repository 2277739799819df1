"""An example plugin that implements every hook. Finding it imports this file and no other."""

from koog import hookimpl
from koog.plugins import Factories


@hookimpl
def koog_tools() -> Factories:
    return {"dice": "koog_dice.tools:dice"}


@hookimpl
def koog_clients() -> Factories:
    return {"dice": "koog_dice.client:create"}


@hookimpl
def koog_node_kinds() -> Factories:
    return {"roll": "koog_dice.graph:roll"}


@hookimpl
def koog_strategies() -> Factories:
    return {"lucky": "koog_dice.graph:lucky"}


@hookimpl
def koog_interceptors() -> Factories:
    return {"house_rules": "koog_dice.rules:create"}


@hookimpl
def koog_stores() -> Factories:
    return {"dice": "koog_dice.store:create"}


@hookimpl
def koog_protocols() -> Factories:
    return {"lines": "koog_dice.server:create"}


@hookimpl
def koog_commands() -> Factories:
    return {"roll": "koog_dice.command:create"}
