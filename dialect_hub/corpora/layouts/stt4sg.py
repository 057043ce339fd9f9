"""STT4SG-350: Swiss German in seven regions, with postal codes."""

from pathlib import Path

import pandas as pd

from dialect_hub.corpora.layouts.files import require_files, split_table_rows
from dialect_hub.corpora.schema import ReadOptions

NAME = "STT4SG-350"
CREDIT = "STT4SG-350 (ZHAW, FHNW and the University of Zurich)"
LICENSE = "non-commercial, no redistribution"


def matches(folder: Path) -> bool:
    return any(folder.glob("clips__t*/")) or (folder / "train_balanced.tsv").exists()


def read(folder: Path, options: ReadOptions) -> pd.DataFrame:
    """train_balanced.tsv is a subset of train_all.tsv, which is read only when named."""
    tables = require_files(folder, ["train_balanced.tsv", "valid.tsv", "test.tsv"], NAME)
    return pd.concat(read_table(folder, path, options) for path in tables)


def read_table(folder: Path, path: Path, options: ReadOptions) -> pd.DataFrame:
    return split_table_rows(path, options, [*sorted(folder.glob("clips__t*/")), folder])
