"""What follows from the id of one of OpenAI's models, even one that the catalogue lacks."""

import re

import attrs

from koog.llm import LLModel, warn
from koog.prompt import LLMParams
from koog_openai._params import OpenAIParams

_SAMPLING = "temperature", "top_p", "frequency_penalty", "presence_penalty"
_EFFORTS = "none", "minimal", "low", "medium"
# The least effort that a family takes, where that is more than "none". The first match counts.
_LEAST_EFFORT = {
    r"gpt-5\.\d+-pro": "medium",
    r"gpt-6(\.\d+)?-astra|gpt-6\.\d+-sol": "low",
}


def family_of(id: str) -> str:
    """Return an id without the date of its snapshot."""
    return re.sub(r"-\d{4}-\d\d-\d\d$", "", id)


def _name_of(model: LLModel) -> str:
    return model.id.removeprefix("openai.")  # as Bedrock spells it


def generation_of(model: LLModel) -> tuple[int, int]:
    """Return `(5, 4)` for `gpt-5.4-mini`, and `(0, 0)` for a model that is no numbered GPT."""
    # One digit, because Azure spells GPT-3.5 as `gpt-35-turbo`.
    found = re.match(r"gpt-(\d)(?:\.(\d+))?(?!\d)", _name_of(model))
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def efforts_of(model: LLModel) -> list[str]:
    """Return the levels of effort that a model takes. Nearly every server has the middle three."""
    generation = generation_of(model)
    levels = ["low", "medium", "high"]
    if generation == (5, 0):
        return ["high"] if family_of(model.id).endswith("-pro") else ["minimal", *levels]
    if generation < (5, 0):
        return levels
    if "codex" not in model.id:
        levels.append("none")
    if generation >= (5, 2):
        levels.append("xhigh")
    if generation >= (5, 6):
        levels.append("max")
    return [each for each in levels if each not in _EFFORTS or _nearest_effort(each, model) == each]


def will_reason(params: LLMParams, model: LLModel) -> bool:
    """Whether a request makes a model from GPT-5.1 on reason."""
    effort = params.additional_properties.get("reasoning_effort")
    if effort is None and isinstance(params, OpenAIParams):
        effort = params.reasoning_effort
    if effort is None and params.effort:
        return params.effort != "none" or "none" not in efforts_of(model)
    if effort is None:
        return generation_of(model) >= (5, 5) or family_of(model.id).endswith("-pro")
    return bool(effort != "none")


def fit_params(params: LLMParams, model: LLModel) -> LLMParams:
    """Replace or drop the settings that the model would refuse, with a warning for each."""
    if generation_of(model) < (5, 1):
        return params
    if isinstance(params, OpenAIParams) and params.reasoning_effort in _EFFORTS:
        nearest = _nearest_effort(params.reasoning_effort, model)
        if nearest != params.reasoning_effort:
            warn("reasoning_effort", params.reasoning_effort, f"{model} gets {nearest} instead")
            params = attrs.evolve(params, reasoning_effort=nearest)
    if will_reason(params, model):
        for name in _SAMPLING:
            value = getattr(params, name, None)
            if value is not None:
                warn(name, value, f"{model} does not take it while it reasons")
                params = attrs.evolve(params, **{name: None})  # type: ignore[arg-type]
    return params


def _nearest_effort(effort: str, model: LLModel) -> str:
    if effort == "minimal":  # GPT-5 was the last to have it
        effort = "low"
    for family, least in _LEAST_EFFORT.items():
        if re.match(family, _name_of(model)):
            return max(effort, least, key=_EFFORTS.index)
    return effort
