"""What this plugin raises, and the checks that clients and workers share."""

from koog import ConfigError, KoogError


class FleetError(KoogError):
    """Temporal could not be reached, refused a request, or gave up on a run."""


def check_number(name: str, value: float, least: float, most: float) -> None:
    whole = isinstance(least, int)
    if type(value) not in ((int,) if whole else (int, float)) or not least <= value <= most:
        kind = "a whole number" if whole else "a number of seconds"
        raise ConfigError(f"{name} is {kind} from {least:,} to {most:,}, not {value!r}.")


def check_task_queue(name: str) -> None:
    if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= 100):
        raise ConfigError(f"A task queue's name is 1 to 100 printable characters, not {name!r}.")
