"""Where data comes from and under which licence. Rows carry both, as they do their recognizer."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from dialect_hub.errors import quoted

log = logging.getLogger(__name__)

CREDIT_COLUMNS = ("source_credit", "source_license")
Credits = list[dict[str, str | None]]
"""For each source its ``credit`` and its ``license``. None is not stated."""

_OF_THE_SOURCES = "licences-of-the-sources"
# The ids that the Hub accepts and that data is commonly under. Any other licence is "other".
_HUB_LICENSES = frozenset(
    "afl-3.0 agpl-3.0 apache-2.0 bsd bsd-2-clause bsd-3-clause c-uda cc cc0-1.0 cc-by-2.0 "
    "cc-by-2.5 cc-by-3.0 cc-by-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc-by-nc-2.0 cc-by-nc-3.0 "
    "cc-by-nc-4.0 cc-by-nd-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0 cc-by-nc-sa-2.0 cc-by-nc-sa-3.0 "
    "cc-by-nc-sa-4.0 cdla-permissive-1.0 cdla-permissive-2.0 cdla-sharing-1.0 gfdl gpl-2.0 gpl-3.0 "
    "lgpl-2.1 lgpl-3.0 lgpl-lr mit mpl-2.0 odbl odc-by pddl unlicense".split()
)


def with_given_credit(rows: pd.DataFrame, credit: str | None, license: str | None) -> pd.DataFrame:
    """``with_credit`` for the user's options, saying so where one has no effect."""
    filled = with_credit(rows, credit, license)
    for name, value in zip(CREDIT_COLUMNS, (credit, license), strict=True):
        if value and not (filled[name] == value).any():
            log.warning("Keeping the data's own %s, %s.", name, quoted(filled[name].unique()))
    return filled


def with_credit(rows: pd.DataFrame, credit: str | None, license: str | None) -> pd.DataFrame:
    """Fill in a credit and a licence where rows have none. What a source stated is kept."""
    for name, value in zip(CREDIT_COLUMNS, (credit, license), strict=True):
        if value:
            stated = rows[name].astype("str") if name in rows else None
            rows = rows.assign(**{name: value if stated is None else stated.fillna(value)})
    return rows


def stated_in(header: Mapping[str, Any]) -> tuple[str | None, str | None]:
    """The name and the licence that a card's header gives its corpus."""
    name, terms = header.get("pretty_name"), header.get("license")
    if terms == "other":
        terms = header.get("license_name")
    if isinstance(terms, list):
        terms = ", ".join(item for item in terms if isinstance(item, str))
    stated = isinstance(terms, str) and terms not in ("unknown", _OF_THE_SOURCES)
    return name if isinstance(name, str) else None, terms if stated else None


def credits_of(rows: pd.DataFrame) -> Credits:
    """The distinct sources of some rows."""
    pairs = rows.reindex(columns=list(CREDIT_COLUMNS)).drop_duplicates()
    return unique_credits(
        {
            "credit": None if pd.isna(credit) else str(credit),
            "license": None if pd.isna(terms) else str(terms),
        }
        for credit, terms in pairs.itertuples(index=False)
    )


def unique_credits(credits: Iterable[dict[str, str | None]]) -> Credits:
    """Each source once, in the order given."""
    return list({(entry["credit"], entry["license"]): entry for entry in credits}.values())


def license_header(credits: Sequence[dict[str, str | None]]) -> dict[str, Any]:
    """A card's ``license``: the sources' own if they share one that the Hub knows."""
    names = {re.sub(r"\s+", "-", entry["license"] or "unknown").lower() for entry in credits}
    if names <= {"unknown"}:
        return {"license": "unknown"}
    if len(names) == 1 and names <= _HUB_LICENSES:
        return {"license": names.pop()}
    return {"license": "other", "license_name": _OF_THE_SOURCES}
