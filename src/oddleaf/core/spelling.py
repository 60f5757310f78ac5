"""How a name is spelled: in Unicode, and in Newick."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

_NEEDS_QUOTES = re.compile(r"""[\s\x00-\x1f\ufeff()\[\]{}'":;,=\\]|^#""")
_WORD = re.compile(r"""'(?:[^']|'')++'|"(?:[^"]|"")++"|[^'"(),:;\[\0- ][^(),:;\[\0\r\n]*+""")


class Spelled(str):
    """A name that its tree file spelled otherwise than `newick_word` would.

    Programs disagree on what quotes and underscores mean, so only the same spelling is the same tip
    to all of them. Being part of the name, the spelling follows it through every fit and edit.
    """

    __slots__ = ("word",)
    word: str

    def __str__(self) -> str:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return spelled_as, (self.word,)


def composed(name: str) -> str:
    """The one of Unicode's equivalent spellings that oddleaf holds: é as one character (NFC)."""
    return name if unicodedata.is_normalized("NFC", name) else unicodedata.normalize("NFC", name)


def _in_quotes(text: str, quote: str = "'") -> str:
    """The text between quotes, with any such quote inside it doubled."""
    return quote + text.replace(quote, 2 * quote) + quote


def newick_word(name: str) -> str:
    """A name as it is written: as it was read, or else in quotes only if Newick needs them."""
    if isinstance(name, Spelled):
        return name.word
    return _in_quotes(name) if _NEEDS_QUOTES.search(name) else name


def are_plain(texts: Sequence[str]) -> bool:
    """A quick test that each of many bare words is its own name, with nothing to remember."""
    joined = "".join(texts)
    return composed(joined) is joined and not ("#" in joined or _NEEDS_QUOTES.search(joined))


def is_word(text: str) -> bool:
    """Whether the text is one name in Newick."""
    return _WORD.fullmatch(text) is not None


def spelled_as(word: str) -> str:
    """The name that a word of Newick or NEXUS stands for, which will be written as that word."""
    quote = word[0]
    is_quoted = quote in "'\"" and len(word) > 1 and word[-1] == quote
    if is_quoted:
        return spelled(word[1:-1].replace(2 * quote, quote), quote)
    # NEXUS allows some bare words that Newick does not.
    return spelled(word, "") if is_word(word) else composed(word)


def spelled(text: str, quote: str) -> str:
    """The name that was read as this text, between these quotes or bare, and is written so."""
    name = composed(text)
    if not quote and ("'" in text or '"' in text):  # bare, other readers would pair the quotes
        quote = "'"
    if not name or (name is text and quote == ("'" if _NEEDS_QUOTES.search(name) else "")):
        return name
    result = Spelled(name)
    result.word = _in_quotes(text, quote) if quote else text
    return result
