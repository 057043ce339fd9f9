"""Lexicons as tables: UniMorph, MULTEXT-East and word lists, with or without a header."""

import csv
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from dialect_hub.corpora.columns import column_key
from dialect_hub.corpora.tables import DELIMITED_SUFFIXES, TABLE_SUFFIXES, read_table
from dialect_hub.errors import DialectHubError, quoted
from dialect_hub.storage.files import read_lines
from dialect_hub.stress.lexicons.notation import STRESS_SIGNS
from dialect_hub.stress.tags import parse_tag

_NAMES = {
    "accented": "accented accented_form accentuation stressed stressed_form",
    "form": "form word word_form wordform",
    "lemma": "lemma lema",
    "tags": "tags tag msd features feats",
}
_COLUMNS = {name: column for column, names in _NAMES.items() for name in names.split()}
_SEPARATORS = "\t,;| "
_SAMPLE = 2000
_MAX_RAGGED_SHARE = 0.05
# The accents of й, ё and č are spelling.
_ACCENT = re.compile(f"(?![\u0306\u0308\u030c])[\u0300-\u036f{STRESS_SIGNS}]")


def read_lexicon_table(path: Path) -> tuple[pd.DataFrame, Counter[str]]:
    """A table's rows, indexed by their number in the file, and the count of those left out."""
    if path.suffix.lower() in set(TABLE_SUFFIXES) - set(DELIMITED_SUFFIXES):
        try:
            return named_columns(read_table(path, frozenset(_COLUMNS)), path), Counter()
        except DialectHubError as error:
            if "no header" not in str(error):
                raise
            raise _missing_column_error(path, []) from None
    grid, left_out = _read_grid(path)
    for number, *cells in grid.head(50).itertuples():
        if sum(column_key(cell) in _COLUMNS for cell in cells) >= min(2, len(cells)):
            below = grid[grid.index > number]
            below = below[below.ne(cells).any(axis=1)]
            return named_columns(below.set_axis(cells, axis=1), path), left_out
    return _guess_columns(grid), left_out


def named_columns(table: pd.DataFrame, source: object) -> pd.DataFrame:
    """The columns that we know, from a table with a header. A lone form is the accented one."""
    names = [_COLUMNS.get(column_key(str(name)), "") for name in table.columns]
    if twice := [name for name in _NAMES if names.count(name) > 1]:
        raise DialectHubError(f"{source} has two columns for {quoted(twice)}. Remove one of them.")
    if "accented" not in names:
        if "form" not in names:
            raise _missing_column_error(source, list(table.columns))
        names[names.index("form")] = "accented"
    return table.set_axis(names, axis=1).drop(columns="", errors="ignore")


def _missing_column_error(source: object, found: list[str]) -> DialectHubError:
    return DialectHubError(
        f"{source} has no column named 'accented'{f', only {quoted(found)}' if found else ''}. "
        "Name its columns lemma, accented and tags."
    )


def _read_grid(path: Path) -> tuple[pd.DataFrame, Counter[str]]:
    """The rows that are not blank, as wide as most of them are, and the count of wider ones."""
    lines = {
        number: line
        for number, line in enumerate(read_lines(path, unicode_only=True), 1)
        if line.strip(_SEPARATORS + '"\xa0') and not line.startswith("#")
    }
    if not lines:
        raise DialectHubError(f"{path} is empty.")
    sample = list(lines.values())[:: max(1, len(lines) // _SAMPLE)]
    separator, width = "\t", 1
    for candidate in _SEPARATORS:
        widths = Counter(len(_cells(line, candidate)) for line in sample)
        # Semicolons also stand within UniMorph's tags, and then the words are divided otherwise.
        in_tags = candidate == ";" and 2 * sum(" " in s.split(";")[0] for s in sample) > len(sample)
        if 2 * widths[1] < len(sample) and not in_tags:
            separator, width = candidate, max(widths, key=lambda size: (widths[size], size))
            break
    rows, ragged = {}, []
    for number, line in lines.items():
        cells = _cells(line, separator)
        if len(cells) != width:
            if separator == ";" and parse_tag(rest := ";".join(cells[min(width, 3) - 1 :])):
                cells = [*cells[: min(width, 3) - 1], rest]
            elif any(cell.strip() for cell in cells[width:]):
                ragged.append(number)
                continue
            cells = [*cells, *[""] * width][:width]
        rows[number] = cells
    if len(ragged) > max(1, _MAX_RAGGED_SHARE * len(lines)):
        raise DialectHubError(
            f"Row {ragged[0]} of {path} and {len(ragged) - 1:,} more have over {width} cells, "
            f"unlike the rest. Put double quotes around any cell that contains {separator!r}."
        )
    left_out = {f"too many cells (first, row {number})": len(ragged) for number in ragged[:1]}
    grid = pd.DataFrame(list(rows.values()), list(rows), dtype="str")
    return grid.apply(lambda column: column.str.strip()), Counter(left_out)


def _cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(None if separator == " " else separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return line.split(separator)


def _guess_columns(grid: pd.DataFrame) -> pd.DataFrame:
    """Tell columns apart by content: UniMorph and MULTEXT-East order theirs differently."""
    sample: Any = grid.iloc[:: max(1, len(grid) // _SAMPLE)]
    is_tag = sample.map(lambda cell: bool(parse_tag(cell)) and cell != cell.lower()).mean()
    tags = [column for column in grid if is_tag[column] > 0.5 and len(grid.columns) > 1]
    words = [
        column
        for column in grid
        if column not in tags and sample[column].str.fullmatch(r"[^\d|]*[^\d|]").mean() > 0.5
    ] or list(grid)
    if not tags and len(words) > 2:  # a tag set that we do not know stands third in both layouts
        tags = [words.pop(2)]
    # Some lexicons mark their lemmas too, but those repeat.
    accented = max(words, key=lambda c: (sum(map(_accents, sample[c].unique())), c))
    found = {"accented": grid[accented]}
    for column in words:
        if column != accented:
            same = (sample[column].map(_letters) == sample[accented].map(_letters)).mean()
            found.setdefault("form" if same > 0.9 else "lemma", grid[column])
    if tags:
        found["tags"] = grid[tags[0]].str.cat(grid[tags[1:]], ";") if tags[1:] else grid[tags[0]]
    return pd.DataFrame(found)


def _accents(cell: str) -> int:
    return len(_ACCENT.findall(unicodedata.normalize("NFD", cell)))


def _letters(cell: str) -> str:
    return _ACCENT.sub("", unicodedata.normalize("NFD", cell.lower())).replace("/", "")
