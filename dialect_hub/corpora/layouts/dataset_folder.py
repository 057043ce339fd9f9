"""A folder that ``prepare`` or ``transcribe`` wrote."""

from pathlib import Path

import pandas as pd

from dialect_hub.corpora.schema import ReadOptions, standardize
from dialect_hub.corpora.store import read_manifest, stored_files
from dialect_hub.corpora.tables.arrow import read_parquet

NAME = "a dialect-hub dataset"


def matches(folder: Path) -> bool:
    return read_manifest(folder) is not None


def read(folder: Path, options: ReadOptions) -> pd.DataFrame:
    files = stored_files(folder)
    parts = [read_parquet(path).assign(split=split) for split, path in files.items()]
    rows = pd.concat(parts, ignore_index=True)
    if list(files) == ["train"]:
        del rows["split"]
    return standardize(rows, str(folder), [folder], options.columns) if options.columns else rows
