"""Tables that people will open in a spreadsheet."""

import re
from typing import Any

import pandas as pd


def spreadsheet_text(table: pd.DataFrame) -> str:
    """CSV that is taken for UTF-8, and in which no cell is a formula."""
    safe = table.rename(columns=_inert)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).map(_inert)
    return "\ufeff" + safe.to_csv(index=False, float_format="%.6g", lineterminator="\n")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell
