"""What a docstring tells the model."""

import inspect
import re
from typing import Any

_HEADINGS = "args arguments parameters attributes returns raises optional type rtype"


def describe(owner: Any) -> tuple[str, dict[str, str]]:
    """Return the prose of a function, class or callable object, and its parameters' notes."""
    has_its_own = "__doc__" in getattr(owner, "__dict__", ())
    if inspect.isroutine(owner) or isinstance(owner, type) or has_its_own:
        return _parse(_text_of(owner))
    texts = (_text_of(type(owner)), _text_of(owner.__call__))
    return _parse("\n\n".join(texts).strip())


def _text_of(owner: Any) -> str:
    text = inspect.cleandoc(owner.__doc__ or "")
    if isinstance(owner, type) and text.startswith(f"{owner.__name__}("):
        return ""  # the signature that dataclasses write when there is no docstring
    return text


def _parse(text: str) -> tuple[str, dict[str, str]]:
    """Split a Google, NumPy or Sphinx docstring."""
    if "\n" not in text:
        return text, {}
    import docstring_parser

    parsed = docstring_parser.parse(text)
    notes = {each.arg_name: each.description for each in parsed.params if each.description}
    prose = (parsed.description or "").strip()
    sections = (*parsed.params, *parsed.many_returns, *parsed.raises)
    in_sections = [str(value) for section in sections for value in vars(section).values()]
    placed = _words(" ".join([prose, _HEADINGS, *in_sections]))
    # A warning or an example after the parameters must reach the model too.
    return prose if _words(text) <= placed else text, notes


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
