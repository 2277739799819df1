"""The codes and names in a query, and the passages that hold them exactly.

An embedding barely tells ERR-4020 from ERR-4021, and BM25 sees only their parts.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import attrs

from koog_rag._documents import Document
from koog_rag._words import STOP_WORDS, codes_of, is_code, joined, tokens_of, words_of

Term: TypeAlias = tuple[str, ...]

_MAX_TERMS = 16
_MAX_NAME_HOLDERS = 20  # a name in more passages, such as the company's own, tells nothing
_IN_HEADING = 3
_WHOLE = 2
_IN_PART = 1  # AB-129 in AB-129-127, or with other separators


@attrs.frozen
class ExactTerms:
    codes: Sequence[Term]
    names: Sequence[Term]

    @classmethod
    def of(cls, query: str) -> ExactTerms:
        codes = [*dict.fromkeys(codes_of(query))]
        names = [*dict.fromkeys(_names_in(query))]
        return cls(codes[:_MAX_TERMS], names[:_MAX_TERMS])

    def queries(self) -> list[str]:
        """What to search for, so that the rest of the question cannot crowd the holders out."""
        whole = " ".join(joined(code) for code in self.codes)
        parts = " ".join(word for term in (*self.codes, *self.names) for word in term)
        return [query for query in dict.fromkeys([whole, parts]) if query]

    def levels(self, documents: Iterable[Document]) -> dict[str, int]:
        """Rank the documents that hold a term, from 1 up. Codes come first, and rarer terms."""
        if not self.codes and not self.names:
            return {}
        passages = {each.id: _Passage.of(each) for each in documents}
        by_code = _credit(self.codes, passages, most_holders=len(passages))
        by_name = _credit(self.names, passages, most_holders=_MAX_NAME_HOLDERS)
        credits = {id: (by_code[id], by_name[id]) for id in passages if by_code[id] or by_name[id]}
        order = sorted(set(credits.values()))
        return {id: order.index(credit) + 1 for id, credit in credits.items()}


@attrs.frozen
class _Passage:
    words: str
    codes: set[Term]
    joined_codes: set[str]
    heading_codes: set[Term]

    @classmethod
    def of(cls, document: Document) -> _Passage:
        heading = str(document.metadata.get("heading") or "")
        text = f"{heading}\n{document.text}"
        codes = set(codes_of(text))
        return cls(_spaced(words_of(text)), codes, set(map(joined, codes)), set(codes_of(heading)))

    def holds(self, term: Term) -> int:
        if term in self.heading_codes:
            return _IN_HEADING
        if term in self.codes:
            return _WHOLE
        if _spaced(term) in self.words or joined(term) in self.joined_codes:
            return _IN_PART
        return 0


def _credit(
    terms: Sequence[Term], passages: dict[str, _Passage], *, most_holders: int
) -> dict[str, float]:
    credit = dict.fromkeys(passages, 0.0)
    for term in terms:
        strengths = {id: passage.holds(term) for id, passage in passages.items()}
        holders = [id for id, strength in strengths.items() if strength]
        if len(holders) <= most_holders:
            for id in holders:
                credit[id] += strengths[id] / len(holders)
    return credit


def _names_in(query: str) -> list[Term]:
    """Return the long numbers, the words with a capital inside a sentence, and pairs of those."""
    names: list[Term] = []
    previous: Term = ()
    previous_end = 0
    for token in tokens_of(query):
        text = token[0]
        term = tuple(words_of(text))
        gap = token.string[previous_end : token.start()]
        starts_sentence = not previous_end or any(mark in gap for mark in ".!?\n")
        previous_end = token.end()
        is_number = text[0].isdigit() and len(text) > 2
        if is_code(text) or text.lower() in STOP_WORDS or not (text[0].isupper() or is_number):
            previous = ()
            continue
        if not (starts_sentence and text.istitle()):
            names.append(term)
        if previous and gap.isspace():
            names.append(previous + term)
        previous = term
    return names


def _spaced(words: Iterable[str]) -> str:
    return f" {' '.join(words)} "
