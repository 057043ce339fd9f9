"""Table files as people save them: CSV, TSV, xlsx, JSON Lines and Parquet.

Every reader returns a frame whose index is the row number that the user sees in the file.
"""

from pathlib import Path

import pandas as pd

from dialect_hub.corpora.tables.arrow import read_parquet
from dialect_hub.corpora.tables.delimited import read_delimited
from dialect_hub.corpora.tables.json_lines import read_json_lines
from dialect_hub.corpora.tables.workbook import read_workbook
from dialect_hub.errors import DialectHubError

DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
TABLE_SUFFIXES = (*DELIMITED_SUFFIXES, ".xlsx", ".xls", ".ods", ".jsonl", ".ndjson", ".parquet")


def read_table(path: Path, known: frozenset[str]) -> pd.DataFrame:
    """Read a table. Its header is the row with the most names that are in ``known``."""
    suffix = path.suffix.lower()
    if suffix not in TABLE_SUFFIXES:
        raise DialectHubError(
            f"{path} is not a table. "
            f"Give a folder, or a file ending in {', '.join(TABLE_SUFFIXES)}."
        )
    if suffix == ".parquet":
        return read_parquet(path)
    if suffix in (".jsonl", ".ndjson"):
        return read_json_lines(path)
    return (
        read_delimited(path, known) if suffix in DELIMITED_SUFFIXES else read_workbook(path, known)
    )
