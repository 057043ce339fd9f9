"""JSON Lines: one object a line."""

import json
from pathlib import Path

import pandas as pd

from dialect_hub.corpora.columns import column_key
from dialect_hub.corpora.tables.cells import as_text, tidy
from dialect_hub.errors import DialectHubError
from dialect_hub.storage.files import read_lines


def read_json_lines(path: Path) -> pd.DataFrame:
    """Read every value as text, as it would be in a CSV file."""
    records, names = {}, dict[str, str]()
    spelling: dict[str, str] = {}
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise DialectHubError(
                f"Row {number} of {path} is not a JSON object. Write one whole object on each line."
            )
        for name in record.keys() - spelling.keys():
            spelling[name] = names.setdefault(column_key(name), name)
        records[number] = {spelling[name]: cell_text(name, value) for name, value in record.items()}
    grid = pd.DataFrame(list(records.values()), index=list(records))
    return tidy(grid, list(grid.columns))


def cell_text(name: str, value: object) -> str:
    """A JSON value as the text of a cell in the column of that name."""
    if isinstance(value, dict) and "path" in value:
        return as_text(value["path"])
    if isinstance(value, list) and column_key(name) in ("phones", "phonemes"):
        return " ".join(map(as_text, value))
    return as_text(value)
