"""Common Voice: one language's folder, of scripted or of spontaneous speech."""

from pathlib import Path

import pandas as pd

from dialect_hub.corpora.accents import with_stated_accents
from dialect_hub.corpora.columns import known_keys
from dialect_hub.corpora.schema import ReadOptions, recode, split_name, standardize
from dialect_hub.corpora.tables.delimited import read_delimited
from dialect_hub.errors import DialectHubError

NAME = "Common Voice"
CREDIT = "Mozilla Common Voice"
LICENSE = "cc0-1.0"
_SPLIT_TABLES = ("train.tsv", "dev.tsv", "test.tsv")
_SPONTANEOUS = "ss-corpus-*.tsv"


def matches(folder: Path) -> bool:
    for name in (*_SPLIT_TABLES, "validated.tsv"):
        if (folder / name).is_file():
            with (folder / name).open("rb") as file:
                header = file.readline(2000)
            return header.startswith(b"client_id\tpath\t") and b"\taccent" in header
    return any(folder.glob(_SPONTANEOUS))


def read(folder: Path, options: ReadOptions) -> pd.DataFrame:
    """validated.tsv holds the splits' clips and more. It is read when named, or when alone."""
    tables = [folder / name for name in _SPLIT_TABLES if (folder / name).exists()]
    tables = tables or sorted(folder.glob(_SPONTANEOUS))
    return _read(folder, tables or [folder / "validated.tsv"], options)


def read_table(folder: Path, path: Path, options: ReadOptions) -> pd.DataFrame:
    return _read(folder, [path], options)


def _read(folder: Path, tables: list[Path], options: ReadOptions) -> pd.DataFrame:
    parts = []
    for path in tables:
        spontaneous = path.match(_SPONTANEOUS)
        table = read_delimited(path, known_keys(options.columns), quoting=spontaneous)
        if spontaneous:
            table = _like_scripted(table, options)
        roots = [folder / "audios", folder / "clips"] if spontaneous else [folder / "clips"]
        part = standardize(table, str(path), roots, options.columns)
        parts.append(part.assign(split=split) if (split := split_name(path.stem)) else part)
    rows = with_stated_accents(pd.concat(parts), options)
    if "dialect" not in rows:
        raise DialectHubError(
            f"No speaker in {folder} states an accent or a variant. "
            "Take the label from another column: --column dialect=NAME."
        )
    return rows


def _like_scripted(table: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """Transcriptions are in ordinary spelling, and only some clips may have a split."""
    if "transcription" not in options.columns.values():
        table = table.rename(columns={"transcription": "sentence"})
    if "split" in table and recode(table["split"], split_name).isna().any():
        table = table.rename(columns={"split": "original_split"})
    return table
