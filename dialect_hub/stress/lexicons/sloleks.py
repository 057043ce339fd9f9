"""Sloleks 3: XML files, alone, in a folder or in a zip. One entry is in memory at a time."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element, ParseError, iterparse

import pandas as pd
from tqdm import tqdm

from dialect_hub.errors import DialectHubError

UNCHECKED = "in an entry that no one has checked (the option 'unchecked' keeps them)"
_ACCENTED = "formRepresentations/accentuationList[@type='dynamic']/accentuation/form"


def read_sloleks(path: Path, unchecked: bool) -> tuple[pd.DataFrame, Counter[str]]:
    """A row for each accentuation of each form, and the number of forms left out, by reason."""
    rows: list[tuple[str, str, str]] = []
    left_out = Counter[str]()
    for entry in tqdm(_entries(path), "Reading", unit=" entries", disable=None, delay=2):
        forms = entry.findall("body/wordFormList/wordForm")
        if not unchecked and entry.findtext("head/status", "").strip() != "MANUAL":
            left_out[UNCHECKED] += len(forms)
            continue
        lemma = entry.findtext("head/headword/lemma", "")
        for form in forms:
            tag, spellings = form.findtext("msd", ""), form.findall(_ACCENTED)
            rows += [(lemma, spelling.text or "", tag) for spelling in spellings]
            left_out["no accentuation"] += not spellings
    if not rows and not left_out.total():
        raise DialectHubError(
            f"{path} holds no Sloleks 3 entries (entry/body/wordFormList/wordForm). "
            "Give its zip or its XML files, or a table."
        )
    index = pd.RangeIndex(1, len(rows) + 1)
    return pd.DataFrame(rows, index, ["lemma", "accented", "tags"], "str"), +left_out


def _entries(path: Path) -> Iterator[Element]:
    name = str(path)
    try:
        for name, file in _files(path):  # noqa: B007
            parents: list[Element] = []
            for event, element in iterparse(file, ("start", "end")):
                if event == "start":
                    parents.append(element)
                    continue
                parents.pop()
                if element.tag == "entry":
                    yield element
                    if parents:
                        parents[-1].remove(element)
    except (ParseError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise DialectHubError(f"{name} is damaged ({error}). Download it again.") from error


def _files(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            for name in sorted(filter(_is_xml, archive.namelist())):
                with archive.open(name) as member:
                    yield f"{name} in {path}", member
        return
    for found in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if _is_xml(found.name):
            with found.open("rb") as file:
                yield str(found), file


def _is_xml(name: str) -> bool:
    """macOS adds files named ._x.xml, which are not XML."""
    return name.lower().endswith(".xml") and not Path(name).name.startswith("._")
