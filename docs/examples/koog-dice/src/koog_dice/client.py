"""A provider whose service speaks Chat Completions. It reads DICE_BASE_URL and DICE_API_KEY."""

from koog import LLMProvider
from koog_openai import Quirks, client_factory

create = client_factory(LLMProvider("dice", "Dice"), Quirks(max_tokens_field="max_tokens"))
