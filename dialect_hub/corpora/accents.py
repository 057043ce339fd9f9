"""Dialects from the accents that speakers state, as in Common Voice and sheets made from it."""

import logging
import re

import pandas as pd

from dialect_hub.corpora.columns import column_key
from dialect_hub.corpora.schema import ReadOptions, recode, strings

log = logging.getLogger(__name__)

ACCENT_COLUMNS = ("accents", "accent")


def with_stated_accents(rows: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """Take a missing dialect from the accent or the variant, whichever more rows have."""
    if "dialect" not in rows:
        stated = {
            name: strings(rows[name]).str.strip().str.normalize("NFC").replace("", None)
            for name in rows.columns
            if column_key(name) in (*ACCENT_COLUMNS, "variant")
        }
        name = max(stated, key=lambda name: stated[name].count(), default="")
        if not name or stated[name].isna().all():
            return rows
        log.info("Taking the dialect from '%s'; --column dialect=... takes another.", name)
        rows = rows.assign(dialect=stated[name])
    # A bar or a bare comma joins accents. Within one name, a comma is followed by a space.
    names = recode(rows["dialect"], lambda name: re.sub(r"\([^()]*\)", "", name).strip(" ,|"))
    several = names.str.contains(r"\||,\S")
    rows = options.drop_log.drop(rows, several, "speaker states several accents")
    if (rows["dialect"] == "Schweizerdeutsch").any():
        log.warning("Common Voice's accent Schweizerdeutsch is Swiss Standard German, not dialect.")
    return rows
