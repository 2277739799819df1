"""Enforcing a JSON Schema that someone wrote, in full.

Most use only the keywords that `_check` knows. Any other schema goes to the jsonschema library,
which is an extra, and is imported only then.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from typing import Any

from koog._support import shorten
from koog.errors import ConfigError, ValidationError
from koog.tools._check import JSON_TYPES, MAX_PROBLEMS, check_common, follow
from koog.tools._marks import is_multiple

Judge = Callable[[Any], None]

_TYPE_NAMES = tuple(JSON_TYPES.values())
_NUMBER = (int, float)
# The keywords that `_check` enforces, and what each must hold.
_COMMON: dict[str, tuple[type, ...]] = {
    "type": (str, list),
    "enum": (list,),
    "required": (list,),
    "pattern": (str,),
    "$ref": (str,),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _NUMBER),
    **dict.fromkeys(("multipleOf", "minLength", "maxLength", "minItems", "maxItems"), _NUMBER),
    **dict.fromkeys(("properties", "$defs", "definitions"), (dict,)),
    **dict.fromkeys(("anyOf", "allOf", "prefixItems"), (list,)),
    **dict.fromkeys(("additionalProperties", "additionalItems"), (dict, bool)),
    "items": (dict, bool, list),
}
# Every other keyword, of any draft, that can refuse a value. The rest only describe it.
_UNCOMMON = frozenset(
    """oneOf not if then else uniqueItems contains minContains maxContains patternProperties
    propertyNames minProperties maxProperties dependencies dependentRequired dependentSchemas
    unevaluatedItems unevaluatedProperties $dynamicRef $recursiveRef""".split()  # noqa: SIM905
)
_APPLY_IN_PLACE = {"$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
_HOLD_SCHEMAS = frozenset(
    """items prefixItems additionalItems additionalProperties anyOf allOf oneOf not if then else
    contains propertyNames unevaluatedItems unevaluatedProperties""".split()  # noqa: SIM905
)
_NAME_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")


def check_json(value: Any, schema: Mapping[str, Any]) -> None:
    """Raise `ValidationError`, naming each place, unless `value` fits `schema`.

    Nothing is coerced: `"1"` is not a number, and `1` is not a boolean. Every keyword is enforced,
    but for `format`, which only describes. A schema that cannot be enforced is a `ConfigError`.
    """
    judge_for(schema)(value)


def judge_for(schema: Mapping[str, Any]) -> Judge:
    """Return a function that checks values, or raise `ConfigError` if there can be none."""
    try:
        return _judge_for(json.dumps(schema, default=_as_dict))
    except RecursionError:
        raise ConfigError("The JSON Schema is nested too deeply.") from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise ConfigError(f"The JSON Schema is malformed: {error}") from error


def _as_dict(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"a {type(value).__name__} is not JSON.")
    return dict(value)


@lru_cache(1024)
def _judge_for(text: str) -> Judge:
    root = json.loads(text)
    uncommon = []
    schemas = list(_schemas_in(root))
    _refuse_circles(root, schemas)
    for schema in schemas:
        _check_patterns(schema)
        uncommon += [keyword for keyword in schema if not _is_common(keyword, schema[keyword])]
    if uncommon:
        return _library_judge(root, uncommon[0])
    return partial(check_common, schema=root)


def _schemas_in(root: Any) -> Iterator[dict[str, Any]]:
    """Yield each schema that a value could meet."""
    unread = [root]
    seen = set()
    while unread:
        schema = unread.pop()
        if isinstance(schema, bool) or id(schema) in seen:
            continue
        if not isinstance(schema, dict):
            raise TypeError(f"{shorten(repr(schema))} stands where a schema should.")
        seen.add(id(schema))
        yield schema
        for keyword, held in schema.items():
            if keyword in _NAME_SCHEMAS:
                unread += held.values()
            elif keyword in _HOLD_SCHEMAS:
                unread += held if isinstance(held, list) else [held]
            elif keyword == "$ref":
                unread.append(_target(root, held))


def _target(root: Any, reference: str) -> Any:
    try:
        return follow(root, reference)
    except (LookupError, TypeError, ValueError):
        raise ConfigError(
            f"The JSON Schema refers to {shorten(reference)!r}, which it does not hold. "
            "Put that schema under $defs, and refer to it as '#/$defs/NAME'."
        ) from None


def _refuse_circles(root: Any, schemas: list[dict[str, Any]]) -> None:
    """A schema may apply itself to a part of its value. Applied to the value, it never ends."""
    order: TopologicalSorter[int] = TopologicalSorter()
    for schema in schemas:
        for keyword in _APPLY_IN_PLACE & schema.keys():
            held = _target(root, schema[keyword]) if keyword == "$ref" else schema[keyword]
            order.add(id(schema), *map(id, held if isinstance(held, list) else [held]))
    try:
        order.prepare()
    except CycleError:
        raise ConfigError(
            "The JSON Schema refers to itself in a circle, so no value can be checked. "
            "Put the $ref under properties or items."
        ) from None


def _check_patterns(schema: Mapping[str, Any]) -> None:
    for pattern in (schema.get("pattern", ""), *schema.get("patternProperties", ())):
        try:
            re.compile(pattern)
        except re.error as error:
            raise ConfigError(
                f"The pattern {shorten(pattern)!r} cannot be enforced ({error}). "
                "Write it so that Python's re module reads it."
            ) from None


def _is_common(keyword: str, held: Any) -> bool:
    if keyword not in _COMMON:
        return keyword not in _UNCOMMON
    if keyword.startswith("exclusive") and isinstance(held, bool):  # as draft 4 writes it
        return False
    if type(held) not in _COMMON[keyword] or (keyword == "multipleOf" and held <= 0):
        raise TypeError(f"{keyword} cannot be {shorten(repr(held))}.")
    if keyword == "type":
        for name in held if isinstance(held, list) else [held]:
            if name not in _TYPE_NAMES:
                raise ValueError(f"{name!r} is no type. Choose from: {', '.join(_TYPE_NAMES)}.")
    return True


def _library_judge(root: dict[str, Any], keyword: str) -> Judge:
    try:
        import jsonschema
        import referencing
    except ImportError:
        raise ConfigError(
            f"Enforcing {keyword} in a JSON Schema needs a library. "
            "Run: pip install 'koog-kernel[jsonschema]'"
        ) from None
    draft = jsonschema.validators.validator_for(root, jsonschema.Draft202012Validator)
    try:
        draft.check_schema(root)
    except jsonschema.SchemaError as error:
        raise ValueError(f"{shorten(error.message)}, at {error.json_path}.") from error
    # With its $schema, the root would bring the library's own keywords back wherever it recurs.
    root = {keyword: held for keyword, held in root.items() if keyword != "$schema"}

    def multiple_of(_validator: Any, step: Any, value: Any, _schema: Any) -> Iterator[Exception]:
        if type(value) in _NUMBER and not is_multiple(value, step):
            yield jsonschema.ValidationError(f"{value!r} is not a multiple of {step}")

    def judge(value: Any) -> None:
        keywords = {"multipleOf": multiple_of, "$ref": _once(draft.VALIDATORS["$ref"])}
        extend: Any = jsonschema.validators.extend
        # An empty registry, or the library would fetch what a schema refers to.
        validator = extend(draft, keywords)(root, registry=referencing.Registry())
        try:
            errors = list(islice(validator.iter_errors(value), MAX_PROBLEMS))
        except RecursionError:
            raise ValidationError("The value or its schema is nested too deeply.") from None
        except referencing.exceptions.Unresolvable as error:
            raise ConfigError(f"The JSON Schema is malformed: {error}") from error
        if errors:
            raise ValidationError(" ".join(_word(error) for error in errors))

    return judge


def _once(follow_reference: Any) -> Any:
    """Let each value meet each reference once, or nested unions would take exponential time."""
    verdicts: dict[tuple[int, str], Any] = {}

    def remembering(validator: Any, reference: str, value: Any, schema: Any) -> Iterator[Any]:
        key = (id(value), reference)
        if key not in verdicts:
            verdicts[key] = next(follow_reference(validator, reference, value, schema), None)
        if error := verdicts[key]:
            yield type(error)(error.message, path=error.path)

    return remembering


def _word(error: Any) -> str:
    place = error.json_path.removeprefix("$").removeprefix(".") or "The value"
    return f"{place}: {shorten(error.message, 300)}."
