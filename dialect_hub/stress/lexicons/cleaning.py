"""From a source's rows to checked ones: single words whose marks can be learned from."""

import logging
from collections import Counter

import numpy as np
import pandas as pd

from dialect_hub.errors import DialectHubError, quoted
from dialect_hub.stress.diacritics import insert_marks, strip_marks
from dialect_hub.stress.language import Language
from dialect_hub.stress.tags import parse_tag
from dialect_hub.stress.words import MAX_LETTERS, MAX_SYLLABLES, Mask, Words

log = logging.getLogger(__name__)

_MAX_TONEMIC_SHARE = 0.05
_MIN_UNMARKED_SHARE = 0.8


def clean(
    table: pd.DataFrame, language: Language, source: object
) -> tuple[pd.DataFrame, Counter[str]]:
    """The usable rows, with ``form`` and ``pattern`` added, and the others' count by reason."""
    table = table.apply(lambda column: column.str.replace(r"\s+", " ", regex=True).str.strip())
    words, kinds = strip_marks(table["accented"].tolist(), language)
    plain, given = pd.Series(words.forms, table.index, "str"), _plain(table["form"], language)
    patterns = words.patterns(kinds[words.at])
    misplaced = words.any_letter(kinds * ~words.is_nucleus)
    signs = [sign for sign in words.alphabet if language.is_non_letter(sign) and sign != " "]
    faults = {
        "no accented form": plain == "",
        "more than one word (a space or '-')": plain.str.contains("[ -]"),
        "marks of another system": _other_system(words, table.index, source),
        f"a character that is no letter ({quoted(signs)})": words.have_non_letters,
        f"over {MAX_LETTERS} letters or {MAX_SYLLABLES} syllables": words.too_long,
        "a mark on a letter that is no syllable's nucleus": misplaced,
        "the accented form spells another word": (given != "") & (given != plain),
        "no syllable": words.counts == 0,
        "no stress mark": (patterns == 0) & ~_needs_no_mark(words, patterns == 0),
    }
    lemmas = _plain(table["lemma"], language)
    rows = table.assign(lemma=lemmas.mask(lemmas == "=", plain), form=plain, pattern=patterns)
    faults["a repeat of an earlier row"] = rows.duplicated(["lemma", "form", "pattern", "tags"])
    kept, left_out = np.ones(len(rows), bool), Counter[str]()
    for reason, faulty in faults.items():
        if len(found := np.flatnonzero(kept & np.asarray(faulty))):
            kept[found], left_out[reason] = False, len(found)
            first = rows.index[found[0]], rows["accented"].iloc[found[0]]
            log.warning(
                "Left out, %s: %s (first, row %s: %.70r).", reason, f"{len(found):,}", *first
            )
    rows = rows[kept].reset_index(drop=True)
    words = words[np.flatnonzero(kept)]
    rows["accented"] = insert_marks(words.forms, words, patterns[kept])
    if unknown := [tag for tag in rows["tags"].unique() if tag and not parse_tag(tag)]:
        log.warning("Words with a tag that we do not know count as untagged: %s.", quoted(unknown))
    return rows, left_out


def _plain(column: "pd.Series[str]", language: Language) -> "pd.Series[str]":
    codes, distinct = pd.factorize(column)
    forms = pd.array(list(strip_marks(distinct.tolist(), language)[0].forms), "str")
    return pd.Series(forms.take(codes), column.index)


def _needs_no_mark(words: Words, unmarked: Mask) -> Mask:
    """Clitics, words with ё, and one-syllable words in a lexicon that hardly marks any."""
    clitic = words.are_clitics
    short = (words.counts == 1) & ~clitic
    convention = (short & unmarked).sum() >= _MIN_UNMARKED_SHARE * short.sum()
    return clitic | words.inherently_stressed | (short & convention)


def _other_system(words: Words, numbers: "pd.Index[int]", source: object) -> Mask:
    """Rows with tonemic marks. If they are many, the acutes of the other rows are tonemic too."""
    found = words.have_other_marks
    if found.sum() > _MAX_TONEMIC_SHARE * len(found):
        raise DialectHubError(
            f"{found.sum():,} rows of {source} have tonemic marks, from row "
            f"{numbers[found][0]} on. In that system é and ó are other vowels. "
            "Give a lexicon with dynamic marks, or a language file that lists these marks."
        )
    return found
