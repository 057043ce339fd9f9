"""Who is in a corpus."""

from collections.abc import Iterator

import pandas as pd

from dialect_hub.corpora.schema import in_split_order
from dialect_hub.evaluation.metadata import demographic_groups
from dialect_hub.reporting.page import Block, distinct_headings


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
