"""Labelling rows by postal code (Bolliger and Waldburger 2024, section 6.1)."""

import logging
from typing import NamedTuple

import pandas as pd

from dialect_hub.corpora.regions import rescue
from dialect_hub.corpora.regions.codes import clean_codes
from dialect_hub.corpora.schema import DropLog
from dialect_hub.errors import DialectHubError

log = logging.getLogger(__name__)

RESCUES = ("canton", "nearest")


class Rescue(NamedTuple):
    """How many rows a rescue labelled, and how it does on known codes, each hidden in turn."""

    method: str
    rows: int
    right: int
    tried: int

    def __str__(self) -> str:
        accuracy = f"{self.right / self.tried:.1%}" if self.tried else "unknown"
        return (
            f"Rescue by {self.method} labelled {self.rows:,} rows. Its leave-one-out accuracy is "
            f"{accuracy} ({self.right} of {self.tried} labelled postal codes)."
        )


def label_by_postal_code(
    rows: pd.DataFrame,
    drop_log: DropLog,
    reference: pd.DataFrame | None = None,
    method: str | None = None,
    places: pd.DataFrame | None = None,
) -> tuple[pd.DataFrame, Rescue | None]:
    """Label rows that lack a dialect, and drop those that cannot be. Sets ``label_source``.

    Codes are learned from ``reference``, or else from the labelled rows. ``method`` names a rescue
    for unknown codes, and ``places`` is a GeoNames table.
    """
    rows = _with_columns(rows)
    unlabelled = rows["dialect"].isna()
    source = "postal_code" if reference is None else "regions_table"
    reference = rows if reference is None else _with_columns(reference)
    pairs = reference[["postal_code", "dialect"]].dropna().drop_duplicates()
    if pairs.empty:
        if unlabelled.all():
            raise DialectHubError(
                "No row has a dialect. Add a labelled corpus with postal codes, give a table of "
                "codes and regions with --regions, or name the column: --column dialect=Region."
            )
        return drop_log.drop(rows, unlabelled, "no dialect"), None
    ambiguous = pairs["postal_code"].duplicated(keep=False)
    known = dict(zip(pairs["postal_code"][~ambiguous], pairs["dialect"][~ambiguous], strict=True))
    _fill(rows, rows["postal_code"].map(known), source)
    rows = drop_log.drop(rows, unlabelled & rows["postal_code"].isna(), "postal code missing")
    clash = rows["postal_code"].isin(pairs["postal_code"][ambiguous])
    rows = drop_log.drop(rows, rows["dialect"].isna() & clash, "postal code ambiguous")
    report = None
    if method:
        wanted = list(rows["postal_code"][rows["dialect"].isna()].unique())
        if method == "nearest" and places is not None:
            guesses, hidden = rescue.by_nearest(known, wanted, places)
        else:
            guesses, hidden = rescue.by_canton(known, wanted, _cantons([rows, reference], places))
        count = _fill(rows, rows["postal_code"].map(guesses), method)
        right = sum(known[code] == hidden[code] for code in hidden)
        report = Rescue(method, count, right, len(hidden))
        log.info("%s", report)
    return drop_log.drop(rows, rows["dialect"].isna(), "postal code unknown"), report


def label_by_canton(rows: pd.DataFrame, drop_log: DropLog) -> pd.DataFrame:
    """Label rows that lack a dialect from the fixed table of cantons."""
    rows = _with_columns(rows)
    _fill(rows, rows["canton"].map(rescue.REGION_OF_CANTON), "canton")
    return drop_log.drop(rows, rows["dialect"].isna(), "canton missing or in no region")


def _with_columns(rows: pd.DataFrame) -> pd.DataFrame:
    for name in ("dialect", "postal_code", "canton", "label_source"):
        if name not in rows:
            rows = rows.assign(**{name: pd.Series(index=rows.index, dtype="str")})
    return rows.assign(
        postal_code=clean_codes(rows["postal_code"]),
        canton=rows["canton"].str.upper(),
        label_source=rows["label_source"].fillna("given").where(rows["dialect"].notna()),
    )


def _fill(rows: pd.DataFrame, regions: "pd.Series[str]", source: str) -> int:
    found = rows["dialect"].isna() & regions.notna()
    rows["dialect"] = rows["dialect"].mask(found, regions.astype("str"))
    rows["label_source"] = rows["label_source"].mask(found, source)
    return int(found.sum())


def _cantons(tables: list[pd.DataFrame], places: pd.DataFrame | None) -> dict[str, str]:
    """Each code's canton: what its speakers agree on, or else what GeoNames says."""
    pairs = pd.concat(table[["postal_code", "canton"]] for table in tables).dropna()
    pairs = pairs.drop_duplicates().drop_duplicates("postal_code", keep=False)
    listed = {} if places is None else places["canton"].dropna().to_dict()
    return {**listed, **dict(zip(pairs["postal_code"], pairs["canton"], strict=True))}
