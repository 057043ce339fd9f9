"""Lexicons that write stress as a separate character, or divide morphemes with a slash."""

import logging
import re
import unicodedata

import pandas as pd

from dialect_hub.errors import DialectHubError
from dialect_hub.stress.language import Language

log = logging.getLogger(__name__)

STRESS_SIGNS = "'`+´’ʼˈ"
_GRAVE = "\u0300"
_MIN_MARKED_SHARE, _MIN_ADJACENT_SHARE = 0.3, 0.95
_SAMPLE_SIZE = 5000


def normalize_notation(table: pd.DataFrame, language: Language, source: object) -> pd.DataFrame:
    """Rewrite the word columns with combining stress marks and without morpheme boundaries."""
    sample = table["accented"].iloc[:: len(table) // _SAMPLE_SIZE + 1].str.normalize("NFC")
    rules = _sign_rules(sample.tolist(), language, source)
    table = table.copy()
    for name in ("lemma", "accented"):
        for pattern, replacement in rules:
            table[name] = table[name].str.normalize("NFC")
            table[name] = table[name].str.replace(pattern, replacement, regex=True)
    for name in ("lemma", "form", "accented"):
        divided = table[name].str.contains("/", regex=False)
        table.loc[divided, name] = [_join_morphemes(w, language) for w in table[name][divided]]
    return table


def _sign_rules(words: list[str], language: Language, source: object) -> list[tuple[str, str]]:
    """Substitutions that turn the lexicon's stress sign, if it has one, into the first mark."""
    sign = max(STRESS_SIGNS, key=lambda sign: sum(sign in word for word in words))
    signed = [word for word in words if sign in word]
    accented = sum(_has_mark(word, language) for word in words)
    if len(signed) <= max(accented, _MIN_MARKED_SHARE * len(words)):
        return []
    letters = language.nuclei + language.vowels_if_marked
    nucleus = f"([{re.escape(letters + letters.upper())}])"
    sides = {"after": nucleus + "{}", "before": "{}" + nucleus}
    counts = {
        side: sum(bool(re.search(pattern.format(re.escape(sign)), word)) for word in signed)
        for side, pattern in sides.items()
    }
    other, side = sorted(counts, key=counts.__getitem__)
    if counts[side] < _MIN_ADJACENT_SHARE * len(signed) or counts[side] == counts[other]:
        raise DialectHubError(
            f"{source} seems to mark stress with {sign!r}, as in {signed[0]!r}, but it is not "
            "clear on which vowel. Put it directly after the stressed vowel in every word."
        )
    log.info("Reading %r as a stress mark that stands %s its vowel.", sign, side)
    marks = {"`": _GRAVE} if _GRAVE in language.marks else {}  # secondary, beside another sign
    marks[sign] = language.marks[0]
    return [(sides[side].format(re.escape(sign)), rf"\1{mark}") for sign, mark in marks.items()]


def _join_morphemes(word: str, language: Language) -> str:
    """If every part is stressed, the parts are variants (vôda/vodá) and must not be joined."""
    parts = word.split("/")
    return word if all(_has_mark(part, language) for part in parts) else "".join(parts)


def _has_mark(word: str, language: Language) -> bool:
    return not set(language.marks).isdisjoint(unicodedata.normalize("NFD", word))
