"""Where a row's speaker is from: ``latitude`` and ``longitude``, in WGS 84 degrees."""

import logging
import re
from typing import Any

import pandas as pd

from dialect_hub.corpora.columns import column_key
from dialect_hub.corpora.schema import numbers, strings
from dialect_hub.errors import quoted

log = logging.getLogger(__name__)

COORDINATES = ("latitude", "longitude")
_LATITUDES = ("latitude", "lat", "breitengrad", "breite")
_LONGITUDES = ("longitude", "lon", "lng", "long", "längengrad", "laengengrad", "länge")
_EASTINGS = ("zkx", "gkode", "e", "east", "easting", "ost", "rechtswert", "x")
_NORTHINGS = ("zky", "gkodn", "n", "north", "northing", "nord", "hochwert", "y")
_GRID_WORDS = re.compile(r"lv_?(03|95)|ch_?1903\+?|[ck]oord[a-z]*|[_()]")
_SEXAGESIMAL = re.compile(
    r"(\d+(?:\.\d+)?) ?°? ?(?:(\d+(?:\.\d+)?) ?['′] ?)?(?:(\d+(?:\.\d+)?) ?[\"″] ?)?([NSEOW]?)"
)

Pair = tuple["pd.Series[float]", "pd.Series[float]"]


def with_degrees(rows: pd.DataFrame) -> pd.DataFrame:
    """Give rows a numeric ``latitude`` and ``longitude``, if a pair of their columns has them."""
    keys = {column_key(str(name)): name for name in rows.columns}
    if names := _find_pair(keys, _LATITUDES, _LONGITUDES):
        latitude, longitude = _from_degrees(rows[names[0]], rows[names[1]])
        return rows.assign(latitude=latitude, longitude=longitude)
    keys = {_GRID_WORDS.sub("", key): name for key, name in keys.items()}
    if names := _find_pair(keys, _EASTINGS, _NORTHINGS):
        latitude, longitude = from_swiss_grid(_number(rows[names[0]]), _number(rows[names[1]]))
        # Such names have other uses, so nearly every value has to lie in Switzerland.
        if latitude.count() > 0.9 * len(rows[list(names)].dropna()):
            log.info("Reading the columns %s as Swiss grid coordinates.", quoted(names))
            _report_unread(rows[names[0]], latitude)
            return rows.assign(latitude=latitude, longitude=longitude)
    return rows


def from_swiss_grid(first: "pd.Series[float]", second: "pd.Series[float]") -> Pair:
    """LV03 or LV95 metres as latitude and longitude. A point outside the grid is NaN.

    The axes may come in either order, since every easting is larger than every northing.
    These are swisstopo's approximate formulas, which are good to a few metres.
    """
    east, north = first.where(first > second, second), first.where(first < second, second)
    lv95 = (east > 2e6).astype(float)
    y, x = (east - 600e3) / 1e6 - 2 * lv95, (north - 200e3) / 1e6 - lv95
    inside = y.between(-0.13, 0.25) & x.between(-0.14, 0.11)
    latitude = 16.9023892 + 3.238272 * x - 0.270978 * y**2 - 0.002528 * x**2
    latitude -= 0.0447 * y**2 * x + 0.0140 * x**3
    longitude = 2.6779094 + 4.728982 * y + 0.791484 * y * x + 0.1306 * y * x**2 - 0.0436 * y**3
    return (latitude * 100 / 36).where(inside), (longitude * 100 / 36).where(inside)


def _find_pair(
    keys: dict[str, str], firsts: tuple[str, ...], seconds: tuple[str, ...]
) -> tuple[str, str] | None:
    first = next((keys[key] for key in firsts if key in keys), None)
    second = next((keys[key] for key in seconds if key in keys), None)
    return (first, second) if first and second else None


def _from_degrees(latitudes: "pd.Series[Any]", longitudes: "pd.Series[Any]") -> Pair:
    """Columns that are named for degrees may hold grid coordinates as well."""
    latitude, longitude = _number(latitudes), _number(longitudes)
    valid = (latitude.abs() <= 90) & (longitude.abs() <= 180)
    swiss = from_swiss_grid(latitude, longitude)
    latitude, longitude = latitude.where(valid, swiss[0]), longitude.where(valid, swiss[1])
    _report_unread(latitudes, latitude)
    return latitude, longitude


def _number(cells: "pd.Series[Any]") -> "pd.Series[float]":
    values = numbers(cells)
    if (written := values.isna() & cells.notna()).any():
        texts = strings(cells).where(written)
        parsed = {text: _parse(text) for text in texts.dropna().unique()}
        values = values.fillna(texts.map(parsed).astype(float))
    return values


def _parse(text: str) -> float | None:
    """Read ``2'683'100`` or ``47°22'30"N``."""
    text = text.strip().upper().replace(",", ".")
    if re.fullmatch(r"\d{1,3}(['’\s]\d{3})+(\.\d+)?", text):
        return float(re.sub(r"[^\d.]", "", text))
    if not (found := _SEXAGESIMAL.fullmatch(text)):
        return None
    degrees, minutes, seconds = (float(part or 0) for part in found.groups()[:3])
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if found[4] in ("S", "W") else 1)


def _report_unread(given: "pd.Series[Any]", latitude: "pd.Series[float]") -> None:
    if (unread := given.notna() & latitude.isna()).any():
        log.warning(
            "%d rows have coordinates that are neither degrees nor on the Swiss grid, such as the "
            "%s %s. They get no position.",
            unread.sum(),
            given.name,
            quoted(given[unread].head(1)),
        )
