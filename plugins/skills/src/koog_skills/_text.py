"""Reading a file of instructions."""

from pathlib import Path


class Unusable(Exception):
    """Why a file cannot be used, and the fix. The caller says which file it is."""


def read_text(file: Path, max_bytes: int) -> str:
    try:
        if not file.is_file():  # opening a pipe would wait for ever
            raise Unusable("It is not a file.")
        if file.stat().st_size > max_bytes:
            raise Unusable(f"It is larger than {max_bytes // 1024:,} KB. Split it, or shorten it.")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Unusable(f"{error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise Unusable("It is not UTF-8 text. Save it as UTF-8.") from error
    if "\0" in text:
        raise Unusable("It is not UTF-8 text. Save it as UTF-8.")
    return text
