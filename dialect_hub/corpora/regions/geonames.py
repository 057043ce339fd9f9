"""GeoNames' table of postal codes: its own download, or a copy with a header."""

import logging
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd

from dialect_hub.corpora.columns import find_column, known_keys, standard_names
from dialect_hub.corpora.regions.codes import clean_codes
from dialect_hub.corpora.schema import require
from dialect_hub.corpora.tables import DELIMITED_SUFFIXES, read_table
from dialect_hub.errors import DialectHubError, quoted
from dialect_hub.storage.files import MAX_TEXT_BYTES, read_lines

log = logging.getLogger(__name__)

_COORDINATES = {"latitude": ("latitude", "lat"), "longitude": ("longitude", "lon", "lng", "long")}
_MAX_DEGREES = {"latitude": 90, "longitude": 180}
_HEADERLESS = {0: "country_code", 1: "postal_code", 4: "canton", 9: "latitude", 10: "longitude"}


def read_places(path: Path) -> pd.DataFrame:
    """Each code's mean ``latitude`` and ``longitude``, and its ``canton`` if it has just one."""
    if path.suffix.lower() == ".zip":
        return _read_zip(path)
    lines = read_lines(path) if path.suffix.lower() in DELIMITED_SUFFIXES else [""]
    if lines[0].count("\t") >= 10 and len(lines[0].partition("\t")[0]) == 2:
        table = pd.DataFrame([line.split("\t") for line in lines if line.strip()], dtype="str")
        table = table[list(_HEADERLESS)].rename(columns=_HEADERLESS)
    else:
        table = read_table(path, known_keys({}) | {"latitude", "longitude"})
        names = standard_names(list(table.columns), {}, str(path))
        table = table.set_axis([name.lower() for name in names], axis=1)
        table = table.assign(canton=table.get("canton", table.get("state_code")))
    if missing := {"postal_code", "latitude", "longitude"} - set(table.columns):
        raise DialectHubError(
            f"{path} lacks {quoted(sorted(missing))}. Give a GeoNames table of postal codes."
        )
    if (
        "country_code" in table
        and (countries := table["country_code"].replace("LI", "CH")).nunique() > 1
    ):
        raise DialectHubError(
            f"{path} covers {quoted(countries.unique())}, whose codes may collide. "
            "Give one country."
        )
    for name in ("latitude", "longitude"):
        table[name] = _degrees(table[name])
    codes = table.groupby(clean_codes(table["postal_code"]))
    canton = codes["canton"].first().where(codes["canton"].nunique() == 1)
    return codes[["latitude", "longitude"]].mean().assign(canton=canton)


def with_coordinates(rows: pd.DataFrame, geonames: str | Path | None) -> pd.DataFrame:
    """The rows with their own ``latitude`` and ``longitude``, or else their postal codes'."""
    names = [str(name) for name in rows.columns]
    found = {}
    for name, spellings in _COORDINATES.items():
        if given := next(filter(None, (find_column(names, one) for one in spellings)), None):
            found[name] = _degrees(rows[given])
            if (wrong := rows[given].notna() & ~(found[name].abs() <= _MAX_DEGREES[name])).any():
                log.warning(
                    "%d rows have no %s in degrees, such as %s.",
                    wrong.sum(),
                    name,
                    quoted(rows[given][wrong], 1),
                )
            found[name] = found[name].mask(wrong)
    if geonames:
        require(rows, "postal_code", "--geonames")
        places = read_places(Path(geonames)).reindex(clean_codes(rows["postal_code"]))
        for name in _COORDINATES:
            by_code = pd.Series(places[name].to_numpy(), rows.index)
            found[name] = found.get(name, by_code).fillna(by_code)
    return rows.drop(columns=list(_COORDINATES), errors="ignore").assign(
        **found if len(found) == 2 else {}
    )


def _degrees(values: "pd.Series[Any]") -> "pd.Series[float]":
    text = values if values.dtype.kind in "fiu" else values.astype("str").str.replace(",", ".")
    return pd.to_numeric(text, errors="coerce").astype(float)


def _read_zip(path: Path) -> pd.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            for member in archive.infolist():
                name = Path(member.filename.lower())
                if (
                    name.suffix in DELIMITED_SUFFIXES
                    and name.stem != "readme"
                    and member.file_size < MAX_TEXT_BYTES
                ):
                    return read_places(Path(archive.extract(member, folder)))
    except zipfile.BadZipFile as error:
        raise DialectHubError(f"{path} is damaged. Download it again.") from error
    raise DialectHubError(f"{path} holds no table of postal codes.")
