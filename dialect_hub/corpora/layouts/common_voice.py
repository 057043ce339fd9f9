"""Common Voice: one language's folder. Speakers state their own accent or variant."""

import logging
import re
from pathlib import Path

import pandas as pd

from dialect_hub.corpora.columns import known_keys
from dialect_hub.corpora.schema import Reading, recode, split_name, standardize
from dialect_hub.corpora.tables.delimited import read_delimited
from dialect_hub.errors import DialectHubError

log = logging.getLogger(__name__)

NAME = "Common Voice"
CREDIT = "Mozilla Common Voice"
LICENSE = "cc0-1.0"
_SPLIT_TABLES = ("train.tsv", "dev.tsv", "test.tsv")
_LABELS = ("accents", "accent", "variant")


def matches(folder: Path) -> bool:
    for name in (*_SPLIT_TABLES, "validated.tsv"):
        if (folder / name).is_file():
            with (folder / name).open("rb") as file:
                header = file.readline(2000)
            return header.startswith(b"client_id\tpath\t") and b"\taccent" in header
    return False


def read(folder: Path, reading: Reading) -> pd.DataFrame:
    """validated.tsv holds the splits' clips and more. It is read when named, or when alone."""
    tables = [folder / name for name in _SPLIT_TABLES if (folder / name).exists()]
    return _read(folder, tables or [folder / "validated.tsv"], reading)


def read_table(folder: Path, path: Path, reading: Reading) -> pd.DataFrame:
    return _read(folder, [path], reading)


def _read(folder: Path, tables: list[Path], reading: Reading) -> pd.DataFrame:
    parts = []
    for path in tables:
        table = read_delimited(path, known_keys(reading.columns), quoting=False)
        part = standardize(table, str(path), [folder / "clips"], reading.columns)
        parts.append(part.assign(split=split) if (split := split_name(path.stem)) else part)
    rows = pd.concat(parts)
    if "dialect" not in rows:
        filled = rows[rows.columns.intersection(list(_LABELS))].count()
        if not filled.any():
            raise DialectHubError(f"No speaker in {folder} states an accent or a variant.")
        log.info(
            "Taking the dialect from '%s'; --column dialect=... takes another.", filled.idxmax()
        )
        rows["dialect"] = rows[filled.idxmax()]
    # Commas and bars join several accents, but a comma in parentheses belongs to one name.
    several = recode(rows["dialect"], lambda name: re.sub(r"\([^()]*\)", "", name).strip(" ,|"))
    rows = reading.drop(rows, several.str.contains("[,|]"), "speaker states several accents")
    if (rows["dialect"] == "Schweizerdeutsch").any():
        log.warning("Common Voice's accent Schweizerdeutsch is Swiss Standard German, not dialect.")
    return rows
