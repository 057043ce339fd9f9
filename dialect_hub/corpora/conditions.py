"""Conditions on rows, written as ``COLUMN=A,B`` or ``COLUMN!=A,B``."""

import re
from collections.abc import Callable, Collection, Iterator

import pandas as pd

from dialect_hub.corpora.columns import find_column, fold_name
from dialect_hub.corpora.schema import label_key, recode, strings
from dialect_hub.errors import DialectHubError, quoted


def match_condition(rows: pd.DataFrame, condition: str) -> tuple[str, "pd.Series[bool]"]:
    """The column that a condition is about, and which rows meet it."""
    if not (parts := re.fullmatch(r"(.+?)(!=|==?)(.*)", condition)):
        raise DialectHubError(f"Write --where as COLUMN=VALUE or COLUMN!=VALUE, not '{condition}'.")
    if not (name := find_column(list(rows.columns), parts[1])):
        raise DialectHubError(f"--where: no column '{parts[1]}' among {quoted(rows.columns, 30)}.")
    key = {"dialect": label_key, "speaker_id": fold_name, "place": fold_name}.get(name, str.strip)

    def spelling(value: str) -> str:
        return re.sub(r"^(-?\d+)\.0*$", r"\1", key(value))  # 0.0 is 0

    values = recode(strings(rows[name]), spelling)
    known = set(values.dropna().unique())
    wanted = set(_listed(parts[3].split(","), spelling, known))
    if unknown := wanted - known:
        raise DialectHubError(
            f"--where: no row has {name} {quoted(sorted(unknown))}. "
            f"Its values are {quoted(rows[name].dropna().unique())}."
        )
    return name, values.isin(wanted) != (parts[2] == "!=")


def _listed(parts: list[str], key: Callable[[str], str], known: Collection[str]) -> Iterator[str]:
    """Commas divide values, except where the parts together are a value that the data has."""
    while parts:
        ends = range(len(parts), 1, -1)
        end = next((end for end in ends if key(",".join(parts[:end])) in known), 1)
        yield key(",".join(parts[:end]))
        parts = parts[end:]
