"""The Messages API's JSON, for callers who send it themselves, as in a batch."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from koog import LLModel, Message, Prompt, ToolDescriptor
from koog.errors import ResponseError
from koog.llm import ToolNames
from koog_anthropic._decode import decode_reply
from koog_anthropic._encode import OWN_TOOLS, adapt, encode_settings
from koog_anthropic._exchange import VERSION
from koog_anthropic._messages import PROVIDER, encode_messages


def to_anthropic_request(
    prompt: Prompt,
    model: LLModel,
    tools: Sequence[ToolDescriptor] = (),
    *,
    version: str = VERSION,
) -> dict[str, Any]:
    """Return the body that `AnthropicClient` sends in this API `version`, without `stream`."""
    prompt = adapt(prompt, model, tools, sampling=version < VERSION, own_tools=OWN_TOOLS)
    messages = json.loads(encode_messages(prompt.messages, PROVIDER, fresh_start=False))
    return {"messages": messages, **encode_settings(prompt, model, tools, PROVIDER)}


def from_anthropic_response(
    response: Mapping[str, Any], tools: Sequence[ToolDescriptor] = ()
) -> Message:
    """Read a whole reply, or raise `ResponseError`.

    Pass the request's `tools`, so that a name that was changed for the API is changed back.
    """
    names = ToolNames(tools)
    try:
        return decode_reply(response, names, PROVIDER)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise ResponseError(f"This is not a reply of the Messages API: {why}.") from error
