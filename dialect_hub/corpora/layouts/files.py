"""What layouts share: listing folders, and reading a table that lies in one."""

import os
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from dialect_hub.corpora.archives import unpack
from dialect_hub.corpora.columns import known_keys
from dialect_hub.corpora.paths import exists, locate, spread_sample
from dialect_hub.corpora.schema import ReadOptions, split_name, standardize
from dialect_hub.corpora.tables import read_table
from dialect_hub.errors import DialectHubError, quoted


def _visible(name: str) -> bool:
    return not name.startswith((".", "~$", "__MACOSX"))


def entries(folder: Path) -> list[Path]:
    """A folder's entries, without hidden files and the leftovers of Office and macOS."""
    return sorted(path for path in folder.iterdir() if _visible(path.name))


def walk(folder: Path) -> Iterator[str]:
    """Every visible file below a folder, as a relative path with forward slashes."""
    for parent, folders, files in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent) + os.sep
        folders[:] = sorted(
            name
            for name in filter(_visible, folders)
            if not real.startswith(os.path.realpath(os.path.join(parent, name)) + os.sep)
        )
        prefix = "".join(part + "/" for part in Path(parent).relative_to(folder).parts)
        yield from (prefix + name for name in sorted(filter(_visible, files)))


def table_rows(path: Path, options: ReadOptions, roots: Sequence[Path] = ()) -> pd.DataFrame:
    """A table file as standard rows. Its audio is under ``roots``, or near the table."""
    rows = read_table(path, known_keys(options.columns))
    rows = standardize(rows, str(path), [*roots, path.parent], options.columns)
    if "audio" in rows and not exists(spread_sample(rows["audio"])).any():
        rows["audio"] = _find_nearby(rows["audio"], path.parent)
    return rows


def split_table_rows(path: Path, options: ReadOptions, roots: Sequence[Path]) -> pd.DataFrame:
    """The same for a table whose name may begin with its split, such as ``train_all.tsv``."""
    rows, split = table_rows(path, options, roots), split_name(path.stem.partition("_")[0])
    return rows.assign(split=split) if split else rows


def _find_nearby(paths: "pd.Series[str]", folder: Path) -> "pd.Series[str]":
    """Point lost paths into a subfolder, if just one holds such files, or else into archives."""
    names = paths.str.removeprefix(os.path.join(os.path.abspath(folder), ""))
    tried = spread_sample(names)
    homes = [
        home for home in entries(folder) if home.is_dir() and exists(locate(tried, [home])).any()
    ]
    if len(homes) == 1:
        return locate(names, [folder, *homes])
    archives = [path for path in entries(folder) if _holds(path, tried)]
    return locate(names, [folder, *map(unpack, archives)]) if archives else paths


def _holds(archive: Path, names: "pd.Series[str]") -> bool:
    """Whether a file is a zip archive with any of these names in it."""
    if archive.suffix.lower() != ".zip" or not zipfile.is_zipfile(archive):
        return False
    with zipfile.ZipFile(archive) as file:
        return bool(names.str.replace(os.sep, "/").isin(file.namelist()).any())


def require_files(folder: Path, names: Sequence[str], corpus: str) -> list[Path]:
    """The tables that a corpus ships with."""
    if missing := [name for name in names if not (folder / name).is_file()]:
        raise DialectHubError(
            f"{folder} looks like {corpus}, but lacks {quoted(missing)}. "
            "Complete the download, or give the paths of the tables to read."
        )
    return [folder / name for name in names]
