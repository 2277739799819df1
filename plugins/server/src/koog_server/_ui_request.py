"""All that a chat interface's request can mean. The rest of what it sends is never read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import attrs

from koog import (
    Answer,
    Approve,
    Attachment,
    Deny,
    Message,
    PendingCall,
    Tool,
    ToolContext,
    ToolError,
)
from koog.tools import UserRequest
from koog_server._chat_request import _inline
from koog_server._refusal import bad_request

FRONT_END = "front_end"
"""The `kind` of a pending call that the page carries out."""

_MAX_MESSAGE_ID = 200


@attrs.frozen(kw_only=True)
class ChatRequest:
    """A request of a chat protocol. With no message and no decision, it only catches up."""

    session: str
    """The caller's id for the conversation."""
    message: Message | None = None
    """The last of the client's messages, if that is its user's."""
    message_id: str = ""
    """The client's id for it."""
    action: Literal["send", "edit", "regenerate"] = "send"
    decisions: Mapping[str, Approve | Deny | Answer] = attrs.field(factory=dict)
    """By call id. Those on calls that are not pending do nothing."""

    def __attrs_post_init__(self) -> None:
        if self.message is None:
            return
        if not self.message.text.strip() and not self.message.attachments:
            raise bad_request("The message is empty. Send some text or a file.")
        if not 0 < len(self.message_id) <= _MAX_MESSAGE_ID or not self.message_id.isprintable():
            raise bad_request(f"A message's id has 1 to {_MAX_MESSAGE_ID} printable characters.")

    @staticmethod
    def attachment(url: str, name: str | None = None) -> Attachment:
        """Read a `data:` URL. Any other is refused, so that no client can have one fetched."""
        return _inline(url, name)


def fitting(
    decisions: Mapping[str, Approve | Deny | Answer], pending: Iterable[PendingCall]
) -> dict[str, Approve | Deny | Answer]:
    """Keep the decisions that pending calls ask for. A client gives no server's tool its result."""
    kept = {}
    for call in pending:
        decision = decisions.get(call.id)
        wanted = Approve if call.kind == "approval" else Answer
        if isinstance(decision, wanted | Deny):
            kept[call.id] = decision
    return kept


class FrontEndTool(Tool):
    """A tool that the page carries out. A call pauses the run until the client sends its result.

    Args:
        declared: Gives the name, the description and the parameters. It never runs.
    """

    def __init__(self, declared: Tool) -> None:
        super().__init__(declared.descriptor, idempotent=True)

    async def ask(self, arguments: Mapping[str, Any], context: ToolContext) -> UserRequest:
        """Pause the run."""
        return UserRequest(FRONT_END, f"Run {self.name} in the page.")

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> Any:
        """Refuse, since the call was approved where it had to be answered."""
        raise ToolError("Only the user's page can run this tool, and it gave no result.")
