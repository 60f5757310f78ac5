"""The trees in a NEXUS file."""

import re
from collections.abc import Iterator

from oddleaf.core.tree import Tree
from oddleaf.errors import InputError
from oddleaf.formats.newick import Text, parse_newick
from oddleaf.formats.scan import scan_nexus

_KEYWORD = re.compile(rb"\s*(?:#nexus\s*)?(\w*)", re.IGNORECASE)
_WORD = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|,|[^\s,]+""")


def parse_nexus(text: Text) -> Iterator[Tree]:
    """Every tree of every TREES block, its tips named through TRANSLATE or TAXLABELS."""
    commands, bare, fault, offset = scan_nexus(text.data)
    if fault:
        raise InputError(fault, text.where(offset))
    block, taxa, translate = b"", dict[str, str](), dict[str, str]()
    for start, equals, end in commands.tolist():
        found = _KEYWORD.match(bare, start, end)
        keyword, rest = (found[1].lower(), found.end()) if found else (b"", start)
        if keyword == b"begin":
            block, translate = bare[rest:end].strip().lower(), {}
        elif keyword == b"taxlabels":
            labels = (_unquote(word) for word in _words(bare[rest:end]) if word != ",")
            taxa = {str(number): label for number, label in enumerate(labels, 1)}
        elif block == b"trees" and keyword == b"translate":
            translate = _translation(_words(bare[rest:end]), text, rest)
        elif block == b"trees" and keyword in (b"tree", b"utree"):
            if equals < 0:
                raise InputError("a TREE command has no =; it may be cut off", text.where(rest))
            file, line = text.where(equals)
            body = Text(text.data[equals + 1 : end + 1], file or "", line or 1)
            trees = list(parse_newick(body, translate or taxa))
            if not trees:
                raise InputError("a TREE command holds no tree; it may be cut off", body.where(0))
            yield from trees


def _words(data: bytes) -> list[str]:
    return _WORD.findall(data.decode())


def _unquote(word: str) -> str:
    quote = word[0]
    is_quoted = quote in "'\"" and len(word) > 1 and word[-1] == quote
    return word[1:-1].replace(2 * quote, quote) if is_quoted else word


def _translation(words: list[str], text: Text, offset: int) -> dict[str, str]:
    table, entry = dict[str, str](), list[str]()
    for word in [*words, ","]:
        if word != ",":
            entry.append(_unquote(word))
        elif entry:
            if len(entry) != 2 or entry[0] in table:
                cause = f"the TRANSLATE entry for {entry[0]!r} is not one new key and one name"
                raise InputError(f"{cause}; check its commas and quotes", text.where(offset))
            table[entry[0]], entry = entry[1], []
    return table
