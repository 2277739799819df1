"""Messages of several lines, which begin and end with three quotation marks."""

QUOTES = '"""'


def is_open(text: str) -> bool:
    """Whether `text` has begun such a message, and not ended it."""
    text = text.strip()
    return text.startswith(QUOTES) and not text.removeprefix(QUOTES).endswith(QUOTES)


def unquote(text: str) -> str:
    text = text.strip()
    if not text.startswith(QUOTES):
        return text
    return text.removeprefix(QUOTES).removesuffix(QUOTES).strip("\n")
