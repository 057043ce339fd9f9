"""Postal codes as people write them."""

import re
from typing import Any

import pandas as pd

from dialect_hub.corpora.schema import recode, strings


def clean_codes(codes: "pd.Series[Any]") -> "pd.Series[str]":
    """``8400``, ``8400.0``, ``CH-8400`` and ``8400 Winterthur`` are one code.

    Leading zeros stay. So does another country's prefix: ``A-8400`` is not in Switzerland.
    """
    return recode(strings(codes), _clean)


def _clean(code: str) -> str | None:
    code = " ".join(code.upper().split())
    number = re.fullmatch(
        r"(?:CH ?[-–]? ?)?(\d+(?:['’]\d{3})?)(?:[.,]0{1,2})?(?: [^\W\d]{3}.*| ST\..*)?", code
    )
    return re.sub(r"\D", "", number[1]) if number else code or None
