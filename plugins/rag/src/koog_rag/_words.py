"""The words by which a text is found: as they are written, their stems, and whole codes."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from koog.errors import ConfigError

DEFAULT_LANGUAGE = "english"
NO_STEMS = "none"
MAX_QUERY_WORDS = 64
_MAX_WORD = 64

_ACCENTS = re.compile("[\u0300-\u036f]")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Japanese, Han, Korean
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # `\w` would split their words at each vowel sign
_LETTER = f"[^\\W_{_UNSPACED}]"
_WORD = re.compile(f"([{_UNSPACED}]+)|((?:{_LETTER}|[{_INDIC}])+)")
# Word processors turn the hyphens of a code into any of these dashes.
_TOKEN = re.compile(f"{_LETTER}+(?:[-\u2010-\u2013_./]{_LETTER}+)*")
_DIGIT = re.compile(r"\d")
_QUANTITY = re.compile(r"\d+(\.\d+)?|\d{1,3}-?[a-z]+")  # 2026, 4.50, 2nd, 30-day
_CODE_MARK = re.compile(r"[\d_]|[a-z][A-Z][a-z]")  # ERR-4020, max_tokens, retryPolicy
_COMMON = """a about an and are as at be but by can do does for from had has have how i if in is it
    its me my of on or our s so t that the their there they this to was we were what when where
    which who why will with you your"""
STOP_WORDS = frozenset(_COMMON.split())


def words_of(text: str) -> list[str]:
    """Split text into words, without case or accents. Unspaced scripts give pairs of letters."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    words: list[str] = []
    for run, word in _WORD.findall(unicodedata.normalize("NFC", plain)):
        if run:
            words += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
        else:
            words.append(word[:_MAX_WORD])
    return words


def query_words(text: str) -> list[str]:
    words = [*dict.fromkeys(words_of(text))]
    return ([word for word in words if word not in STOP_WORDS] or words)[:MAX_QUERY_WORDS]


def index_words(text: str, language: str) -> list[str]:
    """Return the words as written, then each stem that differs, then each code in one piece."""
    words = words_of(text)
    for word in _accented_words(text):
        words += _other_forms(word, language)
    return words + _joined_codes(text)


def query_stems(text: str, language: str) -> list[str]:
    words = [*dict.fromkeys(_accented_words(text))]
    telling = [word for word in words if word not in STOP_WORDS] or words
    stems = [stem for word in telling[:MAX_QUERY_WORDS] for stem in _stems(word, language)]
    return [*dict.fromkeys(_joined_codes(text) + stems)][:MAX_QUERY_WORDS]


def tokens_of(text: str) -> list[re.Match[str]]:
    """Find the words with their capitals, keeping together those that are joined by a sign."""
    return list(_TOKEN.finditer(unicodedata.normalize("NFKC", text)))


def is_code(token: str) -> bool:
    return bool(_CODE_MARK.search(token)) and not _QUANTITY.fullmatch(token)


def codes_of(text: str) -> list[tuple[str, ...]]:
    """Return each code as its words: `AB-129` gives `("ab", "129")`."""
    return [tuple(words_of(token[0])) for token in tokens_of(text) if is_code(token[0])]


def joined(code: tuple[str, ...]) -> str:
    return "".join(code)[:_MAX_WORD]


def check_language(language: str) -> None:
    if language in (DEFAULT_LANGUAGE, NO_STEMS):
        return
    import snowballstemmer  # type: ignore[import-untyped]

    known = sorted(snowballstemmer.algorithms())
    if language not in known:
        raise ConfigError(
            f"There is no stemmer for {language!r}. The language is {NO_STEMS!r} or one of: "
            f"{', '.join(known)}."
        )


def _joined_codes(text: str) -> list[str]:
    return [joined(code) for code in codes_of(text) if len(code) > 1]


def _accented_words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).casefold()
    return [found[0] for found in _WORD.finditer(plain)]


@lru_cache(maxsize=2**16)
def _other_forms(word: str, language: str) -> tuple[str, ...]:
    written = set(words_of(word))
    return tuple(stem for stem in _stems(word, language) if stem not in written)


def _stems(word: str, language: str) -> list[str]:
    bare = words_of(word)
    if language == NO_STEMS or len(bare) != 1 or len(word) > _MAX_WORD or _DIGIT.search(word):
        return bare
    import snowballstemmer  # here, since it loads every language

    stemmer = snowballstemmer.stemmer(language)  # never shared: it is not safe in threads
    # A stemmer needs the accents to see an ending, and a person may type the word without them.
    stems = stemmer.stemWords(list(dict.fromkeys([word, *bare])))
    return [*dict.fromkeys(words_of(" ".join(stems)))] or bare
