import random

from koog import PluginHost, Tool, tool


def dice(host: PluginHost, sides: int = 6) -> list[Tool]:
    @tool
    def roll() -> int:
        """Roll a die."""
        return random.randint(1, sides)

    return [roll]
