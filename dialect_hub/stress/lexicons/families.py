"""Lemma families: the rows that must not be divided between training and testing."""

import re

import numpy as np
import pandas as pd

from dialect_hub.corpora.speakers import connected_groups
from dialect_hub.stress import morphs
from dialect_hub.stress.language import Language
from dialect_hub.stress.words import Ints, Words


def assign_families(rows: pd.DataFrame, language: Language) -> Ints:
    """Lemmas are related if the language's rules reduce them to one stem, or if they share a form.

    A row without a lemma goes by its form less the ending.
    """
    codes, distinct = pd.factorize(rows["lemma"])
    stems = distinct.tolist()
    for pattern, replacement in language.family_rules:
        rule = re.compile(pattern)
        stems = [rule.sub(replacement, stem) for stem in stems]
    keys = np.array(stems, object)[codes]
    if len(lacking := np.flatnonzero(rows["lemma"] == "")):
        words = Words(rows["form"].iloc[lacking].tolist(), language)
        lengths = morphs.segment(words)[-2] - words.starts
        keys[lacking] = [form[:length] for form, length in zip(words.forms, lengths, strict=True)]
    families = connected_groups(rows.assign(stem=keys), ["stem", "form"])
    return pd.factorize(families)[0].astype(np.int64)
