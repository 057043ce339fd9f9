"""Finding the words of running text and of CoNLL-U."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence

from dialect_hub.errors import DialectHubError
from dialect_hub.stress.diacritics import COMBINING, SOFT_HYPHEN
from dialect_hub.stress.language import Language

MAX_TEXT_CHARACTERS = 256 << 20
_CHUNK_SIZE = 1 << 20
_ADDRESS = re.compile(r"://|www\.|\w@\w")
_CONLLU_ID = r"\d+(?:[-.]\d+)?"


def check_size(size: int, source: object = "The text") -> None:
    """Refuse a text that is past the limit."""
    if size > MAX_TEXT_CHARACTERS:
        raise DialectHubError(f"{source} is larger than 256 MiB. Mark it in parts.")


def is_decomposed(text: str) -> bool:
    """Whether a text writes its accents as characters of their own."""
    return unicodedata.is_normalized("NFD", text) and not unicodedata.is_normalized("NFC", text)


def is_conllu(text: str) -> bool:
    """Whether the first line that is not a comment begins like a word of CoNLL-U."""
    first = re.search(r"^\ufeff?+(?!#)[^\S\n]*+\S.*", text, re.MULTILINE)
    return bool(first and re.match(rf"\ufeff?{_CONLLU_ID}(\t[^\t]*){{5}}", first[0]))


def chunks(text: str) -> Iterator[str]:
    """A long text in parts that end at white space, so that few words are in memory at once."""
    start, space = 0, re.compile(r"\s")
    while start < len(text):
        found = space.search(text, start + _CHUNK_SIZE)
        yield text[start : (start := found.end() if found else len(text))]


def split_words(text: str, language: Language) -> list[str]:
    """Cut a text so that its words stand at the odd places. Addresses hold no words."""
    letter = f"[\\w{COMBINING}]"
    word = re.compile(f"({letter}++(?:[{SOFT_HYPHEN}{re.escape(language.joiners)}]{letter}++)*+)")
    if not _ADDRESS.search(text):
        return word.split(text)
    parts = [""]
    between: list[str] = []
    for run in re.split(r"(\s+)", text):
        first, *rest = [run] if _ADDRESS.search(run) else word.split(run)
        between.append(first)
        if rest:
            parts[-1:] = ["".join(between), *rest]
            between = [rest[-1]]
    parts[-1] = "".join(between)
    return parts


def rewrite_conllu(
    text: str, rewrite: Callable[[Sequence[str], Sequence[str]], list[str]], source: object
) -> str:
    """Replace each FORM by what ``rewrite`` makes of the forms and their tags."""
    lines, number = text.split("\n"), re.compile(f"\ufeff?{_CONLLU_ID}")
    places, forms, tags = [], [], []
    for place, line in enumerate(lines):
        cells = line.split("\t")
        if len(cells) == 10 and number.fullmatch(cells[0]):
            if "Abbr=Yes" in cells[5].split("|"):
                continue
            places.append(place)
            forms.append(cells[1])
            tags.append(f"{cells[4]} {cells[5]} {cells[3]}")  # FEATS and UPOS override XPOS
        elif line.lstrip("\ufeff").strip()[:1] not in ("", "#"):
            raise DialectHubError(
                f"Line {place + 1} of {source} is not CoNLL-U, which has a number and nine more "
                "cells, separated by tabs. Correct the line, or mark the input as running text."
            )
    for place, form, marked in zip(places, forms, rewrite(forms, tags), strict=True):
        if marked != form:
            lines[place] = lines[place].replace(f"\t{form}\t", f"\t{marked}\t", 1)
    return "\n".join(lines)
