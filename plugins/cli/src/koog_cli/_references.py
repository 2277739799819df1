"""The user's own code, which a command line names as `module:attribute`."""

import os
import sys
from typing import Any

from koog import ConfigError, PluginHost


def load_reference(host: PluginHost, reference: str) -> Any:
    """Import the `module:attribute` that a flag names. It may lie in the working directory."""
    if ":" not in reference:
        raise ConfigError(f"Write module:attribute, not {reference!r}.")
    let_import_from_here()
    return host.resolve("agents", reference)


def let_import_from_here() -> None:
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
