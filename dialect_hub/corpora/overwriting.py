"""Keeping a run from replacing its own source, or a finished transcription."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.layouts.table_folder import nested_folders
from dialect_hub.corpora.store import readable_rows
from dialect_hub.errors import DialectHubError


def refuse_overwriting(sources: Iterable[object], out: Path) -> None:
    """A dataset is not replaced by something made from it, which may hold fewer rows."""
    if any(_comes_from(data, out.resolve()) for data in sources):
        raise DialectHubError(f"{out} is also the source. Give --out another folder.")


def refuse_losing_transcriptions(rows: pd.DataFrame, out: Path, *, resuming: bool = False) -> None:
    """Refuse to replace transcriptions in ``out`` that the source's rows do not hold as well.

    A run that is ``resuming`` is refused only if its rows are a part of those transcriptions.
    """
    given = _audio_keys(rows)
    if resuming and not given:
        return
    stored = _audio_keys(readable_rows(out, lambda name: name == "audio_key"))
    if stored - given and (stored & given or not resuming):
        raise DialectHubError(
            f"{out} holds transcriptions of {len(stored - given):,} clips that would be lost. "
            "Give --out another folder, or delete that one first."
        )


def _comes_from(data: object, out: Path) -> bool:
    if isinstance(data, Corpus):
        return _comes_from(data.source, out)
    if isinstance(data, str | Path):
        path = Path(data).expanduser()
        paths = nested_folders(path) if path.is_dir() else [path]
        return any(one.resolve().is_relative_to(out) for one in paths)
    if isinstance(data, Mapping):
        return any(_comes_from(dataset, out) for dataset in data.values())
    info = getattr(data, "info", None)
    if files := getattr(info, "download_checksums", None):
        return any(_comes_from(file, out) for file in files)
    # Of a folder, load_dataset remembers only the name and the sizes of the splits.
    if _letters(getattr(info, "dataset_name", None) or "") != _letters(out.name):
        return False
    splits = getattr(info, "splits", None) or {}
    sizes = {name: split.num_examples for name, split in splits.items()}
    stored = readable_rows(out, lambda name: name == "id")["split"].value_counts()
    return bool(sizes) and sizes == stored.to_dict()


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _audio_keys(rows: pd.DataFrame) -> set[str]:
    return set(rows["audio_key"].dropna().tolist()) if "audio_key" in rows else set()
