"""SDS-200: Swiss German from about 4,000 volunteers, with postal codes but no regions."""

from pathlib import Path

import pandas as pd

from dialect_hub.corpora.layouts.files import require_files, split_table_rows
from dialect_hub.corpora.schema import ReadOptions

NAME = "SDS-200"
CREDIT = NAME


def matches(folder: Path) -> bool:
    patterns = ("export_20*_clips*", f"export_20{'[0-9]' * 6}.tsv", "splits/train_clean.tsv")
    return any(any(folder.glob(pattern)) for pattern in patterns)


def read(folder: Path, options: ReadOptions) -> pd.DataFrame:
    """The export lists every clip. The corpus's own splits are read only where it is absent."""
    tables = sorted(folder.glob("export_20*.tsv"))[-1:] or require_files(
        folder, ["splits/train.tsv", "splits/valid.tsv", "splits/test.tsv"], NAME
    )
    return pd.concat(read_table(folder, path, options) for path in tables)


def read_table(folder: Path, path: Path, options: ReadOptions) -> pd.DataFrame:
    rows = split_table_rows(path, options, [*sorted(folder.glob("export_*_clips*/")), folder])
    if "age" in rows:
        rows["age"] = rows["age"].replace("fourties", "forties")
    if "clip_is_valid" in rows:  # empty means too few votes, and such a clip stays
        invalid = rows["clip_is_valid"].str.lower() == "false"
        rows = options.drop_log.drop(rows, invalid, "clip voted invalid")
    return rows
