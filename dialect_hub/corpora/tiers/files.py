"""Telling annotation files from others, and reading one of any format."""

import dataclasses
import re
from collections.abc import Collection
from pathlib import Path

from dialect_hub.corpora.tiers import elan, exmaralda, tei, textgrid
from dialect_hub.corpora.tiers.model import Annotation, Tier
from dialect_hub.errors import DialectHubError

READERS = {
    ".eaf": elan.read,
    ".exb": exmaralda.read,
    ".textgrid": textgrid.read,
    ".tei": tei.read,
    ".xml": tei.read,
}
"""If a recording has several annotation files, the format that is first here is read."""

EXPORT_MARK = ".dialect-hub"
"""In the name of a file that was exported into a corpus, and is no part of that corpus."""

_TEI_WITHIN_BYTES = 1 << 20


def is_annotation(path: Path) -> bool:
    """Whether a file holds the user's tiers. An XML file does if it is TEI with utterances."""
    if EXPORT_MARK in path.stem:
        return False
    if path.suffix.lower() != ".xml":
        return path.suffix.lower() in READERS
    with path.open("rb") as file:
        head = file.read(_TEI_WITHIN_BYTES).replace(b"\0", b"")
    return bool(re.search(rb"<(\w+:)?TEI[\s>]", head) and re.search(rb"<(\w+:)?u[\s>]", head))


def annotation_beside(recording: Path) -> Path | None:
    """The annotation file that has a recording's name and lies in its folder."""
    return annotations_beside([recording]).get(recording)


def annotations_beside(recordings: Collection[Path]) -> dict[Path, Path]:
    """The same for those of many recordings that have one. Each folder is listed once."""
    names = {(path.parent, path.stem) for path in recordings}
    folders = filter(Path.is_dir, {folder for folder, _ in names})
    namesakes = (
        one for folder in folders for one in folder.iterdir() if (folder, one.stem) in names
    )
    worst_first = sorted(filter(is_annotation, namesakes), key=format_rank, reverse=True)
    best = {(path.parent, path.stem): path for path in worst_first}
    return {one: best[name] for one in recordings if (name := (one.parent, one.stem)) in best}


def format_rank(path: Path) -> int:
    """The place of a file's format in ``READERS``."""
    return list(READERS).index(path.suffix.lower())


def read_annotation(path: Path) -> Annotation:
    """Read a file's tiers. A name that repeats gets a number."""
    if not (reader := READERS.get(path.suffix.lower())):
        raise DialectHubError(f"{path} is not a TextGrid, or an ELAN, EXMARaLDA or TEI file.")
    try:
        annotation = reader(path)
    except (ValueError, LookupError, RuntimeError, StopIteration) as error:
        raise DialectHubError(
            f"{path} is damaged or cut short ({error!r}). "
            "Open it in the program that made it, and save it again."
        ) from error
    tiers: dict[str, Tier] = {}
    for tier in annotation.tiers:
        name = free_name(tier.name, tiers)
        tiers[name] = dataclasses.replace(tier, name=name)
    return Annotation(list(tiers.values()), annotation.media)


def free_name(name: str, taken: Collection[str]) -> str:
    """The name, or else the first of ``name (2)``, ``name (3)``... that is not taken."""
    numbered = (f"{name} ({number + 2})" for number in range(len(taken)))
    return next(one for one in (name, *numbered) if one not in taken)
