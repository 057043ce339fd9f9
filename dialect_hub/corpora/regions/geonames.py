"""GeoNames' table of postal codes: its own download, or a copy with a header."""

import tempfile
import zipfile
from pathlib import Path

import pandas as pd

from dialect_hub.corpora.columns import known_keys, standard_names
from dialect_hub.corpora.regions.codes import clean_codes
from dialect_hub.corpora.tables import DELIMITED_SUFFIXES, read_table
from dialect_hub.corpora.tables.cells import MAX_TABLE_BYTES, read_lines
from dialect_hub.errors import DialectHubError, some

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
            f"{path} lacks {some(sorted(missing))}. Give a GeoNames table of postal codes."
        )
    if (
        "country_code" in table
        and (countries := table["country_code"].replace("LI", "CH")).nunique() > 1
    ):
        raise DialectHubError(
            f"{path} covers {some(countries.unique())}, whose codes may collide. Give one country."
        )
    for name in ("latitude", "longitude"):
        table[name] = pd.to_numeric(
            table[name].astype("str").str.replace(",", "."), errors="coerce"
        )
    codes = table.groupby(clean_codes(table["postal_code"]))
    canton = codes["canton"].first().where(codes["canton"].nunique() == 1)
    return codes[["latitude", "longitude"]].mean().assign(canton=canton)


def _read_zip(path: Path) -> pd.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            for member in archive.infolist():
                name = Path(member.filename.lower())
                if (
                    name.suffix in DELIMITED_SUFFIXES
                    and name.stem != "readme"
                    and member.file_size < MAX_TABLE_BYTES
                ):
                    return read_places(Path(archive.extract(member, folder)))
    except zipfile.BadZipFile as error:
        raise DialectHubError(f"{path} is damaged. Download it again.") from error
    raise DialectHubError(f"{path} holds no table of postal codes.")
