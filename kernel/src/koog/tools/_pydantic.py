"""Leaving Pydantic's types to Pydantic, which is imported only by those who use them."""

import json
from functools import lru_cache
from typing import Annotated, Any, get_args, get_origin

from koog.errors import ConfigError, ValidationError
from koog.tools._marks import needs_pydantic

_MAX_PROBLEMS = 5


def is_pydantic(hint: Any) -> bool:
    """Whether `hint` is a model, another of Pydantic's classes, or marked for it to validate."""
    if hint is str or hint is int:  # most arguments, each of which is asked about at every call
        return False
    if get_origin(hint) is Annotated:
        return needs_pydantic(get_args(hint)[1:])
    kind = get_origin(hint) or hint
    return isinstance(kind, type) and (
        hasattr(kind, "__get_pydantic_core_schema__") or hasattr(kind, "__pydantic_validator__")
    )


def schema(hint: Any, prefix: str) -> dict[str, Any]:
    """Return its schema, with references to `prefix` and the inner type's name."""
    from pydantic import PydanticUserError

    template = f"#/$defs/{prefix}{{model}}"
    try:
        if hasattr(hint, "model_json_schema"):  # which a model may override
            return dict(hint.model_json_schema(ref_template=template))
        return dict(_adapter(hint).json_schema(ref_template=template))
    except PydanticUserError as error:
        raise ConfigError(f"Pydantic cannot describe {hint!r}. {error.message}") from error


def load(value: Any, hint: Any) -> Any:
    import pydantic

    try:
        if hasattr(hint, "model_validate_json"):
            return hint.model_validate_json(json.dumps(value))
        return _adapter(hint).validate_json(json.dumps(value))
    except pydantic.ValidationError as error:
        problems = [_word(problem) for problem in error.errors()[:_MAX_PROBLEMS]]
        raise ValidationError(" ".join(problems)) from error


def dump(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    return _adapter(type(value)).dump_python(value, mode="json", by_alias=True)


def _word(problem: Any) -> str:
    place = ".".join(str(step) for step in problem["loc"])
    return f"{place}: {problem['msg']}." if place else f"{problem['msg']}."


def _adapter(hint: Any) -> Any:
    try:
        hash(hint)
    except TypeError:  # a mark that holds a list, say
        return _cached_adapter.__wrapped__(hint)
    return _cached_adapter(hint)


@lru_cache(512)
def _cached_adapter(hint: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(hint)
