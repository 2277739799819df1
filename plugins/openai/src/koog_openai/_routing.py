"""Choosing between Chat Completions and Responses.

From GPT-5.4 on, Chat Completions refuses tools while the model reasons. So at OpenAI's and Azure's
own addresses, those models and any that we do not know get Responses. Any other server may well
have Chat Completions alone, and gets Responses only for a model that has nothing else.
"""

import re
from collections.abc import Sequence

from koog.llm import LLMCapability, LLModel
from koog.prompt import Prompt
from koog.tools import ToolDescriptor
from koog_openai._generations import generation_of, will_reason
from koog_openai._params import OpenAIParams, tuning_of

_OWN_ADDRESS = re.compile(
    r"https://([\w-]+\.)?api\.openai\.com/v1"
    # Azure's older addresses, under /openai/deployments, have no Responses.
    r"|https://[\w-]+\.(openai|cognitiveservices|services\.ai|api\.cognitive)"
    r"\.(azure|microsoft)\.(com|us|cn)/openai/v1"
)
_CHAT_ONLY_MODEL = re.compile(r"gpt\b.*-(audio|search)\b")
_CHAT_ONLY_FIELDS = frozenset(
    [
        "audio",
        "frequency_penalty",
        "function_call",
        "functions",
        "logit_bias",
        "logprobs",
        "max_completion_tokens",
        "max_tokens",
        "modalities",
        "n",
        "prediction",
        "presence_penalty",
        "response_format",
        "seed",
        "stop",
        "web_search_options",
    ]
)


def is_openais_own(base_url: str) -> bool:
    """Whether this is OpenAI's or Azure's own service, and not a server that is compatible."""
    return _OWN_ADDRESS.fullmatch(base_url) is not None


def has_only_responses(model: LLModel) -> bool:
    declared = model.capabilities or ()
    return (
        LLMCapability.OPENAI_ENDPOINT_RESPONSES in declared
        and LLMCapability.OPENAI_ENDPOINT_COMPLETIONS not in declared
    )


def prefers_responses(prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor]) -> bool:
    """Whether OpenAI's own service should get this request through Responses."""
    if not model.supports(LLMCapability.OPENAI_ENDPOINT_RESPONSES):
        return False
    if _CHAT_ONLY_MODEL.search(model.id):
        return False
    generation = generation_of(model)
    if (0, 0) < generation < (5, 4):
        return False
    if generation == (0, 0) and model.capabilities is not None:
        return False
    if tools and will_reason(prompt.params, model):
        return True
    return not _needs_chat(prompt)


def _needs_chat(prompt: Prompt) -> bool:
    """Whether the request holds something that Responses has no place for."""
    params = prompt.params
    if params.stop or params.speculation or (params.number_of_choices or 1) > 1:
        return True
    if _CHAT_ONLY_FIELDS & {*tuning_of(params, OpenAIParams), *params.additional_properties}:
        return True
    return any(each.kind == "audio" for message in prompt.messages for each in message.attachments)
