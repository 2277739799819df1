import random

import click  # koog-cli, the only caller of this hook, brings it

from koog import PluginHost


def create(host: PluginHost) -> click.Command:
    @click.command()
    @click.option("--sides", default=6)
    def roll(sides: int) -> None:
        """Roll a die."""
        click.echo(random.randint(1, sides))

    return roll
