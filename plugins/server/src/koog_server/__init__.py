"""Serve an agent over HTTP.

`AgentEndpoint` is all that most programs need. The other names are for a server of your own:
`await Listener(Guard(app, token=…)).serve()` gives any ASGI application the same safe defaults.
"""

from koog_server._bodies import read_decisions
from koog_server._caller import Caller
from koog_server._endpoint import AgentEndpoint, AgentResponse
from koog_server._guard import Guard, GuardOptions
from koog_server._listen import Listener
from koog_server._refusal import Refusal
from koog_server._runner import Runner
from koog_server._served import ServedRun
from koog_server._service import Service
from koog_server._ui_endpoint import ChatEndpoint
from koog_server._ui_history import ChatHistory
from koog_server._ui_request import ChatRequest, FrontEndTool
from koog_server._ui_writer import ChatWriter

__all__ = [
    "AgentEndpoint",
    "AgentResponse",
    "Caller",
    "ChatEndpoint",
    "ChatHistory",
    "ChatRequest",
    "ChatWriter",
    "FrontEndTool",
    "Guard",
    "GuardOptions",
    "Listener",
    "Refusal",
    "Runner",
    "ServedRun",
    "Service",
    "read_decisions",
]
