"""Serve an agent over HTTP.

To serve an application of your own as safely: `await Listener(Guard(app, token=…)).serve()`.
"""

from koog_server._caller import Caller
from koog_server._guard import Guard, GuardOptions
from koog_server._listen import Listener
from koog_server._refusal import Refusal

__all__ = ["Caller", "Guard", "GuardOptions", "Listener", "Refusal"]
