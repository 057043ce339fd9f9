"""Finished pieces, kept on disk so that a run can resume.

Each process writes small Parquet files of its own, each in one atomic step. The rows of an
earlier, finished run count as well, so a corpus that has grown costs only its new recordings.
"""

import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dialect_hub.corpora.store import CHUNK_SIZE, ROW_GROUP_SIZE
from dialect_hub.features.base import Feature
from dialect_hub.features.clips import PieceInfo
from dialect_hub.storage.files import replace_atomically

_INDEX = pa.schema(
    {"audio_key": pa.string(), "piece": pa.int32(), "last": pa.bool_(), "sample_rate": pa.int32()}
)
_SAVE_EVERY_S = 3.0
_SUFFIX = ".journal"


def piece_schema(feature: Feature) -> pa.Schema:
    """The columns that a dataset has for each piece."""
    times = {"start_s": pa.float64(), "duration_s": pa.float64()}
    return pa.schema([*times.items(), *feature.fields.items(), *list(_INDEX)[:2]])


class JournalWriter:
    """Collects pieces and saves them every few seconds, and when it is closed."""

    def __init__(self, folder: Path, feature: Feature) -> None:
        self._folder, self._schema = folder, pa.unify_schemas([piece_schema(feature), _INDEX])
        self._entries: list[dict[str, Any]] = []
        self._saved_at = time.monotonic()

    def add(self, info: PieceInfo, values: Mapping[str, Any]) -> None:
        self._entries.append({**info._asdict(), **values})
        overdue = time.monotonic() - self._saved_at > _SAVE_EVERY_S
        if overdue or len(self._entries) >= ROW_GROUP_SIZE:
            self.close()

    def close(self) -> None:
        entries, self._entries, self._saved_at = self._entries, [], time.monotonic()
        if entries:
            draft = self._folder / f"{uuid.uuid4().hex}.draft"
            pq.write_table(pa.Table.from_pylist(entries, self._schema), draft, use_dictionary=False)
            replace_atomically(draft, draft.with_suffix(_SUFFIX))


class Journal:
    """An index of the stored pieces: ``complete`` clips' pieces, and the ``partial`` rest."""

    def __init__(self, folder: Path, feature: Feature, finished: Sequence[Path]) -> None:
        self.schema = piece_schema(feature)
        self._required = set(self.schema.names) - set(feature.later)
        self._groups: list[tuple[Path, int]] = []
        parts = [_INDEX.empty_table()]
        for path in [*sorted(folder.rglob(f"*{_SUFFIX}")), *finished]:
            parts += self._index(path)
        index = pa.concat_tables(parts, promote_options="default").to_pandas()
        index = index.reindex(columns=[*_INDEX.names, "group", "row"])
        # A finished dataset holds whole clips, so there a clip's highest piece is its last.
        highest = index["piece"] == index.groupby("audio_key")["piece"].transform("max")
        index["last"] = index["last"].where(index["last"].notna(), highest).astype(bool)
        index = index.drop_duplicates(["audio_key", "piece"])
        count = index.groupby("audio_key")["piece"].transform("size")
        whole = index["audio_key"][index["last"] & (index["piece"] + 1 == count)]
        complete = index["audio_key"].isin(whole)
        self.complete, rest = index[complete], index[~complete]
        self.partial = set(zip(rest["audio_key"], rest["piece"], strict=True))

    def holds(self, rows: pd.DataFrame) -> "pd.Series[bool]":
        """Which rows' clips are complete."""
        return rows["audio_key"].isin(self.complete["audio_key"])

    def fetch(self, pieces: pd.DataFrame) -> pa.Table:
        """The stored rows for some rows of the index, in their order."""
        parts, order = [], []
        for group, rows in pieces.reset_index(drop=True).groupby("group")["row"]:
            path, number = self._groups[int(group)]  # type: ignore[arg-type]
            with pq.ParquetFile(path) as file:
                table = file.read_row_group(number, self.schema.names)
            parts.append(self._with_all_columns(table.take(rows.to_numpy(int))))
            order.append(rows.index.to_numpy())
        return pa.concat_tables(parts).take(np.argsort(np.concatenate(order)))

    def fetch_chunks(self, pieces: pd.DataFrame) -> Iterator[pa.Table]:
        """The same, a few thousand rows at a time."""
        for start in range(0, len(pieces), CHUNK_SIZE):
            yield self.fetch(pieces[start : start + CHUNK_SIZE])

    def _with_all_columns(self, table: pa.Table) -> pa.Table:
        for name in set(self.schema.names) - set(table.column_names):
            table = table.append_column(name, pa.nulls(len(table), self.schema.field(name).type))
        return table.select(self.schema.names).cast(self.schema)

    def _index(self, path: Path) -> list[pa.Table]:
        """One table for each row group. A file that cannot be read is work still to do."""
        parts = []
        try:
            with pq.ParquetFile(path) as file:
                if not self._required <= set(file.schema_arrow.names):
                    return []
                # A dataset's sample_rate may be the user's own column, of another type.
                names = [field.name for field in _INDEX if field in list(file.schema_arrow)]
                for number in range(file.num_row_groups):
                    part = file.read_row_group(number, names)
                    part = part.append_column("group", [np.full(len(part), len(self._groups))])
                    parts.append(part.append_column("row", [np.arange(len(part))]))
                    self._groups.append((path, number))
        except (OSError, pa.ArrowException):
            return []
        return parts
