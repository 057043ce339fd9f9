"""Which recording each row belongs to, and the files and the name of each recording."""

import logging
import os
import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.tiers.files import annotations_beside
from dialect_hub.errors import quoted

log = logging.getLogger(__name__)

_LONGEST_NAME = 60  # characters, of up to four bytes each


class Recording(NamedTuple):
    """``name`` is a relative path without an ending. Two recordings may have the same."""

    name: str
    audio: Path | None
    annotation: Path | None


def recording_keys(rows: pd.DataFrame) -> "pd.Series[str]":
    """The first of these that a row has: its audio, its annotation file, its recording, its id."""
    cells = rows.reindex(columns=["audio", "annotation", "recording_id"]).astype("str")
    return (
        cells["audio"].fillna(cells["annotation"]).fillna(cells["recording_id"]).fillna(rows["id"])
    )


def find_recordings(corpus: Corpus) -> tuple[dict[str, Recording], list[Path]]:
    """The recordings by key, and the folders that hold the corpus. Names keep their subfolders."""
    cells = corpus.rows.reindex(columns=["audio", "annotation"]).astype("str")
    cells = cells.groupby(recording_keys(corpus.rows).to_numpy()).first()
    audio, stated = (
        {str(key): Path(path) for key, path in cells[name].dropna().items() if os.path.isabs(path)}
        for name in ("audio", "annotation")
    )
    beside, files = annotations_beside(list(audio.values())), stated | audio
    annotations = {key: beside[path] for key, path in audio.items() if path in beside}
    annotations |= {key: path for key, path in stated.items() if path.is_file()}
    if lost := [path for key, path in stated.items() if key not in annotations]:
        log.warning("Cannot find %s, whose tiers are therefore left out.", quoted(lost, 3))
    source = corpus.source if isinstance(corpus.source, str | Path) else None
    given = [Path(os.path.abspath(os.path.expanduser(source)))] if source else []
    roots, recordings = [_root(list(files.values()), given)] if files else [], {}
    for key in map(str, cells.index):
        file = files.get(key)
        name = file.relative_to(roots[0]).with_suffix("").as_posix() if file else _file_name(key)
        recordings[key] = Recording(name, audio.get(key), annotations.get(key))
    return recordings, [*given, *roots, *{path.parent for path in annotations.values()}]


def _root(files: list[Path], given: list[Path]) -> Path:
    """The folder that was given, if it holds all files: names then do not change with ``where``."""
    common = Path(os.path.commonpath([path.parent for path in files]))
    return next(filter(common.is_relative_to, given), common)


def _file_name(key: str) -> str:
    """An id is the user's text, and must not lead out of the folder."""
    return re.sub(r"[^\w@#-]+", "_", key)[-_LONGEST_NAME:]
