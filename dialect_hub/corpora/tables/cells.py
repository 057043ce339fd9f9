"""What the table readers share: finding the header, and tidying the grid."""

import datetime
import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dialect_hub.corpora.columns import column_key
from dialect_hub.errors import DialectHubError

log = logging.getLogger(__name__)

HEADER_WITHIN_ROWS = 50
_FOOTER = re.compile(r"(?i)```|(grand total|total|sum|summe|gesamt):?[\d .,'%]*")


def header_score(cells: Sequence[str], known: frozenset[str]) -> int:
    """How many of a row's cells are column names that we know."""
    return len({column_key(cell) for cell in cells} & known)


def no_header(path: Path, first_row: str) -> DialectHubError:
    """The error for a table in which no row looks like a header."""
    if not first_row:
        return DialectHubError(f"{path} is empty.")
    return DialectHubError(
        f"{path} has no header that we recognize; it begins with {first_row[:120]!r}. Name the "
        "columns (file_name, speaker_id, dialect, phones, text), "
        "or map them: --column dialect=Region."
    )


def as_text(value: object) -> str:
    """A typed cell as the text that it would be in a CSV file."""
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return value.isoformat() if isinstance(value, datetime.date) else str(value)


def tidy(grid: pd.DataFrame, header: Sequence[str]) -> pd.DataFrame:
    """Name a grid of strings. Empty rows, repeats of the header and unnamed empty columns go."""
    grid = grid.astype("str").apply(lambda column: column.str.strip())
    names = [name.strip() for name in header]
    filled = grid.notna() & grid.ne("")
    rows = filled.any(axis=1) & ~grid.eq(names).all(axis=1)
    columns = [bool(name) or used for name, used in zip(names, filled.any(), strict=True)]
    grid = grid.where(filled).set_axis(
        [n or f"column_{i + 1}" for i, n in enumerate(names)], axis=1
    )
    grid = grid.loc[rows, columns]
    if len(grid) and _FOOTER.fullmatch(" ".join(grid.iloc[-1].dropna())):
        log.warning("Passing over row %d, which is a total or a footer.", grid.index[-1])
        return grid[:-1]
    return grid
