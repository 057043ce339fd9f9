"""Who is in a corpus."""

from collections.abc import Iterator

import pandas as pd

from dialect_hub.corpora.schema import in_split_order, recode, strings
from dialect_hub.reporting.page import Block, distinct_headings

_SEXES = {"m": "male", "f": "female", "male_masculine": "male", "female_feminine": "female"}
_DECADES = "teens twenties thirties forties fifties sixties seventies eighties nineties".split()
_MAX_GROUPS = 15


def demographic_groups(rows: pd.DataFrame) -> dict[str, "pd.Series[str]"]:
    """Each row's sex and age, where the data has them. Ages in years become decades."""
    groups = {}
    for name, convert in (("sex", _sex), ("age", _age)):
        if name in rows and rows[name].notna().any():
            values = recode(strings(rows[name]), convert)
            common = values.isin(values.value_counts().index[:_MAX_GROUPS]) | values.isna()
            groups[name] = values.where(common, "other").fillna("not given")
    return groups


def demographic_blocks(rows: pd.DataFrame) -> Iterator[Block]:
    """Rows and speakers of each dialect, by split, sex and age."""
    split = rows["split"] if "split" in rows else pd.Series("all", rows.index)
    for name, groups in {"split": split, **demographic_groups(rows)}.items():
        order = in_split_order(sorted(groups.unique()))
        table = pd.DataFrame({group: _counts(rows, groups == group) for group in order})
        table = table.set_axis(distinct_headings(order, ["dialect"]), axis=1)
        table = table.rename_axis("dialect").reset_index()
        text = "Rows, with speakers in brackets." if "speaker_id" in rows else "Rows."
        yield Block(f"rows-by-{name}", f"Dialects by {name}", text, table=table)


def _counts(rows: pd.DataFrame, chosen: "pd.Series[bool]") -> "pd.Series[str]":
    def count(part: pd.DataFrame) -> str:
        speakers = f" ({part['speaker_id'].nunique():,})" if "speaker_id" in part else ""
        return f"{len(part):,}{speakers}"

    part = rows.filter(["dialect", "speaker_id"])[chosen]
    dialects = sorted(rows["dialect"].unique())
    cells = [count(part[part["dialect"] == dialect]) for dialect in dialects]
    return pd.Series([*cells, count(part)], [*dialects, "(all dialects)"])


def _sex(text: str) -> str | None:
    return _SEXES.get(key := text.strip().lower(), key) or None


def _age(text: str) -> str | None:
    key = text.strip().lower().replace("fourties", "forties")  # as Common Voice spells it
    if key in _DECADES:
        key = str(10 * _DECADES.index(key) + 10)
    years = key.partition(".")[0]
    return f"{int(years) // 10 * 10}s" if years.isdecimal() and len(years) < 4 else key or None
