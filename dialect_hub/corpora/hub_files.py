"""Hub datasets that are audio files: the AudioFolder and WebDataset layouts.

``datasets`` cannot load these without torchcodec. It only tells which files belong to the
config and to each split, and we read them.
"""

import glob
import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd
from huggingface_hub import HfFileSystem, snapshot_download

from dialect_hub.audio import is_audio
from dialect_hub.corpora.archives import unpack
from dialect_hub.corpora.layouts.files import walk
from dialect_hub.corpora.schema import ReadOptions, split_name, standardize
from dialect_hub.corpora.tables.json_lines import cell_text
from dialect_hub.errors import DialectHubError
from dialect_hub.storage.files import decode_text

FILE_LAYOUTS = ("audiofolder", "webdataset")
_FIELDS = {"cls": "label", "txt": "text"}


def download_files(builder: Any, repo_id: str) -> tuple[Path, dict[Path, str]]:
    """Fetch a config. Returns its folder, and the split of each of its files."""
    system = HfFileSystem()
    found: list[tuple[Any, str]] = [
        (system.resolve_path(url), str(split))
        for split, urls in builder.config.data_files.items()
        for url in urls
    ]
    splits = {file.path_in_repo: split for file, split in found}
    within = ""
    if len(builder.builder_configs) > 1:
        within = os.path.commonpath([os.path.dirname(name) for name in splits])
    patterns = [os.path.join(glob.escape(within), "*")]
    if builder.name == "webdataset":
        patterns = [glob.escape(name) for name in splits]
    root = Path(
        snapshot_download(
            repo_id, repo_type="dataset", revision=found[0][0].revision, allow_patterns=patterns
        )
    )
    return root / within, {root / name: split for name, split in splits.items()}


def within_config(
    rows: pd.DataFrame, splits: dict[Path, str], options: ReadOptions
) -> pd.DataFrame:
    """Keep the rows of an AudioFolder to the files and splits of its config."""
    names = {str(path): split_name(split) or split for path, split in splits.items()}
    if "audio" not in rows or (split := rows["audio"].map(names)).isna().all():
        return rows
    if set(names.values()) != {"train"}:
        rows = rows.assign(split=split.astype("str").array)
    return options.drop_log.drop(rows, split.isna(), "not among the files of the config")


def read_shards(splits: dict[Path, str], options: ReadOptions) -> pd.DataFrame:
    """In a WebDataset shard, the files that share a name up to its first dot are one row."""
    parts, divided = [], set(splits.values()) != {"train"}
    for shard, split in splits.items():
        folder, samples = unpack(shard), defaultdict[str, dict[str, str]](dict)
        for name in walk(folder):
            field = os.path.basename(name).partition(".")[2]
            samples[name.removesuffix(field)] |= _fields(folder / name, name, field)
        rows = pd.DataFrame(list(samples.values()), range(1, len(samples) + 1), dtype="str")
        rows = rows.assign(split=split) if divided else rows
        parts.append(standardize(rows, shard.name, [folder], options.columns))
    return pd.concat(parts)


def _fields(path: Path, name: str, field: str) -> dict[str, str]:
    if is_audio(name):
        return {"audio": name}
    if field == "json":
        try:
            record = json.loads(path.read_bytes())
            return {key: cell_text(key, value) for key, value in record.items() if key != "audio"}
        except (ValueError, AttributeError) as error:
            raise DialectHubError(f"{path} is not a JSON object. Correct the shard.") from error
    if field.rpartition(".")[2] in _FIELDS:
        column = _FIELDS.get(field) or field.rpartition(".")[0]
        return {column: decode_text(path.read_bytes(), path)}
    return {}
